/** The rows of a dense bit matrix, as bits. Lists would take up to 16 times the memory. */
import { roundUp } from "../array/arithmetic.ts";
import { paddedWords } from "./dense/echelon.ts";
import { listOnes } from "./dense/host-rows.ts";
import { grown, ListsBuilder, RepeatCanceller, type IndexLists } from "./index-lists.ts";

export class BitRows {
  /** The 64-bit words from one row to the next. */
  readonly words: number;
  #entries?: number;

  /** `halves` has a multiple of 64 rows. All its bits outside the matrix are zero. */
  constructor(
    readonly halves: Uint32Array,
    readonly count: number,
    readonly width: number,
  ) {
    this.words = paddedWords(width);
  }

  get entries(): number {
    return (this.#entries ??= onesIn(this.halves));
  }

  /** Visits the rows from `from` up to `to` as `IndexLists` does. A visit must not keep its array. */
  forEach(visit: Parameters<IndexLists["forEach"]>[0], from = 0, to = this.count): void {
    const { halves } = this;
    const [stride, indices] = [2 * this.words, new Uint32Array(this.width)];
    for (let row = from; row < to; row++) {
      visit(row, indices, 0, listOnes(halves, row * stride, stride, indices));
    }
  }

  toLists(): IndexLists {
    return listsOf(this).finish(this.width);
  }
}

function listsOf(rows: BitRows): ListsBuilder {
  const lists = new ListsBuilder(rows.entries);
  rows.forEach((_, indices, start, end) => {
    lists.addRange(indices, start, end);
    lists.endList();
  });
  return lists;
}

function onesIn(halves: Uint32Array): number {
  let ones = 0;
  for (let i = 0; i < halves.length; i++) {
    const pairs = halves[i] - ((halves[i] >>> 1) & 0x55555555);
    const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
    ones += Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return ones;
}

/**
 * Rows turn into bits once this share of their bits are ones, and back into lists below a lower one.
 * The gap keeps the changes few. Both forms take the same memory at a share of 1/32.
 */
const denseShare = 1 / 8;
const sparseShare = 1 / 64;

/** Collects rows as lists or as bits, whichever suits those so far. A position given twice cancels. */
export class RowsBuilder {
  count = 0;
  #entries = 0;
  #rows: ListsBuilder | Uint32Array = new ListsBuilder();
  readonly #stride: number;
  readonly #repeats: RepeatCanceller;

  constructor(private readonly width: number) {
    this.#stride = 2 * paddedWords(width);
    this.#repeats = new RepeatCanceller(width);
  }

  add(positions: ArrayLike<number>): void {
    const share = (this.#entries += positions.length) / (32 * this.#stride * this.#paddedCount(1));
    if (this.#rows instanceof ListsBuilder) {
      if (share >= denseShare) this.#rows = this.#pack(this.#rows.finish(this.width));
    } else if (share < sparseShare) this.#rows = listsOf(this.#bitRows(this.#rows));

    if (this.#rows instanceof ListsBuilder) {
      this.#rows.addRange(positions, 0, positions.length);
      this.#rows.endList(this.#repeats);
    } else {
      const first = this.count * this.#stride;
      if (first === this.#rows.length) this.#rows = grown(this.#rows, 2 * first);
      flip(this.#rows, first, positions, 0, positions.length);
    }
    this.count++;
  }

  finish(): IndexLists | BitRows {
    const rows = this.#rows;
    return rows instanceof ListsBuilder ? rows.finish(this.width) : this.#bitRows(rows);
  }

  #paddedCount(more: number): number {
    return roundUp(this.count + more, 64);
  }

  #bitRows(halves: Uint32Array): BitRows {
    const used = halves.subarray(0, this.#paddedCount(0) * this.#stride);
    return new BitRows(used, this.count, this.width);
  }

  #pack(lists: IndexLists): Uint32Array {
    const halves = new Uint32Array(this.#paddedCount(1) * this.#stride);
    lists.forEach((row, indices, start, end) =>
      flip(halves, row * this.#stride, indices, start, end),
    );
    return halves;
  }
}

function flip(
  halves: Uint32Array,
  first: number,
  positions: ArrayLike<number>,
  start: number,
  end: number,
): void {
  for (let i = start; i < end; i++) halves[first + (positions[i] >>> 5)] ^= 1 << positions[i];
}
