/** Finds, from the start of a CSV file, its separator, its header and where its data begins. */
import { FormatError } from "../../array/errors.ts";
import type { OpenFile } from "../files.ts";
import { countsFrom, splitSample, type Recogniser } from "./header.ts";
import { isNumber } from "./numbers.ts";
import { isComment, parseRows, refusal, textOf, widthOf, type Row } from "./rows.ts";
import { isText } from "./words.ts";

export interface Structure {
  readonly path: string;
  readonly delimiter: string;
  /** If there is none, it has no cells, and the line where it would go. */
  readonly header: Row;
  /** The names in the header's cells. */
  readonly names: readonly string[];
  readonly units?: Row;
  /** The first rows of data, and the width of the widest. */
  readonly rows: readonly Row[];
  readonly width: number;
}

interface Candidate {
  readonly structure: Structure;
  /** The greater, in dictionary order, the better the structure fits. */
  readonly rank: readonly number[];
}

const [maxLines, dataLines] = [300, 16];
/** Where lines are so long that they fill this much text, a few must do. */
const [longText, fewLines] = [2 ** 16, 4];
/** Enough of a wide row to tell what it holds. */
const sampleCells = 64;
/** In the order of preference. */
const delimiters = ["\t", ";", "|", ",", " "];
/** The delimiter of a single column: one that text does not hold. */
const noDelimiter = "\x1f";

/** The separator is the one that shows known names, or else the one that leaves the most numbers. */
export async function findStructure(file: OpenFile, recognises: Recogniser): Promise<Structure> {
  const start = await readStart(file);
  const best = [noDelimiter, ...delimiters.filter((each) => start.includes(each))]
    .flatMap((delimiter) => candidateFor(file.path, start, delimiter, recognises) ?? [])
    .sort((a, b) => b.rank.map((value, i) => value - a.rank[i]).find(Boolean) ?? 0)
    .at(0);
  if (best === undefined) {
    const where = `in its first ${maxLines} lines, outside quotes`;
    throw new FormatError(`${file.path} has no row of numbers ${where}`);
  }
  checkNotColumnNumbers(best.structure);
  return best.structure;
}

/** The first lines, up to `dataLines` that start with a number and have no words. */
async function readStart(file: OpenFile): Promise<string> {
  const lines: string[] = [];
  let [length, dataCount] = [0, 0];
  for await (const text of textOf(file)) {
    for (const [line] of text.matchAll(/[^\n]*\n/g)) {
      lines.push(line);
      length += line.length;
      if (/^[^\w#%]{0,20}\d/.test(line) && !/[a-z]{3}/i.test(line)) dataCount++;
      const enough = length < longText ? maxLines : fewLines;
      if (dataCount === dataLines || lines.length >= enough) return lines.join("");
    }
  }
  return lines.join("");
}

/** The structure under one delimiter, if that finds any numbers. */
function candidateFor(
  path: string,
  start: string,
  delimiter: string,
  recognises: Recogniser,
): Candidate | undefined {
  const all = parseRows(start, delimiter).rows.filter(({ cells }) => widthOf(cells) > 0);
  const numeric = all.filter((row) => !isComment(row) && shareOfNumbers(row) > 0);
  if (numeric.length === 0) return undefined;
  // Settings may outnumber the data, so the last rows say how wide that is.
  const lastWidths = numeric.slice(-3).map(({ cells }) => widthOf(cells));
  const usualWidth = lastWidths.sort((a, b) => a - b)[lastWidths.length >> 1];
  if (usualWidth === 1 && delimiter === " ") return undefined;

  const sample = { delimiter, rows: all, numeric, width: usualWidth, recognises };
  const { header, units, data: rows } = splitSample(sample);
  // Under `left,right`, 1,5 is two cells.
  const isMisjoined = delimiter === noDelimiter && /,\p{L}/u.test(header?.cells[0] ?? "");
  if (rows.length === 0 || isMisjoined) return undefined;

  const structure = {
    path,
    delimiter,
    header: header ?? { cells: [], line: rows[0].line },
    names: header?.names ?? [],
    units,
    rows,
    width: Math.max(...rows.map(({ cells }) => widthOf(cells))),
  };
  const usualRows = rows.slice(-dataLines).filter(({ cells }) => widthOf(cells) === usualWidth);
  const numbers = usualRows.reduce((sum, row) => sum + shareOfNumbers(row), 0);
  // Above plain numbers, `Signal,Sine` and `Gain,2` are settings, and no header and first row.
  const [first, last] = [rows[0], numeric.at(-1)!];
  const isSetting = numeric.includes(first) && isText(first.cells[0]) && !isText(last.cells[0]);
  const isKnown = header?.isKnown === true && !isSetting;
  return { structure, rank: [Number(isKnown), numbers, usualWidth] };
}

function shareOfNumbers({ cells }: Row): number {
  const filled = cells.slice(0, sampleCells).filter((cell) => cell !== "");
  return filled.filter(isNumber).length / (filled.length || 1);
}

/** pandas writes every float with a point, so bare 0, 1, 2 above such rows may be its header. */
function checkNotColumnNumbers({ path, names, rows: [first, ...rest] }: Structure): void {
  if (names.length > 0 || rest.length === 0 || !countsFrom(0, first.cells)) return;
  if (!rest.every(({ cells }) => cells.every((cell) => /^$|[.e]/.test(cell)))) return;
  const doubt = "this row may be data, or the column numbers that pandas writes as a header";
  const fix = "replace it with the columns' names, or add them above it";
  throw refusal(path, first.line, `${doubt}; ${fix}`);
}
