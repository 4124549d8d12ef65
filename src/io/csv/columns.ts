/** What each column of a signal or a 2-D array is: an index, a time, notes or values. */
import { tabulate } from "../../array/arithmetic.ts";
import type { Choice } from "./data-rows.ts";
import { isDate } from "./dates.ts";
import { isNumber } from "./numbers.ts";
import { cellsOfColumn, quote, refusal, wrongWidth, type Row } from "./rows.ts";
import type { Structure } from "./structure.ts";
import { TimeColumn } from "./times.ts";
import { findColumns, isText, timeUnitIn } from "./words.ts";

const partNames = [
  [/^(re|real|realpart)$/, /^(im|imag|imaginary|imaginarypart)$/],
  [/^i$/, /^q$/],
];
const valueName = /^(values?|signal|amplitude|data|y|rhs)$/;
const numberedName = /^\D*\d+$/;
const indexName = /^(index|id|row|unnamed0)$/;
/** Not the Italian and Portuguese `data`, which heads values in English. */
const dateWord = "dates?|datum|fecha";
const timeName = anyOf(
  dateWord,
  "times|seconds|elapsed|t[mµμun]?s",
  "(elapsed|date)?time(stamp)?(in)?([mµμun]?s|secs?|seconds|min|h|utc)?",
  "(uhr)?zeit|tijd|tiempo",
  // Arduino's and LabVIEW's.
  "millis|micros|xvalue",
);
/** These are times only before all other numbers: after a date, `day` may be a reading. */
const calendarName = /^(year|quarter|month|week|day|hour|second)$/;
/** These must also run one way: T and temps may be temperatures, and I a current. */
const positionName = /^(i|n|k|x|sample)$/;
const doubtfulTimeName = /^(t|temps|tempo)$/;
/** A part of a time, to be read with the others. */
const datePartName = anyOf(dateWord, "year|month|day");

/** A header of a million cells must not slow every row. */
const maxLabels = 8;

type Kind = "index" | "time" | "notes" | "values";

export interface ArrayChoice extends Choice {
  readonly times?: TimeColumn;
  /** The columns are the real and the imaginary parts of a signal. */
  readonly hasParts?: boolean;
  /** The headings are those that `writeCsv` gives a 2-D array, so it is one even if it is thin. */
  readonly isGrid?: boolean;
}

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`^(${patterns.join("|")})$`);
}

export function recognises(names: readonly string[]): boolean {
  const hasKnownName = names.some((name) => valueName.test(name) || timeName.test(name));
  if (hasKnownName || names.length < 2) return hasKnownName;
  return (
    names.some((name) => name === "t" || calendarName.test(name)) ||
    // They must start alike: `S1,E05` may be a label and an error code.
    names.every((name) => numberedName.test(name) && name[0] === names[0][0]) ||
    findColumns(names, partNames) !== undefined
  );
}

export function chooseColumns(structure: Structure): ArrayChoice {
  const { path, names, width } = structure;
  if (names.length === 0 && !isDatedSignal(structure)) {
    if (width === 2) throw unclearColumns(structure);
    return { columns: tabulate(width, Number), isPositional: true };
  }
  const parts = findColumns(names, partNames);
  const kinds = kindsOf(structure, parts);
  const columns = parts ?? valueColumns(structure, kinds);
  const unread = (kind: Kind): number[] =>
    columnsOfKind(kinds, kind)
      .slice(0, maxLabels)
      .filter((column) => !columns.includes(column));
  const labels = [...unread("index"), ...unread("time")];
  const times = timeColumn(structure, unread("time"));

  // Unless the header picks the values, they were picked as the only numbers, and must stay so.
  const isPicked = parts !== undefined || valueName.test(names[columns[0]]);
  const notes = isPicked ? [] : unread("notes");
  const onRow = (row: Row): void => {
    times?.add(row);
    const rival = notes.find((column) => isNumber(row.cells[column] ?? ""));
    if (rival === undefined) return;
    const fix = 'head the signal\'s column "value", and remove any other column of numbers';
    throw refusal(path, row.line, `column ${rival + 1} has a number too; ${fix}`);
  };
  const isGrid = names.length > 0 && names.every((name) => /^c\d+$/.test(name));
  const isPositional = labels.length === 0;
  return { columns, labels, isPositional, onRow, times, hasParts: parts !== undefined, isGrid };
}

/** Two columns need no header if the first has whole dates or times of day. 1/2 may be a fraction. */
function isDatedSignal({ rows, width }: Structure): boolean {
  const cells = cellsOfColumn(rows, 0);
  return width === 2 && /\d{4}|:/.test(cells[0]) && startsWithDates(cells);
}

function startsWithDates(cells: readonly string[]): boolean {
  return cells.length > 0 && cells.slice(0, 2).every((cell) => !isNumber(cell) && isDate(cell));
}

