/** Matrix Market, with whole numbers taken mod 2. Repeated entries add, as they do in SciPy. */
import { shareOf } from "../../array/communicator.ts";
import { FormatError } from "../../array/errors.ts";
import { BitMatrix, type Side } from "../../gf2/bit-matrix.ts";
import { LineScatter, RepeatCanceller, type Lines } from "../../gf2/lines.ts";
import type { Team } from "../../gf2/ranks/team.ts";
import type { OpenFile } from "../files.ts";
import { dimensionLimitOf } from "./dimension-limit.ts";
import { forEachLine, type TextLine } from "./text-lines.ts";

const banners = {
  object: ["matrix"],
  format: ["coordinate", "array"],
  field: ["pattern", "integer", "unsigned-integer", "real", "double"],
  symmetry: ["general", "symmetric", "skew-symmetric", "hermitian"],
};

type Banner = Record<keyof typeof banners, string>;

interface Size {
  readonly rows: number;
  readonly columns: number;
  readonly entries: number;
}

/** Each rank keeps an equal run of the columns or, for the left side, of the rows. */
export async function readMatrixMarket(
  file: OpenFile,
  team: Team,
  side: Side = "right",
): Promise<BitMatrix> {
  let banner: Banner | undefined;
  let entries: EntryReader | undefined;
  await forEachLine(file, (line) => {
    if (banner === undefined) banner = parseBanner(line);
    else if (line.startsWith("%")) return;
    else if (entries !== undefined) entries.read(line);
    else entries = new EntryReader(banner, parseSize(line, banner, file), team, side);
  });
  if (entries === undefined || entries.count < entries.size.entries) {
    const found =
      entries === undefined ? "no size" : `${entries.count} of ${entries.size.entries} entries`;
    throw new FormatError(`${file.path} is truncated: it has ${found}`);
  }
  return entries.finish();
}

function parseBanner(line: TextLine): Banner {
  const [mark, ...words] = line.text.toLowerCase().split(/\s+/);
  if (!/^%+matrixmarket$/.test(mark) || words.length !== 4) {
    throw line.isNot("a %%MatrixMarket banner of five words");
  }
  const named = Object.entries(banners).map(([name, choices], i) => {
    if (choices.includes(words[i])) return [name, words[i]];
    throw line.error(`the ${name} is "${words[i]}"; expected one of ${choices.join(", ")}`);
  });
  const banner = Object.fromEntries(named) as Banner;
  if (banner.format === "coordinate" || banner.field !== "pattern") return banner;
  throw line.error("an array has values, so it is no pattern; expected integer or real");
}

function parseSize(line: TextLine, { format, symmetry }: Banner, file: OpenFile): Size {
  if (format === "array") line.expectFields(2, "the numbers of rows and columns");
  else line.expectFields(3, "the numbers of rows, columns and entries");
  const { rows, columns } = line.dimensions(dimensionLimitOf(file));
  if (symmetry !== "general" && rows !== columns) {
    throw line.error(`a ${symmetry} matrix is ${rows} × ${columns}; expected a square`);
  }
  const triangle = (rows * (symmetry === "skew-symmetric" ? rows - 1 : rows + 1)) / 2;
  const inArray = symmetry === "general" ? rows * columns : triangle;
  const entries =
    format === "array" ? inArray : line.integer(2, "the number of entries", 0, 2 ** 50);
  if (2 * entries > file.byteLength) {
    throw line.error(
      `the file is truncated: its ${file.byteLength} bytes cannot hold ${entries} entries`,
    );
  }
  return { rows, columns, entries };
}

/** Numbers in each array of pairs. */
const batchLength = 2 ** 22;

/** Ones as pairs of a row and a column, in the order in which they come. */
class Pairs {
  /** Whether the rows have never fallen. */
  isByRows = true;
  readonly #batches: Uint32Array[] = [];
  #pairs = new Uint32Array(0);
  #used = 0;
  #lastRow = 0;

  constructor(private readonly expected: number) {}

