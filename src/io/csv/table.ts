/** Reads chosen columns of numbers from a CSV file. */
import { FormatError } from "../../array/errors.ts";
import { withInputFile } from "../files.ts";
import { DataRows, type Choice } from "./data-rows.ts";
import { findDecimalMark } from "./decimal-mark.ts";
import type { Recogniser } from "./header.ts";
import { isNumber, numberIn, partsOfCell, type DecimalMark } from "./numbers.ts";
import { quote, refusal, rowsOf, type Row } from "./rows.ts";
import { findStructure, type Structure } from "./structure.ts";

const maxCsvBytes = 2 ** 30;
const emptyCell = /^("")?$/;
/** What R, MATLAB and people write where a column has no entry. */
const noEntry = /^([-–—]+|na|nan|n\/a)$/i;

export interface Table {
  readonly rows: number;
  /** Row after row, at the start of a larger buffer. */
  readonly re: Float64Array;
  /** Present if any cell is complex. */
  readonly im?: Float64Array;
  /** For each chosen column, the row of its empty cell, if it has one. */
  readonly gaps: readonly (number | undefined)[];
  /** Those of the first row and the last. */
  readonly lines: readonly [number, number];
}

/** `choose` throws if the structure does not say which the columns are. */
export function readTable<C extends Choice>(
  path: string,
  recognises: Recogniser,
  choose: (structure: Structure) => C,
): Promise<Table & { choice: C }> {
  return withInputFile(path, async (file) => {
    if (file.byteLength > maxCsvBytes) {
      throw new FormatError(`${path} is over the limit of 1 GiB for CSV; save it as .npy`);
    }
    const structure = await findStructure(file, recognises);
    const choice = choose(structure);
    const data = new DataRows(structure, choice);
    const mark = await findDecimalMark(file, structure, choice.columns);
    // Room for a file of long numbers. It grows for shorter ones.
    const values = new Values(path, choice, mark, 16 + (file.byteLength >> 4));
    for await (const rows of rowsOf(file, structure.delimiter)) {
      for (const row of rows) if (data.accepts(row)) values.add(row);
    }
    data.finish();
    return { ...values.table(), lines: [structure.rows[0].line, data.last!.line], choice };
  });
}

/** The numbers in the chosen columns. */
class Values {
  /** The real parts and, from the first complex cell on, the imaginary ones. */
  #parts: Float64Array[];
  #count = 0;
  readonly #gaps: number[] = [];
  /** For an empty cell below the first row, should another row follow. */
  #gapError?: FormatError;

  constructor(
    private readonly path: string,
    private readonly choice: Choice,
    private readonly mark: DecimalMark,
    capacity: number,
  ) {
    this.#parts = [new Float64Array(capacity)];
  }

  add(row: Row): void {
    const earlierGap = this.#gapError;
    const { columns, onRow } = this.choice;
    for (let position = 0; position < columns.length; position++) {
      const cell = row.cells[columns[position]] ?? "";
      const value = numberIn(cell, this.mark);
      if (value !== undefined && !Number.isNaN(value)) this.#parts[0][this.#count] = value;
      else if (this.#isGap(cell, columns[position])) this.#addGap(position, cell, row.line);
      else this.#addParts(cell, row.line);
      if (++this.#count === this.#parts[0].length) this.#parts = this.#parts.map(doubled);
    }
    if (earlierGap !== undefined) throw earlierGap;
    onRow?.(row);
  }

  table(): Omit<Table, "lines"> {
    const [re, im] = this.#parts.map((part) => part.subarray(0, this.#count));
    return { rows: this.#count / this.choice.columns.length, re, im, gaps: this.#gaps };
  }

  #isGap(cell: string, column: number): boolean {
    return emptyCell.test(cell) || (noEntry.test(cell) && this.#mayLackAnEnd(column));
  }

  #mayLackAnEnd(column: number): boolean {
    return this.choice.mayLackAnEnd?.includes(column) === true;
  }

  #addGap(position: number, cell: string, line: number): void {
    const { columns } = this.choice;
    const column = columns[position];
    const found = emptyCell.test(cell) ? "empty" : quote(cell);
    const error = refusal(this.path, line, `column ${column + 1} is ${found}; expected a number`);
    if (!this.#mayLackAnEnd(column) || position in this.#gaps) throw error;
    this.#gaps[position] = Math.floor(this.#count / columns.length);
    if (this.#gaps[position] > 0) this.#gapError ??= error;
  }

  #addParts(cell: string, line: number): void {
    for (const [i, part] of partsOfCell(cell).entries()) {
      const value = numberIn(part, this.mark);
      if (value === undefined) throw refusal(this.path, line, this.#whyNoNumber(cell));
      this.#parts[i] ??= new Float64Array(this.#parts[0].length);
      this.#parts[i][this.#count] = value;
    }
  }

  #whyNoNumber(cell: string): string {
    if (!isNumber(cell)) return `${quote(cell)} is not a number`;
    const [its, theirs] = this.mark === "." ? ["comma", "point"] : ["point", "comma"];
    return `${quote(cell)} has a decimal ${its}, but the values before it have a decimal ${theirs}`;
  }
}

function doubled(values: Float64Array): Float64Array {
  const larger = new Float64Array(2 * values.length);
  larger.set(values);
  return larger;
}
