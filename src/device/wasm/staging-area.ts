import { roundUp } from "../../array/arithmetic.ts";
import type { Heap, Range } from "./heap.ts";

const constantBytes = 2 ** 22;
const workBytes = 2 ** 24;

/** A few programs that take turns must not drive one another out. */
export const maxConstantBytes = constantBytes / 4;

/** The room that an array takes in the staging area. */
export function aligned(byteLength: number): number {
  return roundUp(byteLength, 64);
}

/** Memory that synchronous runs use without borrowing it, since no two of them overlap. */
export class StagingArea {
  /** Holds nothing from one run to the next. */
  readonly work: Range;
  /** Scripts and tables stay until their memory is full. Then all are dropped, and this grows. */
  generation = 0;
  readonly #constants: Range;
  #next: number;

  constructor(heap: Heap) {
    this.work = heap.allocate(workBytes);
    this.#constants = heap.allocate(constantBytes);
    this.#next = this.#constants.start;
  }

  /** The address of room for constants, which lasts as long as the generation. */
  reserve(byteLength: number): number {
    if (this.#next + byteLength > this.#constants.end) {
      this.#next = this.#constants.start;
      this.generation++;
    }
    this.#next += byteLength;
    return this.#next - byteLength;
  }
}