  add(row: number, column: number): void {
    if (this.#used === this.#pairs.length) this.#newBatch();
    if (row < this.#lastRow) this.isByRows = false;
    this.#pairs[this.#used] = this.#lastRow = row;
    this.#pairs[this.#used + 1] = column;
    this.#used += 2;
  }

  lines(storedBy: "rows" | "columns", rows: number, columns: number): Lines {
    const [line, count, width] = storedBy === "rows" ? [0, rows, columns] : [1, columns, rows];
    const batches = [...this.#batches, this.#pairs.subarray(0, this.#used)];
    const lengths = new Uint32Array(count);
    for (const pairs of batches) {
      for (let i = line; i < pairs.length; i += 2) lengths[pairs[i]]++;
    }
    const scatter = new LineScatter(lengths);
    for (const pairs of batches) {
      for (let i = line; i < pairs.length; i += 2) scatter.add(pairs[i], pairs[i ^ 1]);
    }
    return scatter.finish(width, new RepeatCanceller(width));
  }

  #newBatch(): void {
    this.#batches.push(this.#pairs);
    this.#pairs = new Uint32Array(Math.min(batchLength, 2 * this.expected));
    this.#used = 0;
  }
}

class EntryReader {
  count = 0;
  readonly #ones: Pairs;
  /** This rank's part of the matrix. */
  readonly #part: Record<"rows" | "columns", { start: number; end: number }>;
  readonly #isArray: boolean;
  readonly #hasValues: boolean;
  readonly #isMirrored: boolean;
  /** The place of the entry that is being read. */
  #row: number;
  #column = 0;

  constructor(
    private readonly banner: Banner,
    readonly size: Size,
    team: Team,
    private readonly side: Side,
  ) {
    const partOf = (length: number, isShared: boolean): { start: number; end: number } =>
      isShared ? shareOf(length, team.size, team.rank) : { start: 0, end: length };
    this.#part = {
      rows: partOf(size.rows, side === "left"),
      columns: partOf(size.columns, side === "right"),
    };
    this.#ones = new Pairs(size.entries);
    this.#isArray = banner.format === "array";
    this.#hasValues = banner.field !== "pattern";
    this.#isMirrored = banner.symmetry !== "general";
    this.#row = this.#firstRowOf(0) - 1;
  }

  read(line: TextLine): void {
    if (this.count++ === this.size.entries) {
      throw line.error(`there are more than the ${this.size.entries} entries declared`);
    }
    if (this.#isArray) this.#advance(line);
    else this.#readCoordinates(line);
    if (this.#hasValues && !isOdd(line)) return;
    this.#add(this.#row, this.#column);
    if (this.#isMirrored && this.#row !== this.#column) this.#add(this.#column, this.#row);
  }

  /** A file in order of rows is quicker to store by rows, whichever side is wanted. */
  finish(): BitMatrix {
    const { rows, columns } = this.#part;
    const storedBy = this.#ones.isByRows || this.side === "left" ? "rows" : "columns";
    const lines = this.#ones.lines(storedBy, rows.end - rows.start, columns.end - columns.start);
    return new BitMatrix(lines, storedBy, this.side);
  }

  #readCoordinates(line: TextLine): void {
    if (this.#hasValues) line.expectFields(3, "a row, a column and a value");
    else line.expectFields(2, "a row and a column");
    this.#row = line.integer(0, "the row", 1, this.size.rows) - 1;
    this.#column = line.integer(1, "the column", 1, this.size.columns) - 1;
  }

  #advance(line: TextLine): void {
    line.expectFields(1, "one value");
    if (++this.#row === this.size.rows) this.#row = this.#firstRowOf(++this.#column);
  }

  #firstRowOf(column: number): number {
    return this.#isMirrored ? column + Number(this.banner.symmetry === "skew-symmetric") : 0;
  }

  #add(row: number, column: number): void {
    const { rows, columns } = this.#part;
    if (row < rows.start || row >= rows.end || column < columns.start || column >= columns.end)
      return;
    this.#ones.add(row - rows.start, column - columns.start);
  }
}

function isOdd(line: TextLine): boolean {
  const last = line.fieldCount - 1;
  return line.isPlain ? (line.numbers[last] & 1) === 1 : isOddText(line, line.field(last));
}

function isOddText(line: TextLine, text: string): boolean {
  if (/^[+-]?\d+$/.test(text)) return Number(text.slice(-1)) % 2 === 1;
  const value = /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  if (Number.isSafeInteger(value)) return value % 2 !== 0;
  throw line.error(`the value is ${JSON.stringify(text.slice(0, 30))}; expected a whole number`);
}
