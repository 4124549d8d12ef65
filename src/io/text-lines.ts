import { FormatError } from "../array/errors.ts";
import { grown } from "../gf2/index-lists.ts";
import { readPiece, type OpenFile } from "./files.ts";
import { dimensionLimitOf } from "./dimension-limit.ts";

const chunkBytes = 2 ** 20;
const maxLineLength = 2 ** 26;

const tab = 0x09;
const lineFeed = 0x0a;
const carriageReturn = 0x0d;
const space = 0x20;
const zero = 0x30;
const nine = 0x39;
/** More digits might not fit in 31 bits. */
const mostDigits = 9;

/**
 * A cursor on the lines of a text file. Nearly all of them hold only small whole numbers, which it
 * takes straight from the bytes. Only the others are decoded.
 */
export class TextLine {
  number = 0;
  /** Whether the line has only such numbers. They are then at the start of `numbers`. */
  isPlain = true;
  numbers = new Uint32Array(16);
  fieldCount = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  /** Where the whole lines in `#bytes` end. */
  #limit = 0;
  #fields: string[] = [];

  constructor(private readonly file: OpenFile) {}

  get text(): string {
    return this.#bytes.toString("utf8", this.#start, this.#end).trim();
  }

  field(position: number): string {
    return (this.isPlain ? this.text.split(/\s+/) : this.#fields)[position];
  }

  startsWith(mark: string): boolean {
    return !this.isPlain && this.#fields[0].startsWith(mark);
  }

  /** Visits the lines that are not blank. The last one ends at `end`, with its line break. */
  scan(bytes: Buffer, end: number, visit: (line: TextLine) => void): void {
    [this.#bytes, this.#limit] = [bytes, end];
    for (let start = 0; start < end; start = this.#end) {
      this.#read(bytes, start);
      if (!this.isPlain) {
        this.#fields = this.text.split(/\s+/).filter((field) => field !== "");
        this.fieldCount = this.#fields.length;
      }
      if (this.fieldCount > 0) visit(this);
    }
  }

  /**
   * Moves past up to `most` lines that have just `fields` numbers, one space apart, of which the
   * first two count from 1 to their limits. Puts the numbers in `table`, and counts the lines.
   */
  takeCoordinates(
    table: Int32Array,
    most: number,
    { fields, first, second }: { fields: number; first: number; second: number },
  ): number {
    const bytes = this.#bytes;
    const limit = this.#limit;
    let end = this.#end | 0;
    let lines = 0;
    for (let count = 0; lines < most && end < limit; lines++) {
      const row = count;
      let position = end;
      let byte;
      do {
        const start = position;
        let value = 0;
        for (byte = bytes[position++]; byte >= zero && byte <= nine; byte = bytes[position++]) {
          value = (Math.imul(value, 10) + byte - zero) | 0;
        }
        if (position === start + 1 || position > start + 1 + mostDigits) byte = 0;
        table[count++] = value;
      } while (byte === space && count < row + fields);
      if (byte === carriageReturn) byte = bytes[position++];
      if (byte !== lineFeed || count < row + fields) break;
      if (table[row] < 1 || table[row] > first || table[row + 1] < 1 || table[row + 1] > second)
        break;
      end = position;
    }
    this.#end = end;
    this.number += lines;
    return lines;
  }

  #read(bytes: Buffer, start: number): void {
    let position = start;
    let count = 0;
    let isPlain = true;
    for (let byte = space; byte !== lineFeed;) {
      byte = bytes[position++];
      if (byte >= zero && byte <= nine) {
        const first = position;
        let value = 0;
        do {
          value = (Math.imul(value, 10) + byte - zero) | 0;
          byte = bytes[position++];
        } while (byte >= zero && byte <= nine);
        if (position - first > mostDigits) isPlain = false;
        if (count === this.numbers.length) this.numbers = grown(this.numbers, 2 * count);
        this.numbers[count++] = value;
      }
      if (byte === space || byte === lineFeed || byte === tab) continue;
      if (byte !== carriageReturn) isPlain = false;
      else if (bytes[position] !== lineFeed) break;
    }
    this.number++;
    this.#start = start;
    this.#end = position;
    this.isPlain = isPlain;
    this.fieldCount = count;
  }

  error(problem: string): FormatError {
    return new FormatError(`${this.file.path}, line ${this.number}: ${problem}`);
  }

  expectFields(count: number, meaning: string): void {
    if (this.fieldCount !== count) throw this.isNot(meaning);
  }

  isNot(meaning: string): FormatError {
    return this.error(`${JSON.stringify(this.text.slice(0, 60))} is not ${meaning}`);
  }

  /** The first fields, as the size of a matrix. */
  dimensions(...nouns: ("rows" | "columns")[]): number[] {
    const { most, text } = dimensionLimitOf(this.file);
    return nouns.map((noun, field) => this.integer(field, `the number of ${noun}`, 0, most, text));
  }

  /** A field that is a whole number in a range. */
  integer(field: number, name: string, least: number, most: number, mostText?: string): number {
    const value = this.isPlain ? this.numbers[field] : wholeNumber(this.#fields[field]);
    if (value >= least && value <= most) return value;
    throw this.unexpected(field, name, `a whole number from ${least} to ${mostText ?? most}`);
  }

  unexpected(field: number, name: string, expected: string): FormatError {
    const given = JSON.stringify(this.field(field).slice(0, 30));
    return this.error(`${name} is ${given}; expected ${expected}`);
  }
}

function wholeNumber(text: string): number {
  return /^\+?\d+$/.test(text) ? Number(text) : NaN;
}

/** Streams a file of UTF-8, with any line ending. */
export async function forEachLine(file: OpenFile, visit: (line: TextLine) => void): Promise<void> {
  const line = new TextLine(file);
  // One more byte ends the last line.
  let bytes = Buffer.allocUnsafe(Math.min(chunkBytes, file.byteLength) + 1);
  for (let position = 0; position < file.byteLength;) {
    const chunk = bytes.subarray(0, Math.min(bytes.length - 1, file.byteLength - position));
    await readPiece(file, position, chunk);
    const isLast = position + chunk.length === file.byteLength;
    const end = isLast ? chunk.length : endOfWholeLines(chunk);
    bytes[chunk.length] = lineFeed;
    line.scan(bytes, end, visit);
    position += end;
    if (end > 0) continue;
    if (chunk.length >= maxLineLength) {
      const fault = `is longer than ${maxLineLength} characters`;
      throw new FormatError(`${file.path}: line ${line.number + 1} ${fault}`);
    }
    bytes = Buffer.allocUnsafe(2 * chunk.length + 1);
  }
}

/** A carriage return at the very end waits to see whether a line feed follows. */
function endOfWholeLines(chunk: Buffer): number {
  const feed = chunk.lastIndexOf(lineFeed);
  return 1 + (feed >= 0 ? feed : chunk.lastIndexOf(carriageReturn, -2));
}