function kindsOf(structure: Structure, parts?: readonly number[]): Kind[] {
  const { names, rows, width } = structure;
  const hasValueName = names.some((name) => valueName.test(name));
  /** The names of the first column and the latest that were times or values. */
  let first: string | undefined;
  let latest: string | undefined;

  function isTime(column: number, name: string, cells: readonly string[]): boolean {
    if (parts !== undefined && namesTime(structure, column)) return true;
    if (timeName.test(name)) {
      // After another time, numbers that go up and down may be durations.
      const mayBeValues = !hasValueName && timeName.test(first ?? "");
      return !mayBeValues || !cells.some(isNumber) || runsOneWay(cells);
    }
    if (latest !== undefined) return calendarName.test(name) && calendarName.test(latest);
    if (calendarName.test(name)) return true;
    // pandas leaves an index of times unnamed too.
    const isAxis = name === "" && hasFractions(cells);
    // Beside re and im, these may be the bins of a spectrum, which turn negative halfway.
    if ((name === "k" || isAxis) && parts !== undefined) return false;
    const mayBeTime = isAxis || positionName.test(name) || doubtfulTimeName.test(name);
    if (mayBeTime && (namesTime(structure, column) || runsOneWay(cells))) return true;
    return startsWithDates(cells);
  }

  function kindOf(column: number): Kind {
    const name = names[column] ?? "";
    const cells = cellsOfColumn(rows, column).filter((cell) => cell !== "");
    if (valueName.test(name) || parts?.includes(column) === true) return "values";
    if (indexName.test(name)) return "index";
    if (isTime(column, name, cells)) return "time";
    // pandas and R give their row numbers no name.
    if (name === "" && first === undefined && !hasFractions(cells)) return "index";
    if (cells.some(isNumber)) return "values";
    if (hasValueName) return "notes";
    // A column that is empty or damaged may be the one that was meant.
    if (cells.length === 0) return column < width && name !== "" ? "values" : "notes";
    return cells.filter(isText).length > cells.length / 2 ? "notes" : "values";
  }

  return tabulate(Math.max(width, names.length), (column) => {
    const kind = kindOf(column);
    if (kind === "time" || kind === "values") latest = names[column] ?? "";
    first ??= latest;
    return kind;
  });
}

function columnsOfKind(kinds: readonly Kind[], kind: Kind): number[] {
  return [...kinds.keys()].filter((column) => kinds[column] === kind);
}

/** Whether a heading is that of a time, wherever it stands. A capital T may be a temperature. */
function namesTime({ header, names }: Structure, column: number): boolean {
  const name = names[column] ?? "";
  if (name === "t") return /\bt\b/.test(header.cells[column]);
  return timeName.test(name) || calendarName.test(name);
}

/** Row numbers have none. */
function hasFractions(cells: readonly string[]): boolean {
  return cells.some((cell) => /[.,]\d*[1-9]|e-/i.test(cell) && isNumber(cell));
}

/** Whether the numbers among these cells only rise, or only fall. */
function runsOneWay(cells: readonly string[]): boolean {
  const values = cells.map((cell) => parseFloat(cell.replace(",", "."))).filter(Number.isFinite);
  const steps = values.slice(1).map((value, i) => value - values[i]);
  return values.length > 0 && (steps.every((step) => step > 0) || steps.every((step) => step < 0));
}

/** There must be one column of values, or the numbered columns of a 2-D array. */
function valueColumns(structure: Structure, kinds: readonly Kind[]): number[] {
  const { path, header, names, rows, width } = structure;
  const values = columnsOfKind(kinds, "values");
  if (values.length === 1) return values;
  if (values.length > 1) {
    if (values.every((column) => numberedName.test(names[column]))) return values;
    // A number beyond the header's last cell is most often half of `1,5` or of `1,200`.
    const long = rows.find(({ cells }) => cells.slice(header.cells.length).some(isNumber));
    if (long !== undefined) throw wrongWidth(path, long, header.cells.length);
    throw unclearColumns(structure, values);
  }
  // With none, it is a column that was left empty, or the last time, as `seconds` of durations is.
  const column = width === 1 ? 0 : kinds.lastIndexOf("time");
  const isOrdered = runsOneWay(cellsOfColumn(rows, column));
  if (names.length > width && (isOrdered || rows[0].cells.length > width)) return [width];
  if (column < 0) throw unclearColumns(structure);
  if (isOrdered && namesTime(structure, column)) {
    const fault = `${quote(header.cells[column])} holds times, and no column holds values`;
    const fix = 'add one, or head this one "value" if it is the signal';
    throw refusal(path, header.line, `${fault}; ${fix}`);
  }
  return [column];
}

function unclearColumns(structure: Structure, values: readonly number[] = []): Error {
  const { path, header, delimiter, width } = structure;
  const nameOf = (column: number): string =>
    (header.cells[column] ?? "") === "" ? `column ${column + 1}` : quote(header.cells[column]);
  const rivals = values.slice(0, 2).map(nameOf);
  const cause = rivals.length === 0 ? "" : `: ${rivals.join(" and ")} may each be the signal`;
  const fix = values.length > 0 && width > 2 ? "Keep one, or head them" : "Head them";
  const headings = `"re,im" for a complex signal, "time,value" for a real one, "c1,c2" and so on for a 2-D array`;
  const commas =
    delimiter === "," && width === 2 && header.cells.length < 2
      ? ', or "value" if the commas mark decimals'
      : "";
  const doubt = `nothing says what the ${width} columns are`;
  return refusal(path, header.line, `${doubt}${cause}. ${fix} ${headings}${commas}`);
}

/** The first that holds times of: a date with its other parts, a time, a date, and a position. */
function timeColumn(structure: Structure, columns: readonly number[]): TimeColumn | undefined {
  const { header, names, units } = structure;
  const named = columns.filter((column) => namesTime(structure, column));
  const dates = named.filter((column) => datePartName.test(names[column]));
  const times = named.filter((column) => !dates.includes(column));
  const positions = columns.filter((column) => !named.includes(column));
  const groups = [...times, ...dates, ...positions].map((column) => [column]);
  if (dates.length > 0 && named.length > 1) groups.unshift(named);

  const unitOf = (column: number): string | undefined =>
    positionName.test(names[column])
      ? `unit of ${names[column]}`
      : (timeUnitIn(units?.cells[column] ?? "") ?? timeUnitIn(header.cells[column] ?? ""));
  return groups
    .map((group) => new TimeColumn(structure, group, unitOf(group[0])))
    .find(({ holdsTimes }) => holdsTimes);
}
