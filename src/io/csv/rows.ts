/** From the bytes of a CSV file to its rows. */
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import Papa from "papaparse";
import { FormatError } from "../../array/errors.ts";
import { readPiece, type OpenFile } from "../files.ts";

export interface Row {
  /** Without the spaces around them. */
  readonly cells: readonly string[];
  readonly line: number;
}

/** A piece's rows are garbage before the collector would have to move them. */
const pieceBytes = 2 ** 15;
const maxRowLength = 2 ** 24;
/** Of a row with a line break in quotes, which is parsed anew with each piece until it ends. */
const maxOpenRowLength = 2 ** 20;
const spaces = [..." \t\f\v\u00a0\u2009\u202f\u3000\ufeff"];

export function refusal(path: string, line: number, reason: string): FormatError {
  return new FormatError(`${path}, line ${line}: ${reason}`);
}

export function wrongWidth(path: string, { cells, line }: Row, expected: number): FormatError {
  const width = widthOf(cells);
  return refusal(path, line, `it has ${width} cell${width === 1 ? "" : "s"}; expected ${expected}`);
}

export function quote(cell: string): string {
  return JSON.stringify(cell.length > 40 ? `${cell.slice(0, 40)}…` : cell);
}

/** The file's text in pieces of whole lines, each of which ends in "\n". */
export async function* textOf(file: OpenFile): AsyncGenerator<string> {
  const buffer = new Uint8Array(Math.min(pieceBytes, file.byteLength));
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = "";
  for (let start = 0; start < file.byteLength; start += pieceBytes) {
    const bytes = buffer.subarray(0, file.byteLength - start);
    await readPiece(file, start, bytes);
    const isLast = start + pieceBytes >= file.byteLength;
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8");
    const text = decoder.decode(bytes, { stream: !isLast }) + (isLast ? "\n" : "");
    // A "\r" at the end may be half of a line's end.
    const end = 1 + (text.includes("\n") ? text.lastIndexOf("\n") : text.search(/\r[^\r]+\r*$/));
    if (end > 0) yield withNewlines(rest + text.slice(0, end));
    rest = end > 0 ? text.slice(end) : rest + text;
    if (rest.length > maxRowLength) {
      throw new FormatError(`${file.path} has a row of over 16 MiB, the limit; save it as .npy`);
    }
  }
}

/** Python's csv module writes "\r\r\n" on Windows. */
function withNewlines(text: string): string {
  return text.includes("\r") ? text.replace(/\r\r?\n|\r/g, "\n") : text;
}

/** The file's rows, a piece at a time. */
export async function* rowsOf(file: OpenFile, delimiter: string): AsyncGenerator<Row[]> {
  let parsed: Parsed = { rows: [], line: 1, rest: "" };
  for await (const text of textOf(file)) {
    parsed = parseRows(parsed.rest + text, delimiter, parsed.line);
    yield parsed.rows;
    if (parsed.isStuck === true || parsed.rest.length > maxOpenRowLength) break;
  }
  if (parsed.rest !== "") throw refusal(file.path, parsed.line, "a quote in it is not closed");
}

interface Parsed {
  readonly rows: Row[];
  /** The text from a quote's row on, if that is still open, and the line on which it starts. */
  readonly rest: string;
  readonly line: number;
  /** No later text can close the quote. */
  readonly isStuck?: boolean;
}

/** Splits whole lines into rows. A space as the delimiter means any run of spaces and tabs. */
export function parseRows(lines: string, delimiter: string, line = 1): Parsed {
  let text = delimiter === " " ? lines.replaceAll("\t", " ") : lines;
  const hasQuotes = text.includes('"');
  if (hasQuotes) text = keepLiteralQuotes(text, delimiter);
  const hasSpaces = spaces.some((space) => space !== delimiter && text.includes(space));
  const parser = new Papa.Parser({ delimiter, newline: "\n", fastMode: false });
  const { data, errors, meta } = parser.parse(text, 0, true) as Papa.ParseResult<string[]>;
  const rows: Row[] = [];
  for (const record of data.slice(0, errors.at(0)?.row)) {
    const trimmed = hasSpaces || hasQuotes ? record.map((cell) => cell.trim()) : record;
    const cells = delimiter === " " ? trimmed.filter((cell) => cell !== "") : trimmed;
    rows.push({ cells, line: line++ });
    if (hasQuotes) for (const cell of record) line += cell.match(/\n/g)?.length ?? 0;
  }
  const isStuck = errors.length > 0;
  return { rows, line, rest: isStuck ? text : text.slice(meta.cursor), isStuck };
}

/**
 * Keeps the quotes of a cell such as `"5" of 6`, and of pandas' missing value, a lone `""`. A quote
 * opens a cell only as its first character, so a space goes before it, to be trimmed later.
 */
function keepLiteralQuotes(text: string, delimiter: string): string {
  const goesOn = `"[^"\\n]*"(?! *(?:[${delimiter}]|$))[^"]`;
  return text.replace(new RegExp(`^(?=""$)|(?<=^|[${delimiter}])(?=${goesOn})`, "gm"), "\u00a0");
}

/** Cells up to the last that is not empty. */
export function widthOf(cells: readonly string[]): number {
  let width = cells.length;
  while (width > 0 && cells[width - 1] === "") width--;
  return width;
}

export function cellsOfColumn(rows: readonly Row[], column: number): string[] {
  return rows.map(({ cells }) => cells[column] ?? "");
}

export function isComment({ cells }: Row): boolean {
  return cells[0]?.[0] === "#" && /^#(\s|$)/.test(cells[0]);
}
