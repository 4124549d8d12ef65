import { clamp } from "../../array/arithmetic.ts";
import { offsetBy, temporary, type Reference } from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import { buffer, index, type ScalarType } from "../../kernel/index.ts";
import type { BufferParameter, Index } from "../../kernel/index.ts";

/**
 * A view of `count` dense bit matrices of one shape: a block of vectors, a batch, or the terms of a
 * matrix polynomial. Rows are runs of 64-bit words, and column j is bit j mod 64 of word ⌊j/64⌋.
 * Word w of row r of term t lies `offset + t·pitch + r·stride + w` words into `place`.
 */
export class Block {
  constructor(
    readonly place: Place,
    readonly rows: number,
    readonly words: number,
    readonly count = 1,
    readonly stride = words,
    readonly pitch = rows * stride,
    readonly offset = 0,
  ) {}

  /** Undefined bits that last for one list of launches. */
  static temporary(rows: number, words: number, count = 1): Block {
    return new Block(temporary(8 * rows * words * count), rows, words, count);
  }

  get start(): Reference {
    return offsetBy(this.place, 8 * this.offset);
  }

  /** Words in the view. */
  get size(): number {
    return this.count * this.rows * this.words;
  }

  /**
   * The arguments for `blockParameters(name)`, whose elements are `perWord` to a word. Spread them
   * last in a launch that is made often: V8 is slow to extend an object that starts with a spread.
   */
  as<N extends string>(name: N, perWord = 1): Named<N, Reference, number> {
    const [stride, pitch] = [perWord * this.stride, perWord * this.pitch];
    return { [name]: this.start, [`${name}Stride`]: stride, [`${name}Pitch`]: pitch } as never;
  }

  rowRange(first: number, rows = this.rows - first): Block {
    return this.with({ rows, offset: this.offset + first * this.stride });
  }

  wordRange(first: number, words = this.words - first): Block {
    return this.with({ words, offset: this.offset + first });
  }

  /** Up to `count` terms from `first` on; fewer or none where the view ends. */
  terms(first: number, count = Infinity): Block {
    const offset = this.offset + first * this.pitch;
    return this.with({ count: clamp(this.count - first, 0, count), offset });
  }

  reversed(): Block {
    return this.with({ pitch: -this.pitch, offset: this.offset + (this.count - 1) * this.pitch });
  }

  /** The first term, `count` times over. */
  repeated(count: number): Block {
    return this.with({ count, pitch: 0 });
  }

  /** The same memory, packed with shorter rows. */
  narrowed(words: number): Block {
    return this.with({ words, stride: words, pitch: this.rows * words });
  }

  /** One matrix with the rows of all terms, which must be packed. */
  stacked(): Block {
    return this.with({ rows: this.count * this.rows, count: 1 });
  }

  /** One matrix with a row for each term. The terms must be packed. */
  termsAsRows(): Block {
    const words = this.rows * this.words;
    return this.with({ rows: this.count, words, stride: this.pitch, count: 1, pitch: 0 });
  }

  with(changes: Partial<Omit<Block, "place" | "size" | "start">>): Block {
    const { rows = this.rows, words = this.words, count = this.count } = changes;
    const { stride = this.stride, pitch = this.pitch, offset = this.offset } = changes;
    return new Block(this.place, rows, words, count, stride, pitch, offset);
  }
}

/** A block as a kernel gets it: `name` is its start, beside `nameStride` and `namePitch`. */
type Named<N extends string, Start, Distance> = Record<N, Start> &
  Record<`${N}Stride` | `${N}Pitch`, Distance>;

export function blockParameters<N extends string, T extends ScalarType>(
  name: N,
  element: T,
): Named<N, BufferParameter<T>, Index> {
  return { [name]: buffer(element), [`${name}Stride`]: index, [`${name}Pitch`]: index } as never;
}

/** The most words, a power of two up to `limit`, to which every row of these blocks is aligned. */
export function commonAlignment(limit: number, ...blocks: Block[]): number {
  let alignment = limit;
  for (const { words, stride, pitch, offset } of blocks) {
    for (const each of [words, stride, pitch, offset])
      while (each % alignment !== 0) alignment /= 2;
  }
  return alignment;
}
