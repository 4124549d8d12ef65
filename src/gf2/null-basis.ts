import { checkInteger } from "../array/checks.ts";

/** Independent vectors of a kernel, each of which has been verified against the matrix. */
export class NullBasis {
  readonly #halves: Uint32Array;
  #support?: Uint32Array;

  /** @internal `halves` holds ⌈count / 64⌉ words for each index. */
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
    const stride = this.#halves.length / this.length;
    const indices: number[] = [];
    for (const index of (this.#support ??= supportOf(this.#halves, stride))) {
      if (((this.#halves[index * stride + (k >>> 5)] >>> k) & 1) === 1) indices.push(index);
    }
    return indices;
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
  for (let half = 0; half < halves.length; half++) {
    if (halves[half] === 0) continue;
    const index = Math.floor(half / stride);
    if (count === 0 || support[count - 1] !== index) support[count++] = index;
  }
  return support.slice(0, count);
}
