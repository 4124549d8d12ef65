/** Matrix Market, with whole numbers taken mod 2. Repeated entries add, as they do in SciPy. */
import { shareOf } from "../../array/communicator.ts";
import { FormatError } from "../../array/errors.ts";
import { BitMatrix, type Side } from "../../gf2/bit-matrix.ts";
import { LinesBuilder, LineScatter, maxDimension, type Lines } from "../../gf2/lines.ts";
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
    else if (line.text.startsWith("%")) return;
    else if (entries !== undefined) entries.read(line);
    else entries = new EntryReader(banner, parseSize(line, banner, file), team, side);
  });
  if (entries === undefined || entries.count < entries.size.entries) {
    const found =
      entries === undefined ? "no size" : `${entries.count} of ${entries.size.entries} entries`;
    throw new FormatError(`${file.path} is truncated: it has ${found}`);
  }
  return new BitMatrix(entries.finish(), side === "right" ? "columns" : "rows", side);
}

function parseBanner(line: TextLine): Banner {
  const [mark, ...words] = line.fields.map((field) => field.toLowerCase());
  line.expectFields(
    /^%+matrixmarket$/.test(mark) ? 5 : NaN,
    "a %%MatrixMarket banner of five words",
  );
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

class EntryReader {
  count = 0;
  /** This rank's ones, each as a line of two numbers: its line of the result, and its position. */
  readonly #pairs = new LinesBuilder();
  readonly #share: { start: number; end: number };
  /** Where the next value of an array goes. */
  #next: [row: number, column: number];

  constructor(
    private readonly banner: Banner,
    readonly size: Size,
    team: Team,
    private readonly side: Side,
  ) {
    this.#share = shareOf(side === "right" ? size.columns : size.rows, team.size, team.rank);
    this.#next = [this.#firstRowOf(0), 0];
  }

  read(line: TextLine): void {
    const { format, field, symmetry } = this.banner;
    if (this.count++ === this.size.entries) {
      throw line.error(`there are more than the ${this.size.entries} entries declared`);
    }
    const [row, column] = format === "array" ? this.#advance(line) : this.#coordinates(line);
    if (field !== "pattern" && !isOdd(line)) return;
    this.#add(row, column);
    if (symmetry !== "general" && row !== column) this.#add(column, row);
  }

  finish(): Lines {
    const pairs = this.#pairs.finish(maxDimension);
    const width = this.side === "right" ? this.size.rows : this.size.columns;
    const lengths = new Uint32Array(this.#share.end - this.#share.start);
    pairs.forEach((_, numbers, start) => lengths[numbers[start]]++);
    const scatter = new LineScatter(lengths);
    pairs.forEach((_, numbers, start) => scatter.add(numbers[start], numbers[start + 1]));
    const builder = new LinesBuilder();
    scatter.finish(width).forEach((_, indices, start, end) => {
      builder.addRange(indices, start, end);
      builder.cancelRepeats();
      builder.endLine();
    });
    return builder.finish(width);
  }

  #coordinates(line: TextLine): [number, number] {
    if (this.banner.field === "pattern") line.expectFields(2, "a row and a column");
    else line.expectFields(3, "a row, a column and a value");
    const { rows, columns } = this.size;
    return [line.integer(0, "the row", 1, rows) - 1, line.integer(1, "the column", 1, columns) - 1];
  }

  #advance(line: TextLine): [number, number] {
    line.expectFields(1, "one value");
    const [row, column] = this.#next;
    const endsColumn = row + 1 === this.size.rows;
    this.#next = endsColumn ? [this.#firstRowOf(column + 1), column + 1] : [row + 1, column];
    return [row, column];
  }

  #firstRowOf(column: number): number {
    const { symmetry } = this.banner;
    return symmetry === "general" ? 0 : column + Number(symmetry === "skew-symmetric");
  }

  #add(row: number, column: number): void {
    const [line, position] = this.side === "right" ? [column, row] : [row, column];
    if (line < this.#share.start || line >= this.#share.end) return;
    this.#pairs.add(line - this.#share.start);
    this.#pairs.add(position);
    this.#pairs.endLine();
  }
}

function isOdd(line: TextLine): boolean {
  const text = line.fields[line.fields.length - 1];
  if (/^[+-]?\d+$/.test(text)) return Number(text.slice(-1)) % 2 === 1;
  const value = /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  if (Number.isSafeInteger(value)) return value % 2 !== 0;
  throw line.error(`the value is ${JSON.stringify(text.slice(0, 30))}; expected a whole number`);
}

export function matrixMarketHeader(rows: number, columns: number, entries: number): string {
  return `%%MatrixMarket matrix coordinate pattern general\n${rows} ${columns} ${entries}\n`;
}
