/** Matrix Market, with whole numbers taken mod 2. Repeated entries add, as they do in SciPy. */
import { shareOf } from "../../array/communicator.ts";
import { FormatError } from "../../array/errors.ts";
import type { BitMatrix, Side } from "../../gf2/bit-matrix.ts";
import type { Ranks } from "../../gf2/ranks/ranks.ts";
import type { OpenFile } from "../files.ts";
import { dimensionLimitOf } from "./dimension-limit.ts";
import { EntryCollector } from "./entry-collector.ts";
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
  ranks: Ranks,
  side: Side = "right",
): Promise<BitMatrix> {
  let banner: Banner | undefined;
  let entries: EntryReader | undefined;
  await forEachLine(file, (line) => {
    if (banner === undefined) banner = parseBanner(line);
    else if (line.startsWith("%")) return;
    else if (entries !== undefined) entries.read(line);
    else entries = new EntryReader(banner, parseSize(line, banner, file), ranks, side);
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

/** Entries that are taken from the text in one go. */
const linesAtOnce = 2 ** 10;

class EntryReader {
  count = 0;
  readonly #ones: EntryCollector;
  readonly #table = new Int32Array(3 * linesAtOnce);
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
    ranks: Ranks,
    private readonly side: Side,
  ) {
    const partOf = (length: number, isShared: boolean): { start: number; end: number } =>
      isShared ? shareOf(length, ranks.size, ranks.rank) : { start: 0, end: length };
    const rows = partOf(size.rows, side === "left");
    const columns = partOf(size.columns, side === "right");
    this.#part = { rows, columns };
    const [height, width] = [rows.end - rows.start, columns.end - columns.start];
    this.#ones = new EntryCollector(height, width, size.entries);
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
    if (!this.#hasValues || isOdd(line)) this.#addEntry(this.#row, this.#column);
    if (!this.#isArray && line.isPlain) this.#readPlainRun(line);
  }

  finish(): BitMatrix {
    return this.#ones.finish(this.side);
  }

  /** The sound entries that follow, in bulk. Any other line is left for `read` to judge. */
  #readPlainRun(line: TextLine): void {
    const { rows, columns, entries } = this.size;
    const [table, fields] = [this.#table, this.#hasValues ? 3 : 2];
    const limits = { fields, first: rows, second: columns };
    for (let taken = linesAtOnce; taken === linesAtOnce; this.count += taken) {
      taken = line.takeCoordinates(table, Math.min(linesAtOnce, entries - this.count), limits);
      for (let i = 0; i < fields * taken; i += fields) {
        if (fields === 2 || (table[i + 2] & 1) === 1)
          this.#addEntry(table[i] - 1, table[i + 1] - 1);
      }
    }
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

  #addEntry(row: number, column: number): void {
    this.#add(row, column);
    if (this.#isMirrored && row !== column) this.#add(column, row);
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
