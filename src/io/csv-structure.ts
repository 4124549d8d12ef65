/** Finds, from the start of a CSV file, its separator, its header and where its numbers begin. */
import { finished } from "node:stream/promises";
import { FormatError } from "../array/errors.ts";
import {
  isComment,
  isDamaged,
  isUnits,
  nameIn,
  numericShare,
  RowParser,
  widthOf,
  type Row,
} from "./csv-rows.ts";
import type { OpenFile } from "./files.ts";

export interface CsvStructure {
  readonly delimiter: string;
  /** The columns' names, in lower case. */
  readonly header?: readonly string[];
  /** The line that holds the header, or where one would go. */
  readonly headerLine: number;
  /** The first rows of data. */
  readonly rows: readonly Row[];
  readonly width: number;
}

/** Whether a row of names is certainly the header. */
export type Recogniser = (names: readonly string[]) => boolean;

interface Candidate {
  readonly structure: CsvStructure;
  /** The greater, in dictionary order, the better the structure fits. */
  readonly rank: number[];
}

/** In the order of preference. */
const delimiters = ["\t", ";", "|", ",", " "];
const [sampleLines, leastLines] = [300, 4];
const [firstSampleBytes, maxSampleBytes] = [2 ** 16, 2 ** 26];

export async function findStructure(file: OpenFile, recognises: Recogniser): Promise<CsvStructure> {
  const sample = await readSample(file);
  const structureUnder = async (delimiter: string): Promise<Candidate[]> => {
    const rows: Row[] = [];
    const options = { to_line: sampleLines, skip_records_with_error: true };
    const parser = new RowParser(delimiter, (row) => rows.push(row), options);
    await finished(parser.end(sample), { writable: false });
    if (sample.length < file.byteLength) rows.pop();
    return structureOf(rows, delimiter, recognises);
  };
  // Delimiters that are absent all give one column, so the first of them stands for the rest.
  const absent = delimiters.filter(
    (each) => !sample.includes(each) && !(each === " " && sample.includes("\t")),
  );
  const distinct = delimiters.filter((each) => absent.indexOf(each) <= 0);
  const candidates = (await Promise.all(distinct.map(structureUnder))).flat();
  const difference = (a: number[], b: number[]): number =>
    a.map((value, i) => value - b[i]).find((value) => value !== 0) ?? 0;
  const structure = candidates.sort((a, b) => difference(b.rank, a.rank)).at(0)?.structure;
  if (structure === undefined) throw new FormatError(`${file.path} has no row of numbers`);
  if (mayBeColumnNumbers(structure)) {
    throw new FormatError(
      `${file.path}, line ${structure.headerLine}: this row may be data, or the column numbers that ` +
        "pandas writes as a header; replace it with the columns' names, or add them above it",
    );
  }
  return structure;
}

/** The start of the file, long enough to hold a few whole rows however wide they are. */
async function readSample(file: OpenFile): Promise<Buffer> {
  for (let length = firstSampleBytes; length <= maxSampleBytes; length *= 4) {
    const sample = Buffer.alloc(Math.min(file.byteLength, length));
    await file.readAsync(0, sample);
    const lines = sample.toString("latin1").split(/[\r\n]+/, leastLines + 1);
    if (sample.length === file.byteLength || lines.length > leastLines) return sample;
  }
  throw new FormatError(`${file.path} has rows of over 16 MiB, the limit for CSV; save it as .npy`);
}

/** The structure under one delimiter, if it finds any numbers. */
function structureOf(all: Row[], delimiter: string, recognises: Recogniser): Candidate[] {
  const numeric = all.filter((row) => numericShare(row) > 0);
  if (numeric.length === 0) return [];
  const widths = numeric.map(({ cells }) => widthOf(cells)).sort((a, b) => a - b);
  const usualWidth = widths[widths.length >> 1];
  const headerIn = (position: number): string[] | undefined =>
    namesIn(all[position], all.slice(position + 1), usualWidth, delimiter);

  const known = all.findIndex((row, i) => numericShare(row) === 0 && recognises(headerIn(i) ?? []));
  const above = known >= 0 ? known : firstDataRow(all, usualWidth) - 1;
  const header = above >= 0 ? headerIn(above) : undefined;
  const rows = all.slice(above + 1).filter((row) => !isComment(row));
  if (known >= 0 && rows.length > 1 && isUnits(rows[0])) rows.shift();
  if (rows.length === 0) return [];

  const width = Math.max(1, ...rows.map(({ cells }) => widthOf(cells)));
  const headerLine = (header === undefined ? rows[0] : all[above]).line;
  const usual = rows.filter(({ cells }) => widthOf(cells) === usualWidth);
  const fit = usual.reduce((sum, row) => sum + numericShare(row), 0);
  const structure = { delimiter, header, headerLine, rows, width };
  return [{ structure, rank: [Number(known >= 0), fit, usualWidth] }];
}

/** Where the data starts in a file with no header that is known by its names. */
function firstDataRow(rows: readonly Row[], width: number): number {
  const isTitle = ({ cells }: Row): boolean =>
    widthOf(cells) < width && /^\p{L}{2}/u.test(cells[0]);
  let first = rows.findIndex((row) => numericShare(row) > 0 && !isTitle(row));
  // pandas heads its index with nothing, and its columns with their numbers.
  if (rows[first]?.cells[0] === "" && countsFrom(0, rows[first].cells.slice(1))) return first + 1;
  // A damaged row counts as data, so that it is reported and not lost.
  const isDamagedData = (row: Row): boolean =>
    row.cells.length >= width && !isComment(row) && isDamaged(row);
  while (first > 0 && isDamagedData(rows[first - 1])) first--;
  return Math.max(0, first);
}

/** A row's names, if it has one for each column. */
function namesIn(
  { cells }: Row,
  below: readonly Row[],
  width: number,
  delimiter: string,
): string[] | undefined {
  // Between spaces, the mark of NumPy's `# re im` is no column.
  const names = cells.slice(delimiter === " " && cells[0] === "#" ? 1 : 0).map(nameIn);
  if (widthOf(names) >= width) return names;
  // R numbers its rows, and gives that column no name.
  const firsts = below.map((row) => row.cells[0]);
  return countsFrom(1, firsts) && names.length === width - 1 ? ["", ...names] : undefined;
}

/** pandas writes every float with a point, so bare 0, 1, 2 above such rows may be its header. */
function mayBeColumnNumbers({ header, rows: [first, ...rest] }: CsvStructure): boolean {
  const hasPoints = rest.every(({ cells }) => cells.every((cell) => /^$|[.e]/.test(cell)));
  return header === undefined && countsFrom(0, first.cells) && rest.length > 0 && hasPoints;
}

function countsFrom(start: number, cells: readonly string[]): boolean {
  return cells.length > 0 && cells.every((cell, i) => cell === String(start + i));
}

export function columnsNamed(header: readonly string[], name: RegExp): number[] {
  return header.flatMap((each, column) => (name.test(each) ? [column] : []));
}

/** The column of each name, from the first naming of which the header has exactly one of each. */
export function findColumns(
  header: readonly string[],
  namings: readonly (readonly RegExp[])[],
): number[] | undefined {
  return namings
    .map((names) => names.map((name) => columnsNamed(header, name)))
    .find((matches) => matches.every((columns) => columns.length === 1))
    ?.flat();
}
