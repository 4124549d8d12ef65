/** Whether a CSV file's decimal mark is a point or a comma. */
import type { OpenFile } from "../files.ts";
import { marksOf, type DecimalMark } from "./numbers.ts";
import { isComment, quote, refusal, rowsOf, textOf, type Row } from "./rows.ts";
import type { Structure } from "./structure.ts";

/** The first value that can be read in only one way shows the mark, however far down it is. */
export async function findDecimalMark(
  file: OpenFile,
  { path, delimiter, rows: firstRows }: Structure,
  columns: readonly number[],
): Promise<DecimalMark> {
  let unclear: { cell: string; line: number } | undefined;
  function markIn(rows: readonly Row[]): DecimalMark | undefined {
    for (const { cells, line } of rows) {
      for (const column of columns) {
        const cell = cells[column] ?? "";
        const marks = /[.,]/.test(cell) ? marksOf(cell) : [];
        if (marks.length === 1) return marks[0];
        if (marks.length === 2 && cell.includes(",")) unclear ??= { cell, line };
      }
    }
    return undefined;
  }

  const early = markIn(firstRows);
  if (early !== undefined) return early;
  // This spares most files of whole numbers a second parse. Between commas, a comma needs quotes.
  if (!(await contains(file, delimiter === "," ? /"[^",\n]*\d,\d/ : /,/))) return ".";
  for await (const rows of rowsOf(file, delimiter)) {
    const mark = markIn(rows.filter((row) => row.line >= firstRows[0].line && !isComment(row)));
    if (mark !== undefined) return mark;
  }
  // A column that is not read, such as the time, can show a decimal comma as well.
  if (firstRows.some(({ cells }) => cells.some((cell) => marksOf(cell).join() === ","))) return ",";
  if (unclear === undefined) return ".";
  const doubt = `the comma in ${quote(unclear.cell)} may mark decimals or thousands`;
  const fix = "save the file with decimal points and no thousands separators";
  throw refusal(path, unclear.line, `${doubt}; ${fix}`);
}

async function contains(file: OpenFile, pattern: RegExp): Promise<boolean> {
  for await (const text of textOf(file)) if (pattern.test(text)) return true;
  return false;
}
