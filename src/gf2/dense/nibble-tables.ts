/**
 * The method of the four Russians. Every four rows of a matrix become a table of their 16 sums, so
 * that the sum of the rows that a word picks from 64 takes 16 lookups.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { index, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Lanes, U64 } from "../../kernel/index.ts";
import { vectorWords } from "../machine.ts";

export const nibblesPerWord = 16;

/** Deals the items below `count` out to the threads of the group. */
export function shareOut(
  k: Builder,
  count: Expr<Index> | number,
  body: (item: Expr<Index>) => void,
): void {
  k.loop(k.thread.to(index), count, body, { step: k.groupSize });
}

/** The sum of every subset of `rows`; bit i of the position says whether row i is in it. */
function subsetSums(zero: Lanes<U64>, rows: Lanes<U64>[]): Lanes<U64>[] {
  return rows.reduce((sums, row) => [...sums, ...sums.map((sum) => sum.xor(row))], [zero]);
}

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
    this.lanes = Math.min(words, vectorWords(k.target));
    this.vectors = tabulate(words / this.lanes, (vector) => vector * this.lanes);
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
}
