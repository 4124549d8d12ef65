/**
 * The method of the four Russians. Every four rows of a matrix become a table of their 16 sums, so
 * that the sum of the rows that a word picks from 64 takes 16 lookups.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { bool, index, u64 } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Index, Lanes, U64 } from "../../kernel/index.ts";
import { rowVectors } from "../machine.ts";

export const nibblesPerWord = 16;
const lowNibbles = 0x0f0f0f0f0f0f0f0fn;

/** Deals the items below `count` out to the threads of the group. */
export function shareOut(
  k: Builder,
  count: Expr<Index> | number,
  body: (item: Expr<Index>) => void,
): void {
  k.loop(k.thread.to(index), count, body, { step: k.groupSize });
}

/** Whether any of 64 rows of `words` is not zero. */
export function hasAnyBit(
  k: Builder,
  words: number,
  rowAt: (row: Expr<Index>) => Buffer<U64>,
): Expr<Bool> {
  const { lanes, vectors } = rowVectors(k.target, words);
  const isFound = k.variable(bool, 0);
  k.loop(0, 64, (row) => {
    const bits = vectors.map((word) => rowAt(row).load(word, lanes)).reduce((a, b) => a.or(b));
    k.when(bits.ne(0).any(), () => {
      isFound.set(1);
      k.break();
    });
  });
  return isFound.get();
}

/** The sum of every subset of `rows`; bit i of the position says whether row i is in it. */
function subsetSums(zero: Lanes<U64>, rows: Lanes<U64>[]): Lanes<U64>[] {
  return rows.reduce((sums, row) => [...sums, ...sums.map((sum) => sum.xor(row))], [zero]);
}

/** The local memory that the tables of 64 rows take, for each word of a row. */
export const tableBytes = nibblesPerWord * 16 * 8;

/** Tables in local memory, for 64 · `depth` rows of `words` each. */
export class NibbleTables {
  readonly lanes: number;
  /** Where each vector of a row starts. */
  readonly vectors: number[];
  readonly #tables: Buffer<U64>;

  constructor(
    private readonly k: Builder,
    private readonly words: number,
    depth = 1,
  ) {
    ({ lanes: this.lanes, vectors: this.vectors } = rowVectors(k.target, words));
    this.#tables = k.local(u64, depth * nibblesPerWord * 16 * words, "tables");
  }

  /** Fills table `table`, from rows 4 · `table` on. */
  build(table: Expr<Index>, rowAt: (row: Expr<Index>) => Buffer<U64>): void {
    const { words, lanes } = this;
    const rows = tabulate(4, (row) => rowAt(table.mul(4).add(row)));
    const entries = this.#tables.at(table.mul(16 * words));
    for (const word of this.vectors) {
      const loaded = rows.map((row) => row.load(word, lanes));
      const sums = subsetSums(this.k.constant(u64, 0, lanes), loaded);
      sums.forEach((sum, entry) => entries.store(entry * words + word, sum));
    }
  }

  /** Adds to `target` the rows that `bits` picks, of the 64 that belong to word `word`. */
  addTo(target: Buffer<U64>, bits: Expr<U64>, word: Expr<Index> = this.k.constant(index, 0)): void {
    const { words, lanes, vectors } = this;
    const tables = this.#tables.at(word.mul(nibblesPerWord * 16 * words));
    let totals = vectors.map((first) => target.load(first, lanes));
    for (let nibble = 0; nibble < nibblesPerWord; nibble++) {
      const choice = bits.shr(4 * nibble).and(15);
      const entry = tables.at(choice.to(index).mul(words));
      const first = nibble * 16 * words;
      totals = totals.map((total, i) => total.xor(entry.load(first + vectors[i], lanes)));
    }
    totals.forEach((total, i) => target.store(vectors[i], total));
  }

  /**
   * The same, in two thirds of the instructions, for one thread and an even `count` of distinct rows.
   * A first loop masks and scales the even and the odd nibbles of each row, so that every byte is an
   * entry's offset. The two halves are a loop too, or C compilers would spill the offsets.
   */
  addToEach(
    { count, most }: { count: Expr<Index>; most: number },
    targetOf: (row: Expr<Index>) => Buffer<U64>,
    bitsOf: (row: Expr<Index>) => Expr<U64>,
  ): void {
    const { k, words, lanes, vectors } = this;
    const tableWords = 16 * words;
    const offsets = k.local(u64, 2 * most, "offsets");
    k.loop(0, count, (row) => {
      const bits = bitsOf(row);
      [bits, bits.shr(4)].forEach((nibbles, half) => {
        offsets.store(row.mul(2).add(half), nibbles.and(lowNibbles).mul(words));
      });
    });
    const addToPair = (first: Expr<Index>): void => {
      const rows = tabulate(2, (row) => targetOf(first.add(row)));
      const totals = rows.map((row) => vectors.map((word) => k.variable(row.load(word, lanes))));
      k.loop(0, 2, (half) => {
        const tables = this.#tables.at(half.mul(tableWords));
        totals.forEach((parts, row) => {
          const bytes = offsets.at(first.mul(2).add(half)).load(2 * row);
          for (let byte = 0; byte < 8; byte++) {
            const offset = bytes.shr(8 * byte).and(255);
            const entry = tables.at(offset.to(index)).at(2 * byte * tableWords);
            parts.forEach((total, i) => total.set(total.get().xor(entry.load(vectors[i], lanes))));
          }
        });
      });
      totals.forEach((parts, row) => {
        parts.forEach((total, i) => rows[row].store(vectors[i], total.get()));
      });
    };
    k.loop(0, count, addToPair, { step: 2 });
  }
}
