import { FormatError } from "../../array/errors.ts";
import type { OpenFile } from "../files.ts";
import type { DimensionLimit } from "./dimension-limit.ts";

const chunkBytes = 2 ** 20;
const maxLineLength = 2 ** 26;

/** A line of a text file that is not blank. */
export class TextLine {
  readonly fields: string[];

  constructor(
    private readonly path: string,
    readonly number: number,
    readonly text: string,
  ) {
    this.fields = text.split(/\s+/);
  }

  error(problem: string): FormatError {
    return new FormatError(`${this.path}, line ${this.number}: ${problem}`);
  }

  expectFields(count: number, meaning: string): void {
    if (this.fields.length === count) return;
    throw this.error(`${JSON.stringify(this.text.slice(0, 60))} is not ${meaning}`);
  }

  /** The first two fields, as the size of a matrix. */
  dimensions(limit: DimensionLimit): { rows: number; columns: number } {
    const [rows, columns] = ["rows", "columns"].map((noun, field) =>
      this.integer(field, `the number of ${noun}`, 0, limit.most, limit.text),
    );
    return { rows, columns };
  }

  /** A field that is a whole number in a range. */
  integer(field: number, name: string, least: number, most: number, mostText?: string): number {
    const text = this.fields[field];
    const value = /^\+?\d+$/.test(text) ? Number(text) : NaN;
    if (value >= least && value <= most) return value;
    const expected = `expected a whole number from ${least} to ${mostText ?? most}`;
    throw this.error(`${name} is ${JSON.stringify(text.slice(0, 30))}; ${expected}`);
  }
}

/** Streams a file of UTF-8, with any line ending. */
export async function forEachLine(file: OpenFile, visit: (line: TextLine) => void): Promise<void> {
  const decoder = new TextDecoder();
  const chunk = new Uint8Array(chunkBytes);
  let [rest, number] = ["", 0];
  for (let position = 0; position < file.byteLength; position += chunkBytes) {
    const bytes = chunk.subarray(0, file.byteLength - position);
    await file.readAsync(position, bytes);
    const stream = position + chunkBytes < file.byteLength;
    // A carriage return at the end of a chunk waits to see whether a line feed follows.
    const lines = (rest + decoder.decode(bytes, { stream })).split(/\r\n|\n|\r(?!$)/);
    rest = stream ? lines.pop()! : "";
    for (const line of lines) {
      number++;
      const text = line.trim();
      if (text !== "") visit(new TextLine(file.path, number, text));
    }
    if (rest.length > maxLineLength) {
      throw new FormatError(
        `${file.path}: line ${number + 1} is longer than ${maxLineLength} characters`,
      );
    }
  }
}
