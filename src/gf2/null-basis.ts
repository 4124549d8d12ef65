import { ceilDiv } from "../array/arithmetic.ts";
import { checkInteger } from "../array/checks.ts";
import { BitMatrix } from "./bit-matrix.ts";
import { listOnes } from "./dense/host-rows.ts";
import { zeroVectors, type KernelVectors } from "./kernel-vectors.ts";
import { ListsBuilder, type IndexLists } from "./index-lists.ts";
import type { SharedMatrix } from "./ranks/shared-matrix.ts";

/** Independent vectors of a kernel, each of which has been verified against the matrix. */
export class NullBasis {
  readonly #halves: Uint32Array;
  #support?: Uint32Array;

  /** @internal `halves` holds at least ⌈count / 64⌉ words for each index. */
  constructor(
    readonly count: number,
    /** The entries in each vector. */
    readonly length: number,
    /** Whether there are fewer vectors than were asked for, because they span the whole kernel. */
    readonly exhausted: boolean,
    halves: Uint32Array,
  ) {
    this.#halves = halves;
  }

  /** The indices where vector `k` is 1, in rising order. */
  vector(k: number): number[] {
    checkInteger(k, "k", 0, this.count - 1);
    const [halves, stride] = [this.#halves, this.#halves.length / this.length];
    const support = (this.#support ??= supportOf(halves, stride));
    const half = k >>> 5;
    let count = 0;
    for (let i = 0; i < support.length; i++)
      count += (halves[support[i] * stride + half] >>> k) & 1;
    // The bits are coin tosses, so every index is stored, and the next replaces those not wanted.
    const indices = new Array<number>(count);
    for (let i = 0, end = 0; end < count; i++) {
      indices[end] = support[i];
      end += (halves[support[i] * stride + half] >>> k) & 1;
    }
    return indices;
  }

  /** The matrix with a row for each vector. For a code's parity checks, it is a generator matrix. */
  toMatrix(): BitMatrix {
    const columns = new ListsBuilder();
    this.forEachEntry((index, k) => {
      while (columns.count < index) columns.endList();
      columns.add(k);
    });
    while (columns.count < this.length) columns.endList();
    return new BitMatrix(columns.finish(this.count), "columns");
  }

  /** @internal Visits every 1, index by index. */
  forEachEntry(visit: (index: number, k: number) => void): void {
    const [halves, stride] = [this.#halves, this.#halves.length / this.length];
    const vectors = new Uint32Array(this.count);
    for (let index = 0; index < this.length; index++) {
      const count = listOnes(halves, index * stride, stride, vectors);
      for (let i = 0; i < count; i++) visit(index, vectors[i]);
    }
  }

  /** One word for each index, whose bit j says whether vector 64·`word` + j is 1 there. */
  words(word = 0): BigUint64Array {
    checkInteger(word, "word");
    const stride = this.#halves.length / this.length;
    const halves = new Uint32Array(2 * this.length);
    for (let half = 0; half < halves.length && 2 * word < stride; half++) {
      halves[half] = this.#halves[(half >>> 1) * stride + 2 * word + (half & 1)];
    }
    return new BigUint64Array(halves.buffer);
  }

  *[Symbol.iterator](): Iterator<number[]> {
    for (let k = 0; k < this.count; k++) yield this.vector(k);
  }
}

/** The indices where any vector is 1. In a very wide matrix they are few. */
function supportOf(halves: Uint32Array, stride: number): Uint32Array {
  const support = new Uint32Array(halves.length / stride);
  let count = 0;
  for (let index = 0; index < support.length; index++) {
    let bits = 0;
    for (let half = 0; half < stride; half++) bits |= halves[index * stride + half];
    if (bits !== 0) support[count++] = index;
  }
  return support.slice(0, count);
}

/** Puts the vectors back among all of `columns`. Each empty one is a further vector, if needed. */
export function basisAmong(
  columns: IndexLists,
  system: SharedMatrix,
  found: KernelVectors,
  wanted: number,
): NullBasis {
  const empty = system.ranks.prefixSum(columns.count - columns.nonEmpty().count);
  const count = Math.min(wanted, found.count + empty.total);
  const [kept, stride] = [Math.min(count, found.count), 2 * ceilDiv(count, 64)];
  const halves = zeroVectors(columns.count, stride / 2);
  let [row, trivial] = [system.firstColumn, kept + empty.before];
  const endRow = row + system.columns.count;
  columns.forEach((column, _, start, end) => {
    if (start === end) {
      if (trivial < count) halves[column * stride + (trivial >>> 5)] = 1 << trivial++;
    } else if (row < endRow) {
      for (let half = 0; 32 * half < kept; half++) {
        const mask = kept - 32 * half >= 32 ? -1 : ~(-1 << kept);
        halves[column * stride + half] = found.vectors[2 * found.words * row + half] & mask;
      }
      row++;
    }
  });
  return new NullBasis(count, columns.count, count < wanted, halves);
}
