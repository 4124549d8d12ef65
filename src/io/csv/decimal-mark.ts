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
  /** The first values that can be read in two ways, such as `1,234` and `1.234`. */
  const unclear: Partial<Record<DecimalMark, { cell: string; line: number }>> = {};
  const seen = { wholeNumber: false };
  function markIn(rows: readonly Row[]): DecimalMark | undefined {
    for (const { cells, line } of rows) {
      for (const column of columns) {
        const cell = cells[column] ?? "";
        const marks = /[.,]/.test(cell) ? marksOf(cell) : [];
        if (marks.length === 1) return marks[0];
        if (marks.length === 2) unclear[cell.includes(",") ? "," : "."] ??= { cell, line };
        seen.wholeNumber ||= marks.length === 0 && /\d$/.test(cell);
      }
    }
    return undefined;
  }

  const early = markIn(firstRows);
  if (early !== undefined) return early;
  // This spares most files of whole numbers a second parse. Between commas, a comma needs quotes.
  const doubtful = { ",": /"[^",\n]*\d,\d/, ";": /,|\.\d{3}\b/ }[delimiter] ?? /,/;
  if (!(await contains(file, doubtful))) return ".";
  for await (const rows of rowsOf(file, delimiter)) {
    const mark = markIn(rows.filter((row) => row.line >= firstRows[0].line && !isComment(row)));
    if (mark !== undefined) return mark;
  }
  // A column that is not read, such as the time, can show a decimal comma as well.
  const shows = (mark: DecimalMark): boolean =>
    firstRows.some(({ cells }) => cells.some((cell) => marksOf(cell).join() === mark));
  if (shows(",")) return ",";
  // Spreadsheets write semicolons where the comma marks decimals, and there 1.200 follows 950.
  const isPointUnclear = delimiter === ";" && seen.wholeNumber && !shows(".");
  const value = unclear[","] ?? (isPointUnclear ? unclear["."] : undefined);
  if (value === undefined) return ".";
  const sign = value === unclear[","] ? "comma" : "point";
  const doubt = `the ${sign} in ${quote(value.cell)} may mark decimals or thousands`;
  const fix = "save the file with commas between cells, decimal points and no thousands separators";
  throw refusal(path, value.line, `${doubt}; ${fix}`);
}

async function contains(file: OpenFile, pattern: RegExp): Promise<boolean> {
  for await (const text of textOf(file)) if (pattern.test(text)) return true;
  return false;
}
