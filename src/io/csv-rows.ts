/** The rows of a CSV file, and what can be told of each by itself. */
import { Parser, type Options } from "csv-parse";
import { looksNumeric } from "./csv-numbers.ts";

export interface Row {
  readonly cells: readonly string[];
  readonly line: number;
}

/**
 * Gives `onRow` every row but blanks, and emits none. A space as the delimiter means any run of them.
 * The parser's own `on_record` would take four times as long, to describe its state for each row.
 */
export class RowParser extends Parser {
  constructor(
    private readonly delimiter: string,
    private readonly onRow: (row: Row) => void,
    options: Options = {},
  ) {
    super({
      delimiter: delimiter === " " ? [" ", "\t"] : delimiter,
      record_delimiter: ["\r\n", "\n", "\r"],
      bom: true,
      skip_empty_lines: true,
      relax_column_count: true,
      relax_quotes: true,
      ...options,
    });
    this.resume();
  }

  override push(record: string[] | null): boolean {
    if (record === null) return super.push(null);
    try {
      if (!this.destroyed) this.#give(record, this.info.lines);
    } catch (error) {
      this.destroy(error as Error);
    }
    return true;
  }

  #give(record: string[], line: number): void {
    // A lone "" is how pandas writes a missing value, which must not pass for a blank row.
    if (record.length === 1 && record[0] === "") return this.onRow({ cells: record, line });
    const trimmed = record.map((cell) => cell.trim());
    const cells = this.delimiter === " " ? trimmed.filter((cell) => cell !== "") : trimmed;
    if (widthOf(cells) > 0) this.onRow({ cells, line });
  }
}

/** Cells up to the last that is not empty. */
export function widthOf(cells: readonly string[]): number {
  let width = cells.length;
  while (width > 0 && cells[width - 1] === "") width--;
  return width;
}

export function isComment({ cells }: Row): boolean {
  return cells[0].startsWith("#") && /^#(\s|$)/.test(cells[0]);
}

/** The share of a row's cells that are numbers. Labels and dates may stand beside them. */
export function numericShare(row: Row): number {
  const filled = row.cells.slice(0, 64).filter((cell) => cell !== "");
  return isComment(row) ? 0 : filled.filter(looksNumeric).length / Math.max(1, filled.length);
}

const damagedValue = /^([-+−.$€£(]*\p{N}|#?n\/?a$|null$|none$|#\w+[!?/]|\?$)/iu;
/** Fortran fills a field that overflows with stars. In lower case, "err" is a heading. */
const failedValue = /^(\*+|ERR)$/;

/** Whether a row with no number in it was meant to hold some, and so is no title. */
export function isDamaged({ cells }: Row): boolean {
  return (
    cells.every((cell) => cell === "" || cell === "-") ||
    cells.some((cell) => damagedValue.test(cell)) ||
    cells.every((cell) => failedValue.test(cell))
  );
}

/** A row such as `s, mV` or `(m/s)`, between the header and the numbers. */
export function isUnits(row: Row): boolean {
  const unit = /^([([].*[)\]]|\D{0,3}|\p{L}{1,3}\/\p{L}{1,3}\S?)$/u;
  const isFiller = row.cells.length > 1 && row.cells.every((cell) => cell === "-");
  return (
    isFiller ||
    (numericShare(row) === 0 && !isDamaged(row) && row.cells.every((cell) => unit.test(cell)))
  );
}

/** A column's name without its case, its unit in brackets and its punctuation. */
export function nameIn(cell: string): string {
  const name = cell.toLowerCase().replace(/[([].*/, "");
  return name.replace(/[^\p{L}\p{N}]/gu, "");
}
