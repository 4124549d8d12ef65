/** Writing whole numbers as text. Rows and columns count from 0 here, and from 1 in a file. */
import type { OpenFile } from "../files.ts";

const bufferBytes = 2 ** 18;
const longestLine = 32;
const lineFeed = 0x0a;
const space = 0x20;
const zero = 0x30;

export function matrixMarketHeader(rows: number, columns: number, entries: number): string {
  return `%%MatrixMarket matrix coordinate pattern general\n${rows} ${columns} ${entries}\n`;
}

export function coordinateBytes(row: number, column: number): number {
  return digitsOf(row + 1) + digitsOf(column + 1) + 2;
}

/** Appends to a file. It writes digits straight into bytes, which is many times quicker than joining strings. */
export class NumberWriter {
  readonly #bytes = Buffer.allocUnsafe(bufferBytes);
  #length = 0;

  constructor(private readonly file: OpenFile) {}

  addCoordinates(row: number, column: number): void {
    this.#makeRoom();
    this.#addNumber(row + 1, space);
    this.#addNumber(column + 1, lineFeed);
  }

  addLine(count: number, numberAt: (position: number) => number): void {
    for (let i = 0; i < count; i++) {
      this.#makeRoom();
      this.#addNumber(numberAt(i), i + 1 < count ? space : lineFeed);
    }
    this.#makeRoom();
    if (count === 0) this.#bytes[this.#length++] = lineFeed;
  }

  flush(): void {
    this.file.append(this.#bytes.subarray(0, this.#length));
    this.#length = 0;
  }

  #makeRoom(): void {
    if (this.#length > bufferBytes - longestLine) this.flush();
  }

  #addNumber(value: number, separator: number): void {
    const bytes = this.#bytes;
    let position = this.#length + digitsOf(value);
    bytes[position] = separator;
    this.#length = position + 1;
    let rest = value >>> 0;
    do {
      const tens = (rest / 10) >>> 0;
      bytes[--position] = zero + rest - 10 * tens;
      rest = tens;
    } while (rest > 0);
  }
}

function digitsOf(value: number): number {
  let digits = 1;
  for (let power = 10; power <= value; power *= 10) digits++;
  return digits;
}
