import { ceilDiv, roundUp } from "../../array/arithmetic.ts";
import { OutOfMemoryError } from "../../array/errors.ts";
import { shortage, type Allocation, type DeviceMemory } from "../memory.ts";
import { lowestAddress } from "./addresses.ts";

const pageBytes = 2 ** 16;
/** A page short of 4 GiB, so that the end of every block is a 32-bit address too. */
const maxPages = 2 ** 16 - 1;
/** Some engines set aside a shared memory's whole maximum at once. iOS then refuses the larger ones. */
const maxima = [maxPages, 2 ** 15, 2 ** 14, 2 ** 13, 2 ** 12];
const initialPages = lowestAddress / pageBytes;
const alignment = 64;

export interface Range {
  start: number;
  end: number;
}

export interface HeapAllocation extends Allocation {
  readonly address: number;
}

export function addressOf({ allocation, byteOffset }: DeviceMemory): number {
  return (allocation as HeapAllocation).address + byteOffset;
}

/** The one WebAssembly memory, and who holds which part. It grows on demand and never shrinks. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  /** How a module imports the memory. */
  readonly memoryImport: string;
  /** The whole memory, replaced when it grows. */
  bytes: Uint8Array;
  words: Int32Array;
  /** In order of address; no two touch. */
  readonly #gaps: Range[];
  readonly #maximum: number;

  constructor(
    shared: boolean,
    private readonly hostFreeBytes: () => number,
  ) {
    [this.memory, this.#maximum] = largestMemory(shared, maxima);
    this.#gaps = [{ start: lowestAddress, end: this.#maximum * pageBytes }];
    // An import also accepts a memory whose maximum is lower.
    const type = `${initialPages} ${maxPages}${shared ? " shared" : ""}`;
    this.memoryImport = `(import "device" "memory" (memory ${type}))`;
    this.bytes = new Uint8Array(this.memory.buffer);
    this.words = new Int32Array(this.memory.buffer);
  }

  freeBytes(): number {
    const limit = this.bytes.length + this.hostFreeBytes();
    return this.#gaps.reduce(
      (sum, { start, end }) => sum + Math.max(0, Math.min(end, limit) - start),
      0,
    );
  }

  /** Takes the lowest gap that fits, which keeps the memory small and its free top in one piece. */
  allocate(byteLength: number): Range {
    const size = roundUp(Math.max(byteLength, 1), alignment);
    const position = this.#gaps.findIndex(({ start, end }) => end - start >= size);
    if (position < 0) throw this.#full(size);
    const gap = this.#gaps[position];
    const block = { start: gap.start, end: gap.start + size };
    if (block.end > this.bytes.length) this.#growTo(block.end);
    gap.start = block.end;
    if (gap.start === gap.end) this.#gaps.splice(position, 1);
    return block;
  }

  free({ start, end }: Range): void {
    const gaps = this.#gaps;
    const position = gaps.findLastIndex((gap) => gap.start < start) + 1;
    if (gaps[position]?.start === end) end = gaps.splice(position, 1)[0].end;
    if (gaps[position - 1]?.end === start) gaps[position - 1].end = end;
    else gaps.splice(position, 0, { start, end });
  }

  #growTo(end: number): void {
    const { length } = this.bytes;
    // Growing stops every thread, so it is done in large steps. Untouched pages cost nothing.
    const pages = Math.min(this.#maximum, ceilDiv(Math.max(end, 1.25 * length), pageBytes));
    // The system grants address space that it cannot back, and kills the process that touches it.
    const free = this.hostFreeBytes();
    if (end - length > free) throw shortage("wasm", "memory", end - length, free);
    try {
      this.memory.grow(pages - length / pageBytes);
    } catch (cause) {
      const need = `the wasm device needs ${mebibytes(end - length)} MiB more`;
      const refusal = `the engine will not grow its memory past ${mebibytes(length)} MiB`;
      throw new OutOfMemoryError(`${need}, but ${refusal}`, { cause });
    }
    this.bytes = new Uint8Array(this.memory.buffer);
    this.words = new Int32Array(this.memory.buffer);
  }

  #full(size: number): OutOfMemoryError {
    const largest = this.#gaps.reduce((most, { start, end }) => Math.max(most, end - start), 0);
    const end =
      this.#maximum === maxPages ? "4 GiB" : `${mebibytes(this.#maximum * pageBytes)} MiB here`;
    return new OutOfMemoryError(
      `the wasm device needs ${mebibytes(size)} MiB more, but WebAssembly's memory ends at ${end} ` +
        `and its largest free block is ${mebibytes(largest)} MiB; the native device has no such limit`,
    );
  }
}

function largestMemory(
  shared: boolean,
  [maximum, ...lower]: number[],
): [memory: WebAssembly.Memory, maximum: number] {
  try {
    return [new WebAssembly.Memory({ initial: initialPages, maximum, shared }), maximum];
  } catch (error) {
    if (lower.length === 0) throw error;
    return largestMemory(shared, lower);
  }
}

function mebibytes(bytes: number): number {
  return Math.round(bytes / 2 ** 20);
}
