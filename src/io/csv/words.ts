/** What a cell that is no number can be: a name, a unit, or the mark of a failed reading. */
import { isNumber } from "./numbers.ts";

/** The start of a number, or a spreadsheet's error such as #DIV/0!. */
const damagedNumber = /^((about |approx\.? ?|ca\.? )?[-+−.$€£(<>~]*\p{N}|#\w+[!?/]|#NV$)/iu;
/** What instruments and programs write in a value's place, without its punctuation. */
const failure =
  /^(n[ad]|null|none|missing|invalid|undefined|fail(ed)?|err\d*|ol|ovld|ovf|over(flow|load|range)?)$/i;
/** In lower case and with no code, "error" is a heading. */
const errorCode = /^(ERROR$|(Error|ERROR|error):\d)/;

/** Whether a cell is text: neither a number nor what stands in the place of one. */
export function isText(cell: string): boolean {
  if (!/[\p{L}%°]/u.test(cell) || damagedNumber.test(cell) || isNumber(cell)) return false;
  return !failure.test(cell.replace(/[^\p{L}\d]/gu, "")) && !errorCode.test(cell);
}

/** A column's name without its case, its unit in brackets and its punctuation. */
export function nameIn(cell: string): string {
  return cell.toLowerCase().replace(/[([].*|[^\p{L}\p{N}]/gsu, "");
}

/** The column of each name, from the first naming of which the header has exactly one of each. */
export function findColumns(names: readonly string[], namings: RegExp[][]): number[] | undefined {
  const columnsNamed = (name: RegExp): number[] =>
    [...names.keys()].filter((column) => name.test(names[column]));
  return namings
    .map((naming) => naming.map(columnsNamed))
    .find((matches) => matches.every((columns) => columns.length === 1))
    ?.flat();
}

/** The usual spellings of the units of time, by their symbols. U+FFFD is Excel's µ, read as UTF-8. */
const timeUnits = Object.entries({
  s: /^(s|secs?|seconds?)$/i,
  ms: /^(ms|msecs?|milliseconds?)$/i,
  µs: /^([uµμ\uFFFD](s|secs?)|microseconds?)$/i,
  ns: /^(ns|nanoseconds?)$/i,
  ps: /^(ps|picoseconds?)$/i,
  minute: /^(mins?|minutes?)$/i,
  hour: /^(h|hrs?|hours?)$/i,
  day: /^(d|days?)$/i,
  month: /^months?$/i,
  year: /^(yrs?|years?)$/i,
});

/** The unit of time that ends a cell such as `ms`, `Time (s)` or `t_ms`, but not `Time (10 ms)`. */
export function timeUnitIn(cell: string): string | undefined {
  const word = /\d/.test(cell) ? "" : (cell.match(/[\p{L}\uFFFD]+/gu)?.at(-1) ?? "");
  return timeUnits.find(([, spelling]) => spelling.test(word))?.[0];
}

const symbol = /^[pnuµμmcdhkMG]?(m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|C|V|F|Ω|S|T|H|L|l|eV|bar|rad)$/;
const unitWord =
  /^(dB[a-z]{0,3}|deg[cf]?|pp[mb]|psi|rpm|a\.?u\.?|lsb|(volt|amp|ampere|watt|ohm|count|degree|unit)s?)$/i;

/** A cell such as `mV`, `m/s²` or anything in brackets. */
function isUnit(cell: string): boolean {
  if (/^[([].*[)\]]$/.test(cell)) return isText(cell) || /^\W*$/.test(cell);
  const factors = cell.split(/[\s/·*°%^\d²³\uFFFD-]+/).filter((factor) => factor !== "");
  const isKnown = (factor: string): boolean =>
    symbol.test(factor) || unitWord.test(factor) || timeUnitIn(factor) !== undefined;
  return isText(cell) && factors.every(isKnown);
}

/** What a row of units has for a column with none, and what underlines a heading. */
export function isEmptyOrDash(cell: string): boolean {
  return /^-*$/.test(cell);
}

/** Whether a row could be one of units. After a first cell such as `ms`, any word is a unit. */
export function isUnits(cells: readonly string[]): boolean {
  const startsWithTime = /^\p{L}+$/u.test(cells[0]) && timeUnitIn(cells[0]) !== undefined;
  return cells.every(
    (cell) => isEmptyOrDash(cell) || isUnit(cell) || (startsWithTime && isText(cell)),
  );
}
