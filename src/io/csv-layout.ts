/** Finds, from the start of a CSV file, its separator, its header and where its numbers begin. */
import type { Options } from "csv-parse";
import { parse } from "csv-parse/sync";
import { looksNumeric } from "./csv-numbers.ts";

export interface CsvLayout {
  readonly delimiter: string;
  /** Rows above the numbers that are as wide as they are, lowest first, in lower case. */
  readonly headers: readonly (readonly string[])[];
  /** Rows above the numbers, titles included and blank ones not. */
  readonly preamble: readonly Row[];
  readonly width: number;
}

export interface Row {
  readonly cells: readonly string[];
  readonly line: number;
}

/** In the order of preference. A space stands for any run of spaces and tabs. */
const delimiters = ["\t", ";", "|", ",", " "];
const sampleRows = 200;

/** Options under which the parser gives `onRow` every row that is not blank. */
export function parserOptions(delimiter: string, onRow: (row: Row) => void): Options {
  return {
    delimiter: delimiter === " " ? [" ", "\t"] : delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    ...{ bom: true, relax_column_count: true, relax_quotes: true, max_record_size: 2 ** 28 },
    on_record(record, { lines }) {
      const trimmed = record.map((cell) => cell.trim());
      const cells = delimiter === " " ? trimmed.filter((cell) => cell !== "") : trimmed;
      if (cells.some((cell) => cell !== "")) onRow({ cells, line: lines });
      return null;
    },
  };
}

/** The layout under which most rows of `sample` are numbers, if any row is. */
export function findLayout(
  sample: Buffer,
  isKnownName: (name: string) => boolean,
): CsvLayout | undefined {
  const candidates = delimiters.flatMap((delimiter) => {
    const rows: Row[] = [];
    const options = parserOptions(delimiter, (row) => rows.length < sampleRows && rows.push(row));
    parse(sample, { ...options, skip_records_with_error: true });
    const first = rows.findIndex(holdsNumbers);
    if (first < 0) return [];
    const preamble = rows.slice(0, first);
    const numericRows = rows.filter(holdsNumbers);
    const width = Math.max(...numericRows.map(widthOf));
    const headers = preamble
      // Between spaces, the mark of NumPy's `# re im` is no column.
      .map(({ cells }) => cells.slice(delimiter === " " && cells[0] === "#" ? 1 : 0).map(nameIn))
      .filter((cells) => widthOf({ cells }) >= width)
      .reverse();
    const names = headers.some((header) => header.some(isKnownName));
    const rank = [numericRows.length, Number(names), width];
    return [{ layout: { delimiter, headers, preamble, width }, rank }];
  });
  const difference = (a: number[], b: number[]): number =>
    a.map((value, i) => value - b[i]).find((value) => value !== 0) ?? 0;
  return candidates.sort((a, b) => difference(b.rank, a.rank)).at(0)?.layout;
}

export function columnsNamed(header: readonly string[], name: RegExp): number[] {
  return header.flatMap((each, column) => (name.test(each) ? [column] : []));
}

/** The column of each name, from a header that has exactly one of each. */
export function findColumns(
  { headers }: CsvLayout,
  names: readonly RegExp[],
): number[] | undefined {
  return headers
    .map((header) => names.map((name) => columnsNamed(header, name)))
    .find((matches) => matches.every((columns) => columns.length === 1))
    ?.flat();
}

/** The line that holds the header, or where one would go. */
export function headerLine({ preamble, headers }: CsvLayout): number {
  return (preamble.at(-1)?.line ?? 0) + (headers.length === 0 ? 1 : 0);
}

/** Cells up to the last that is not empty. */
export function widthOf({ cells }: Pick<Row, "cells">): number {
  return cells.findLastIndex((cell) => cell !== "") + 1;
}

export function isComment({ cells }: Row): boolean {
  return /^#(\s|$)/.test(cells[0]);
}

/** A label or a date may stand beside the numbers. */
function holdsNumbers(row: Row): boolean {
  const filled = row.cells.slice(0, 64).filter((cell) => cell !== "");
  const numbers = filled.filter(looksNumeric).length;
  return !isComment(row) && numbers > 0 && 2 * numbers >= filled.length;
}

/** A column's name without its case, its unit in brackets and its punctuation. */
function nameIn(cell: string): string {
  const name = cell.toLowerCase().replace(/[([].*/, "");
  return name.replace(/[^\p{L}\p{N}]/gu, "");
}
