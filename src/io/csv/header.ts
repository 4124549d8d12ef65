/** Tells the titles, the header and the units at the top of a CSV file from its data. */
import { isNumber } from "./numbers.ts";
import { isComment, widthOf, type Row } from "./rows.ts";
import { isText, isUnits, nameIn } from "./words.ts";

/** Whether a header has names that the reader knows. */
export type Recogniser = (names: readonly string[]) => boolean;

/** A file's first rows under one delimiter. */
export interface Sample {
  readonly delimiter: string;
  /** All that are not blank. */
  readonly rows: readonly Row[];
  /** Those with a number in them, but for comments. There is at least one. */
  readonly numeric: readonly Row[];
  /** The usual width of the data. */
  readonly width: number;
  readonly recognises: Recogniser;
}

export interface Header extends Row {
  readonly names: readonly string[];
  readonly isKnown: boolean;
  readonly isComment: boolean;
}

/** The header, the row of units and the rows of data. All else is titles, settings and comments. */
export function splitSample(sample: Sample): { header?: Header; units?: Row; data: Row[] } {
  const header = findHeader(sample);
  const rows = sample.rows.filter((row) => !isComment(row) && row.line > (header?.line ?? 0));
  while (header === undefined && rows.length > 0 && isTitle(rows[0], sample.width)) rows.shift();
  const hasUnits = header !== undefined && rows.length > 1 && isUnits(rows[0].cells);
  return { header, units: hasUnits ? rows.shift() : undefined, data: rows };
}

/** The header is the nearest row of names above the data. */
function findHeader(sample: Sample): Header | undefined {
  const { rows, width } = sample;
  const candidates = rows.map((row, i) => asHeader(row, rows[i + 1], sample));
  const data = firstSureData(sample, candidates.find((row) => row?.isKnown === true)?.line);
  const above = candidates
    .filter((row, i): row is Header => row !== undefined && !areUnitsOf(candidates[i - 1], row))
    .filter(({ line }) => line < data.line);
  const plain = above.filter(({ isComment }) => !isComment);
  const nearest = plain.at(-1);

  // In one column, or beside notes, a row of words below known names may be a failed reading.
  const mayHaveFailed = width === 1 || !data.cells.every(isNumberOrDate);
  const known = plain.findLast(
    ({ isKnown, cells }) => isKnown && cells.length <= data.cells.length,
  );
  if (known !== undefined && (known === nearest || mayHaveFailed)) return known;

  // A comment can be the header, as NumPy writes it, if only titles stand above it.
  const start = rows.find(
    (row) => !isComment(row) && !isText(row.cells[0]) && !isTitle(row, width),
  );
  const comments = above.filter(
    ({ line }) => line > (nearest?.line ?? 0) && line < (start ?? data).line,
  );
  return comments.findLast(({ isKnown }) => isKnown) ?? nearest ?? comments.at(-1);
}

/**
 * The first full row of numbers that does not start with a word, as a setting does. If all do, they
 * are labelled, and the first below any known names is taken.
 */
function firstSureData({ numeric, width }: Sample, knownLine = 0): Row {
  const isSure = ({ cells }: Row): boolean =>
    widthOf(cells) >= width &&
    cells[0] !== "" &&
    !isText(cells[0]) &&
    // A setting may be wider than the data, with its number beyond their columns.
    cells.slice(0, width).some(isNumber);
  return numeric.find(isSure) ?? numeric.find(({ line }) => line > knownLine) ?? numeric[0];
}

/** A row as a header, if it holds names, and about as many as there are columns. */
function asHeader(row: Row, next: Row | undefined, sample: Sample): Header | undefined {
  const { delimiter, numeric, width, recognises } = sample;
  const isOfPandas = isPandasHeader(row, sample);
  if (!isOfPandas && row.cells.some(isNumberOrDate)) return undefined;
  // Between spaces, `#` and `(s)` head no column.
  let cells = delimiter === " " ? row.cells.filter((cell) => nameIn(cell) !== "") : row.cells;
  if (cells.length === width - 1 && hasRowNumbersBelow(row, sample)) cells = ["", ...cells];
  const names = cells.slice(0, widthOf(cells)).map(nameIn);
  // Only text counts, so that `T,ERR` among labelled rows is no header.
  const isKnown = isOfPandas || recognises(names.filter((_, i) => isText(cells[i])));
  const header = { cells, line: row.line, names, isKnown, isComment: isComment(row) };

  const isSentence = header.isComment && names.length > numeric.at(-1)!.cells.length;
  const isNames = isKnown || header.isComment || cells.every((cell) => cell === "" || isText(cell));
  if (names.length >= width) return isNames && !isSentence ? header : undefined;
  // Too few known names just above the data are no title: the rows have cells that they should not.
  const isAboveData =
    next !== undefined &&
    numeric.includes(next) &&
    widthOf(next.cells) >= (isText(next.cells[0]) ? width : names.length);
  return isKnown && isAboveData && names.length > 1 && delimiter !== " " ? header : undefined;
}

/** pandas heads its index with nothing, and its columns with their numbers. */
function isPandasHeader(row: Row, { rows, width }: Sample): boolean {
  if (row.cells[0] !== "" || !countsFrom(0, row.cells.slice(1))) return false;
  return row === rows.find((each) => !isComment(each) && !isTitle(each, width));
}

function isNumberOrDate(cell: string): boolean {
  return isNumber(cell) || /^\d\P{L}*$/u.test(cell);
}

/** R numbers its rows, and gives that column no heading. But 1,5 and 2,5 may each be one number. */
function hasRowNumbersBelow({ line }: Row, { numeric, delimiter }: Sample): boolean {
  const below = numeric.filter((row) => row.line > line).map(({ cells }) => cells);
  const firsts = below.map(([first]) => first);
  return countsFrom(1, firsts) && !below.every((cells) => isNumber(cells.join(delimiter)));
}

/** `T,V` could be units, but below a title they are the names. */
function areUnitsOf(header: Header | undefined, row: Header): boolean {
  if (header === undefined || header.isComment) return false;
  return (header.isKnown || !row.isKnown) && isUnits(row.cells);
}

/** With no header, a title is narrower than the data, and is no row of it that was cut short. */
function isTitle({ cells }: Row, width: number): boolean {
  return widthOf(cells) < width && (cells.length === 1 ? !isNumber(cells[0]) : isText(cells[0]));
}

export function countsFrom(start: number, cells: readonly string[]): boolean {
  return cells.length > 0 && cells.every((cell, i) => cell === String(start + i));
}
