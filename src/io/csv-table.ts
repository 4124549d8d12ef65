/** Reads chosen columns of numbers from a CSV file. Nothing is guessed: doubt is an error. */
import { pipeline } from "node:stream/promises";
import { CsvError } from "csv-parse";
import { FormatError } from "../array/errors.ts";
import { noBlankCell, noSummary, type RowCheck } from "./csv-checks.ts";
import { findStructure, type CsvStructure, type Recogniser } from "./csv-structure.ts";
import { partsOfCell, plainNumber, readingsOf, type DecimalMark } from "./csv-numbers.ts";
import { isComment, RowParser, widthOf, type Row } from "./csv-rows.ts";
import { withInputFile } from "./files.ts";

const maxCsvBytes = 2 ** 30;

export interface Schema {
  readonly recognises: Recogniser;
  /** The columns to read. It throws if the structure does not say which they are. */
  choose(structure: CsvStructure): readonly number[];
  /** What must hold of the rows, besides what holds in every table. */
  checks?(structure: CsvStructure, chosen: readonly number[]): RowCheck[];
  /** Whether the chosen column at this position may have an empty cell in its first or last row. */
  mayLackAnEnd?(position: number): boolean;
}

export interface Table {
  readonly rows: number;
  readonly columns: number;
  /** Row after row. */
  readonly re: Float64Array;
  /** Present if any cell is complex. */
  readonly im?: Float64Array;
  /** For each column, the row of its empty cell, if it has one. */
  readonly gaps: readonly (number | undefined)[];
}

export function readTable(path: string, schema: Schema): Promise<Table> {
  return withInputFile(path, async (file) => {
    if (file.byteLength > maxCsvBytes) {
      throw new FormatError(`${path} is over the limit of 1 GiB for CSV; save it as .npy`);
    }
    const structure = await findStructure(file, schema.recognises);
    const builder = new TableBuilder(path, structure, schema);
    const parser = new RowParser(structure.delimiter, (row) => builder.add(row));
    try {
      await pipeline(file.handle.createReadStream({ start: 0, autoClose: false }), parser);
    } catch (error) {
      throw error instanceof CsvError ? new FormatError(`${path}: ${error.message}`) : error;
    }
    return builder.finish();
  });
}

interface Cell {
  readonly text: string;
  readonly line: number;
}

class TableBuilder {
  readonly #columns: readonly number[];
  readonly #parts: Float64Array[] = [new Float64Array(1024)];
  readonly #gaps: ({ row: number; line: number } | undefined)[] = [];
  /** The first cell that can only be read with each mark. */
  readonly #evidence: Partial<Record<DecimalMark, Cell>> = {};
  /** Cells such as 1,234, which wait for the rest of the file to show its decimal mark. */
  readonly #undecided: (Cell & { part: number; position: number })[] = [];
  readonly #width: number;
  readonly #checks: RowCheck[];
  #count = 0;

  constructor(
    private readonly path: string,
    private readonly structure: CsvStructure,
    private readonly schema: Schema,
  ) {
    this.#columns = schema.choose(structure);
    this.#width = Math.max(structure.width, structure.header?.length ?? 0);
    this.#checks = schema.checks?.(structure, this.#columns) ?? [];
    if (!this.#columns.includes(0)) this.#checks.unshift(noSummary());
    if (this.#width === 1) this.#checks.push(noBlankCell());
  }

  add(row: Row): void {
    const { cells, line } = row;
    if (line < this.structure.rows[0].line) return;
    if (isComment(row)) return this.#checks.forEach((check) => check.addComment?.());
    for (const check of this.#checks) check.add(row);
    // Between spaces, nothing shows which cell a short row lacks.
    const isShort = this.structure.delimiter === " " && cells.length < this.structure.width;
    if (widthOf(cells) > this.#width || isShort) {
      this.#refuse(line, `it has ${widthOf(cells)} cells; expected ${this.structure.width}`);
    }
    for (let position = 0; position < this.#columns.length; position++) {
      const text = cells[this.#columns[position]] ?? "";
      // A plain number needs no weighing once the file is known to use points, or if it has none.
      const isSettled = this.#evidence["."] !== undefined || !text.includes(".");
      const plain = isSettled ? plainNumber(text) : undefined;
      if (plain !== undefined) this.#parts[0][this.#count] = plain;
      else if (text === "") this.#addGap(position, line);
      else partsOfCell(text).forEach((part = "", i) => this.#set(i, { text: part, line }));
      if (++this.#count === this.#parts[0].length) this.#grow();
    }
  }

  finish(): Table {
    const columns = this.#columns.length;
    const rows = this.#count / columns;
    this.#gaps.forEach((gap, position) => {
      if (gap !== undefined && gap.row !== 0 && gap.row !== rows - 1)
        this.#refuseGap(position, gap.line);
    });
    this.#decideMarks();
    const doubt = this.#checks.map((check) => check.doubt()).find(Boolean);
    if (doubt !== undefined) this.#refuse(doubt.line, doubt.reason);
    const [re, im] = this.#parts.map((part) => part.slice(0, this.#count));
    return { rows, columns, re, im, gaps: this.#gaps.map((gap) => gap?.row) };
  }

  #set(part: number, cell: Cell): void {
    const values = (this.#parts[part] ??= new Float64Array(this.#parts[0].length));
    const { ".": byPoint, ",": byComma } = readingsOf(cell.text);
    const value =
      byPoint ?? byComma ?? this.#refuse(cell.line, `${quote(cell.text)} is not a number`);
    values[this.#count] = value;
    if (byPoint === undefined) this.#evidence[","] ??= cell;
    else if (byComma === undefined) this.#evidence["."] ??= cell;
    else if (!Object.is(byPoint, byComma))
      this.#undecided.push({ ...cell, part, position: this.#count });
  }

  #decideMarks(): void {
    const { ".": point, ",": comma } = this.#evidence;
    if (point !== undefined && comma !== undefined) {
      const other = `${quote(point.text)} on line ${point.line} has a decimal point`;
      this.#refuse(comma.line, `${quote(comma.text)} has a decimal comma, but ${other}`);
    }
    if (point !== undefined) return;
    for (const { text, line, part, position } of this.#undecided) {
      if (comma !== undefined) this.#parts[part][position] = readingsOf(text)[","]!;
      else if (text.includes(",")) {
        const fix = "save the file with decimal points and no thousands separators";
        this.#refuse(line, `the comma in ${quote(text)} may mark decimals or thousands; ${fix}`);
      }
    }
  }

  #addGap(position: number, line: number): void {
    const earlier = this.#gaps[position];
    if (this.schema.mayLackAnEnd?.(position) !== true) this.#refuseGap(position, line);
    if (earlier !== undefined) this.#refuseGap(position, earlier.row === 0 ? line : earlier.line);
    this.#gaps[position] = { row: Math.floor(this.#count / this.#columns.length), line };
  }

  #grow(): void {
    this.#parts.forEach((part, i) => {
      this.#parts[i] = new Float64Array(2 * part.length);
      this.#parts[i].set(part);
    });
  }

  #refuseGap(position: number, line: number): never {
    this.#refuse(line, `column ${this.#columns[position] + 1} is empty; expected a number`);
  }

  #refuse(line: number, reason: string): never {
    throw new FormatError(`${this.path}, line ${line}: ${reason}`);
  }
}

function quote(text: string): string {
  return JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
}
