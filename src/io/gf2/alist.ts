/**
 * MacKay's alist format for parity-check matrices. Its lines are
 *
 *     the numbers of columns and of rows
 *     the largest weights of a column and of a row
 *     each column's weight
 *     each row's weight
 *     for each column, the rows that hold a 1, counted from 1
 *     for each row, its columns likewise
 *
 * Zeros may pad a list to the largest weight. The rows repeat what the columns said, so they serve
 * as a check, and some programs leave them out.
 */
import { sum } from "../../array/arithmetic.ts";
import { FormatError } from "../../array/errors.ts";
import type { BitMatrix, Side } from "../../gf2/bit-matrix.ts";
import type { IndexLists } from "../../gf2/index-lists.ts";
import { mix } from "../../gf2/random.ts";
import type { Ranks } from "../../gf2/ranks/ranks.ts";
import type { OpenFile } from "../files.ts";
import { forEachLine, type TextLine } from "../text-lines.ts";
import { NumberWriter } from "./coordinates.ts";
import { PartCollector } from "./entry-collector.ts";

export async function readAlist(
  file: OpenFile,
  ranks: Ranks,
  side: Side = "right",
): Promise<BitMatrix> {
  let reader: AlistReader | undefined;
  await forEachLine(file, (line) => {
    if (line.startsWith("#")) return;
    if (reader === undefined) reader = new AlistReader(file, line, ranks, side);
    else for (let field = 0; field < line.fieldCount; field++) reader.read(line, field);
  });
  if (reader === undefined) throw new FormatError(`${file.path} is truncated: it has no size`);
  return reader.finish();
}

/** Reads number by number, since programs differ in where they break lines. */
class AlistReader {
  readonly #columns: number;
  readonly #rows: number;
  /** Of each list: the columns, and then the rows. */
  readonly #weights: Uint32Array;
  /** For each row, a sum of hashes of what the columns say that it holds, less what it lists. */
  readonly #differences: Int32Array;
  /** For each row, the columns that list it. */
  readonly #listings: Uint32Array;
  #ones?: PartCollector;
  /** The next weight to read. The two largest come before the first. */
  #nextWeight = -2;
  /** The list that is being read, and how many of its entries are still to come. */
  #list = -1;
  #left = 0;

  constructor(
    private readonly file: OpenFile,
    line: TextLine,
    private readonly ranks: Ranks,
    private readonly side: Side,
  ) {
    if (line.fieldCount === 3) {
      throw line.isNot("an alist's size over GF(2); a third number names a larger field");
    }
    line.expectFields(2, "an alist's numbers of columns and rows");
    [this.#columns, this.#rows] = line.dimensions("columns", "rows");
    this.#weights = new Uint32Array(this.#checkRoomFor(this.#columns + this.#rows, "weights"));
    this.#differences = new Int32Array(this.#rows);
    this.#listings = new Uint32Array(this.#rows);
  }

  read(line: TextLine, field: number): void {
    if (this.#nextWeight < this.#weights.length) return this.#readWeight(line, field);
    if (line.integer(field, "an entry", 0, Infinity) === 0) return;
    if (this.#left === 0) this.#startList();
    const [list, row] = [this.#list, this.#list - this.#columns];
    if (row === this.#rows) throw line.error("there are more entries than the weights declare");
    this.#left--;
    if (row < 0) {
      const listed = line.integer(field, "a column's row", 1, this.#rows) - 1;
      this.#collector.add(listed, list);
      this.#differences[listed] += mix(list + 1);
      this.#listings[listed]++;
    } else {
      this.#differences[row] -= mix(line.integer(field, "a row's column", 1, this.#columns));
      if (this.#left > 0 || this.#differences[row] === 0) return;
      throw line.error(`row ${row + 1} does not agree with the lists of the columns`);
    }
  }

  finish(): BitMatrix {
    const { path } = this.file;
    if (this.#nextWeight < this.#weights.length) {
      throw new FormatError(`${path} is truncated: it ends among the weights`);
    }
    const matrix = this.#collector.finish();
    const isBetweenLists = this.#left === 0;
    const hasOnlyColumns = this.#list < this.#columns;
    if (isBetweenLists) this.#startList();
    const row = this.#list - this.#columns;
    if (row < this.#rows && !(row >= 0 && isBetweenLists && hasOnlyColumns)) {
      const list = row < 0 ? `column ${this.#list + 1}` : `row ${row + 1}`;
      throw new FormatError(`${path} is truncated: it ends in the list of ${list}`);
    }
    const wrong = this.#listings.findIndex(
      (count, i) => count !== this.#weights[this.#columns + i],
    );
    if (wrong < 0) return matrix;
    const fault = `${this.#listings[wrong]} column(s) list row ${wrong + 1}`;
    throw new FormatError(`${path}: ${fault}; expected ${this.#weights[this.#columns + wrong]}`);
  }

  #readWeight(line: TextLine, field: number): void {
    const list = this.#nextWeight++;
    if (list < 0) line.integer(field, "the largest weight", 0, Infinity);
    else if (list < this.#columns) {
      this.#weights[list] = line.integer(field, "a column's weight", 0, this.#rows);
    } else this.#weights[list] = line.integer(field, "a row's weight", 0, this.#columns);
  }

  /** Moves on to the next list that has entries, or past the last. */
  #startList(): void {
    do this.#list++;
    while (this.#weights[this.#list] === 0);
    this.#left = this.#weights[this.#list] ?? 0;
  }

  get #collector(): PartCollector {
    if (this.#ones !== undefined) return this.#ones;
    const [columns, rows] = [this.#columns, this.#rows];
    const [entries, inRows] = [
      this.#weights.subarray(0, columns),
      this.#weights.subarray(columns),
    ].map(sum);
    if (entries !== inRows) {
      const sums = `the columns' weights add up to ${entries}, and the rows' to ${inRows}`;
      throw new FormatError(`${this.file.path}: ${sums}; expected one number`);
    }
    const size = { rows, columns, entries: this.#checkRoomFor(entries, "entries") };
    return (this.#ones = new PartCollector(size, this.ranks, this.side));
  }

  #checkRoomFor(count: number, noun: string): number {
    const { path, byteLength } = this.file;
    if (2 * count <= byteLength) return count;
    throw new FormatError(
      `${path} is truncated: its ${byteLength} bytes cannot hold ${count} ${noun}`,
    );
  }
}

/** Every list is in rising order, and is padded. */
export function writeAlist(file: OpenFile, matrix: BitMatrix): void {
  const rows = matrix.listsFor("right").transposed();
  const both = [rows.transposed(), rows];
  const weights = both.map(lengthsOf);
  const largest = weights.map((each) => each.reduce((a, b) => Math.max(a, b), 0));
  const writer = new NumberWriter(file);
  for (const line of [[matrix.columnCount, matrix.rowCount], largest, ...weights]) {
    writer.addLine(line.length, (i) => line[i]);
  }
  both.forEach((lists, kind) => {
    lists.forEach((_, indices, start, end) =>
      writer.addLine(largest[kind], (i) => (start + i < end ? indices[start + i] + 1 : 0)),
    );
  });
  writer.flush();
}

function lengthsOf(lists: IndexLists): Uint32Array {
  const lengths = new Uint32Array(lists.count);
  lists.forEach((list, _, start, end) => (lengths[list] = end - start));
  return lengths;
}
