/** A 32-bit finalizer with full avalanche. It is not linear over GF(2), which matters here. */
export function mix(word: number): number {
  let x = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return x ^ (x >>> 16);
}

/** Hashes a whole number up to 2⁵³ into `state`. */
export function absorb(state: number, key: number): number {
  return mix(mix(state ^ key) ^ (key / 2 ** 32));
}

/**
 * Random words that are a function of their keys and position. Checkpoints store no random data and
 * rely on this function, so changing it needs a new checkpoint version.
 */
export class Random {
  readonly #key: number;
  readonly #mask: number;
  #position = 0;

  /** Keys are whole numbers up to 2⁵³. */
  constructor(...keys: number[]) {
    this.#key = keys.reduce(absorb, 0x243f6a88);
    this.#mask = keys.reduce(absorb, 0x13198a2e);
  }

  seek(position: number): this {
    this.#position = position;
    return this;
  }

  word(): number {
    const position = this.#position++;
    return mix(mix(position + this.#key) ^ this.#mask ^ (position / 2 ** 32)) >>> 0;
  }

  /** Uniform in (0, 1). */
  fraction(): number {
    return (this.word() + 0.5) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  words(count: number): Uint32Array {
    const words = new Uint32Array(count);
    for (let i = 0; i < count; i++) words[i] = this.word();
    return words;
  }
}
