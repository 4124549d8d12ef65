/** The structure of a Matrix Market file: its banner, its size and where each entry lies. */
import { FormatError } from "../array/errors.ts";
import type { OpenFile } from "./files.ts";
import { forEachLine, type TextLine } from "./text-lines.ts";

const valuesPerEntry = {
  pattern: 0,
  integer: 1,
  "unsigned-integer": 1,
  real: 1,
  double: 1,
  complex: 2,
};
const formats = ["coordinate", "array"] as const;
const symmetries = ["general", "symmetric", "skew-symmetric", "hermitian"] as const;

export type MarketField = keyof typeof valuesPerEntry;

interface Banner {
  readonly format: (typeof formats)[number];
  readonly field: MarketField;
  /** Unless it is general, the file has one entry of each pair across the diagonal. */
  readonly symmetry: (typeof symmetries)[number];
}

export interface MarketHeader extends Banner {
  readonly rows: number;
  readonly columns: number;
  readonly entries: number;
}

/** Takes the entries as the file lists them. Rows and columns count from 0. */
export interface EntrySink {
  /** The value is in the fields of `line` from `firstValue` on. */
  add(row: number, column: number, line: TextLine, firstValue: number): void;
  /** The same for a value that is a small whole number. A pattern's is 1. */
  addWhole(row: number, column: number, value: number): void;
}

/** Streams a file whose field is one of `fields` into a sink, and returns that. */
export async function scanMatrixMarket<Sink extends EntrySink>(
  file: OpenFile,
  fields: readonly MarketField[],
  sinkFor: (header: MarketHeader) => Sink,
): Promise<Sink> {
  let banner: Banner | undefined;
  let reader: EntryReader<Sink> | undefined;
  await forEachLine(file, (line) => {
    if (banner === undefined) banner = parseBanner(line, fields);
    else if (line.startsWith("%")) return;
    else if (reader !== undefined) reader.read(line);
    else {
      const header = parseSize(line, banner, file);
      reader = new EntryReader(header, sinkFor(header));
    }
  });
  if (reader !== undefined && reader.count === reader.header.entries) return reader.sink;
  const found = reader && `${reader.count} of ${reader.header.entries} entries`;
  throw new FormatError(`${file.path} is truncated: it has ${found ?? "no size"}`);
}

/** Words after the fifth are passed over, as they are in SciPy. */
function parseBanner(line: TextLine, fields: readonly MarketField[]): Banner {
  const [mark, ...words] = line.text.toLowerCase().split(/\s+/);
  if (!/^%+matrixmarket$/.test(mark) || words.length < 4) {
    throw line.isNot("a %%MatrixMarket banner of five words");
  }
  const word = <Word extends string>(i: number, name: string, choices: readonly Word[]): Word => {
    if (choices.includes(words[i] as Word)) return words[i] as Word;
    throw line.error(`the ${name} is "${words[i]}"; expected one of ${choices.join(", ")}`);
  };
  word(0, "object", ["matrix"]);
  const [format, field] = [word(1, "format", formats), word(2, "field", fields)];
  if (format === "array" && field === "pattern") {
    throw line.error("an array has values, so it is no pattern; expected integer or real");
  }
  return { format, field, symmetry: word(3, "symmetry", symmetries) };
}

function parseSize(line: TextLine, banner: Banner, file: OpenFile): MarketHeader {
  const { format, symmetry } = banner;
  if (format === "array") line.expectFields(2, "the numbers of rows and columns");
  else line.expectFields(3, "the numbers of rows, columns and entries");
  const [rows, columns] = line.dimensions("rows", "columns");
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
  return { ...banner, rows, columns, entries };
}

/** Entries that are taken from the text in one go. */
const linesAtOnce = 2 ** 10;

/** What a line holds, by the number of values in an entry. */
const lineContents = {
  coordinate: [
    "a row and a column",
    "a row, a column and a value",
    "a row, a column, and a real and an imaginary part",
  ],
  array: ["nothing", "one value", "a real and an imaginary part"],
};

class EntryReader<Sink extends EntrySink> {
  count = 0;
  readonly #table = new Int32Array(3 * linesAtOnce);
  readonly #isArray: boolean;
  readonly #values: number;
  /** The place of the entry that is being read. */
  #row: number;
  #column = 0;

  constructor(
    readonly header: MarketHeader,
    readonly sink: Sink,
  ) {
    this.#isArray = header.format === "array";
    this.#values = valuesPerEntry[header.field];
    this.#row = this.#firstRowOf(0) - 1;
  }

  read(line: TextLine): void {
    const { header, sink } = this;
    if (this.count++ === header.entries) {
      throw line.error(`there are more than the ${header.entries} entries declared`);
    }
    const [values, firstValue] = [this.#values, this.#isArray ? 0 : 2];
    line.expectFields(firstValue + values, lineContents[header.format][values]);
    if (this.#isArray) this.#advance();
    else this.#readPlace(line);
    const isWhole = line.isPlain && values < 2;
    if (values === 0) sink.addWhole(this.#row, this.#column, 1);
    else if (isWhole) sink.addWhole(this.#row, this.#column, line.numbers[firstValue]);
    else sink.add(this.#row, this.#column, line, firstValue);
    if (isWhole && !this.#isArray) this.#readPlainRun(line);
  }

  /** The sound entries that follow, in bulk. Any other line is left for `read` to judge. */
  #readPlainRun(line: TextLine): void {
    const { rows, columns, entries } = this.header;
    const [table, fields] = [this.#table, 2 + this.#values];
    const limits = { fields, first: rows, second: columns };
    for (let taken = linesAtOnce; taken === linesAtOnce; this.count += taken) {
      taken = line.takeCoordinates(table, Math.min(linesAtOnce, entries - this.count), limits);
      for (let i = 0; i < fields * taken; i += fields) {
        this.sink.addWhole(table[i] - 1, table[i + 1] - 1, fields === 2 ? 1 : table[i + 2]);
      }
    }
  }

  #readPlace(line: TextLine): void {
    this.#row = line.integer(0, "the row", 1, this.header.rows) - 1;
    this.#column = line.integer(1, "the column", 1, this.header.columns) - 1;
  }

  #advance(): void {
    if (++this.#row === this.header.rows) this.#row = this.#firstRowOf(++this.#column);
  }

  #firstRowOf(column: number): number {
    const { symmetry } = this.header;
    return symmetry === "general" ? 0 : column + Number(symmetry === "skew-symmetric");
  }
}
