/** Which rows below a CSV file's header are data. Where that is in doubt, the file is refused. */
import { isComment, refusal, widthOf, wrongWidth, type Row } from "./rows.ts";
import type { Structure } from "./structure.ts";
import { isEmptyOrDash, isText } from "./words.ts";

const summaryWord =
  /^((grand |sub-?)?totals?|sums?|mean|average|avg|median)\b|^((min|max)(imum)?|std|std?dev|count|[Σ∑])\W*$/i;
/** These may label data as well, so they count only in a last row that is unlike the first. */
const lastRowWord =
  /\b(totals?|sum|mean|average)\W*$|^(all|overall|summe|gesamt\w*|mittelwert|somme|moyenne|suma|promedio|somma|soma|totale|totaal|gemiddelde)\b/i;

/** What a reader wants of a file, once it has seen its structure. */
export interface Choice {
  readonly columns: readonly number[];
  /** Those of `columns` that may have an empty cell in their first or last row. */
  readonly mayLackAnEnd?: readonly number[];
  /** The columns that number or date the rows. */
  readonly labels?: readonly number[];
  /** Whether only its place says which sample a row is, so that a blank one may be a sample too. */
  readonly isPositional?: boolean;
  /** Sees each row of data. */
  readonly onRow?: (row: Row) => void;
}

export class DataRows {
  /** The last row of data so far. */
  last?: Row;
  /** The columns that would hold a summary's label, and those of them that start numbered or dated. */
  readonly #labels: number[];
  readonly #numbered: number[];
  readonly #maxBlanks: number;
  #blanks = 0;
  #summaryLine?: number;

  constructor(
    private readonly structure: Structure,
    private readonly choice: Choice,
  ) {
    const { rows } = structure;
    const { columns, labels = [], isPositional = false } = choice;
    this.#labels = [...new Set([0, ...labels])].filter((column) => !columns.includes(column));
    this.#numbered = this.#labels.filter((column) =>
      rows.slice(0, 2).every(({ cells }) => /\d/.test(cells[column])),
    );
    const isDoubleSpaced =
      rows.length > 2 && rows.every(({ line }, i) => line === rows[0].line + 2 * i);
    this.#maxBlanks = isPositional ? Number(isDoubleSpaced) : Infinity;
    this.#checkUnits();
  }

  /** Takes each row of the file in turn, and says whether it is data. */
  accepts(row: Row): boolean {
    const { cells, line } = row;
    const { header, units = header, rows, width } = this.structure;
    if (line < rows[0].line) {
      // An empty line may set the header off, but a row of empty cells may be the first sample.
      if (line > units.line && cells.length > 1 && widthOf(cells) === 0) this.#blanks++;
      return false;
    }
    if (isComment(row)) {
      // Blank lines beside a comment only set it off.
      this.#blanks = -Infinity;
      return false;
    }
    if (widthOf(cells) === 0) {
      // Among several columns, an empty line has not even the separators of a row.
      if (cells.length > 1 || width === 1) this.#blanks++;
      return false;
    }
    if (this.#blanks > this.#maxBlanks) {
      this.#refuse(line - 1, "it is blank, so a value may be missing; fill it in or remove it");
    }
    this.#checkWidth(row);
    if (this.#isSummary(cells)) this.#summaryLine ??= line;
    this.#blanks = 0;
    this.last = row;
    return true;
  }

  /** Refuses a summary row. A note such as "max" may mark a sample, so it counts only at the end. */
  finish(): void {
    const { cells, line } = this.last!;
    const firstRows = this.structure.rows.slice(0, 2).map(({ cells }) => cells);
    const hasWord =
      cells.some((cell, i) => summaryWord.test(cell) && cell !== firstRows[0][i]) ||
      this.#labels.some((i) => lastRowWord.test(cells[i]) && !lastRowWord.test(firstRows[0][i]));
    const lacksLabel = this.#labels.some(
      (i) => cells[i] === "" && firstRows.every((row) => row[i] !== ""),
    );
    if (this.#summaryLine === undefined && !hasWord && !lacksLabel) return;
    const reason = "its label suggests a summary, and not data; remove the row or the label";
    this.#refuse(this.#summaryLine ?? line, reason);
  }

  /** Beyond the header's cells there may be notes, but a number there may be half of `1,5`. */
  #checkWidth(row: Row): void {
    const { cells } = row;
    const { path, delimiter, header, width } = this.structure;
    const [filled, expected] = [widthOf(cells), header.cells.length || width];
    const isLong =
      filled > expected &&
      (header.cells.length === 0 || !cells.slice(expected, filled).every(isText));
    // Between spaces, nothing shows which cell a short row lacks.
    const isShort = filled < width && delimiter === " ";
    if (isLong || isShort) throw wrongWidth(path, row, expected);
  }

  #isSummary(cells: readonly string[]): boolean {
    return (
      this.#labels.some((column) => summaryWord.test(cells[column])) ||
      this.#numbered.some((column) => !/\d/.test(cells[column]))
    );
  }

  /** A row such as `-,-`, or `A,-` among labels, has no unit for the values. */
  #checkUnits(): void {
    const { units, rows } = this.structure;
    const { columns, isPositional = false } = this.choice;
    if (units === undefined || !columns.every((i) => isEmptyOrDash(units.cells[i] ?? ""))) return;
    if (isPositional || (isText(units.cells[0]) && isText(rows[0].cells[0]))) {
      this.#refuse(units.line, "it may be units, or lack its value; fill it in or remove it");
    }
  }

  #refuse(line: number, reason: string): never {
    throw refusal(this.structure.path, line, reason);
  }
}
