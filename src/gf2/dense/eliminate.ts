/** Gaussian elimination by one workgroup. Its matrices are small, or have few rows. */
import { clamp } from "../../array/arithmetic.ts";
import { launch, temporary, type Launch, type Reference } from "../../device/index.ts";
import { buffer, defineKernel, family, i32, index, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, I32, Index, Staged, U64 } from "../../kernel/index.ts";
import { floorPowerOfTwo, groupSizeOf, vectorWords, type Machine } from "../machine.ts";
import { commonAlignment, type Block } from "./block.ts";

/** The pivot of a row that is a sum of earlier rows. */
export const noPivot = 2 ** 31 - 1;

const parameters = {
  ...{ matrix: buffer(u64), rows: index, words: index, searchedWords: index },
  ...{ pivots: buffer(i32), holders: buffer(i32), threadsAcross: index },
};

/** The steps of the elimination. Each is entered and left by all threads together. */
class Elimination {
  readonly #thread: Expr<Index>;
  /** Where a group's threads agree on a minimum or share a counter. */
  readonly #cell: Buffer<I32>;

  constructor(
    private readonly k: Builder,
    private readonly p: Staged<typeof parameters>,
    private readonly lanes: number,
  ) {
    this.#thread = k.thread.to(index);
    this.#cell = k.local(i32, 1, "cell");
  }

  row(row: Expr<Index>): Buffer<U64> {
    return this.p.matrix.at(row.mul(this.p.words));
  }

  clearHistories(): void {
    const { k, p } = this;
    this.#shareOut(k.constant(index, 0), p.rows, (row) => {
      k.loop(p.searchedWords, p.words, (word) => this.row(row).store(word, 0));
    });
  }

  /** The first searched word of `row` that is not zero, or `noPivot`. */
  leadingWord(row: Buffer<U64>): Expr<I32> {
    const { k, p } = this;
    const found = k.variable(i32, noPivot);
    this.#resetCell(noPivot);
    this.#shareOut(k.constant(index, 0), p.searchedWords, (word) => {
      k.when(row.load(word).ne(0), () => {
        found.set(word.to(i32));
        k.break();
      });
    });
    if (k.groupSize === 1) return found.get();
    this.#cell.atomic("min", 0, found.get());
    k.barrier();
    return this.#cell.load(0);
  }

  /** Lists the rows from `first` on that have a bit of `mask` in `word`, and counts them. */
  listHolders(first: Expr<Index>, word: Expr<Index>, mask: Expr<U64>): Expr<Index> {
    const { k, p } = this;
    const count = k.variable(index, 0);
    this.#resetCell(0);
    this.#shareOut(first, p.rows, (row) => {
      const holds = this.row(row).load(word).and(mask).ne(0);
      if (k.groupSize > 1) {
        k.when(holds, () => p.holders.store(this.#cell.atomic("add", 0, 1), row.to(i32)));
      } else {
        // The bit is a coin toss, so a branch on it would be mispredicted half of the time.
        p.holders.store(count.get(), row.to(i32));
        count.set(count.get().add(holds.select(k.constant(index, 1), 0)));
      }
    });
    k.barrier();
    return k.groupSize === 1 ? count.get() : this.#cell.load(0).to(index);
  }

  addToHolders(pivotRow: Buffer<U64>, firstWord: Expr<Index>, count: Expr<Index>): void {
    const { k, p, lanes } = this;
    const across = k.groupSize === 1 ? k.constant(index, 1) : p.threadsAcross;
    const ownWord = firstWord.and(-lanes).add(this.#thread.rem(across).mul(lanes));
    const addTo = (holder: Expr<Index>): void => {
      const row = this.row(p.holders.load(holder).to(index));
      const addVector = (word: Expr<Index>): void =>
        row.store(word, row.load(word, lanes).xor(pivotRow.load(word, lanes)));
      k.loop(ownWord, p.words, addVector, { step: across.mul(lanes) });
    };
    const step = k.constant(index, k.groupSize).div(across);
    k.loop(this.#thread.div(across), count, addTo, { step });
  }

  once(work: () => void): void {
    this.k.when(this.#thread.eq(0), work);
  }

  #resetCell(value: number): void {
    this.k.barrier();
    this.once(() => this.#cell.store(0, value));
    this.k.barrier();
  }

  #shareOut(start: Expr<Index>, end: Expr<Index>, body: (item: Expr<Index>) => void): void {
    this.k.loop(start.add(this.#thread), end, body, { step: this.k.groupSize });
  }
}

const eliminateKernel = family((lanes: number, groupSize: number) =>
  defineKernel({ name: "eliminate", parameters, groupSize }, (k, p) => {
    const steps = new Elimination(k, p, lanes);
    const one = k.constant(u64, 1);
    const rank = k.variable(index, 0);
    steps.clearHistories();
    k.loop(0, p.rows, (i) => {
      const row = steps.row(i);
      const pivot = steps.leadingWord(row);
      const isPivot = pivot.ne(noPivot);
      // A row with no pivot takes the same steps, with nothing to do, so that barriers stay plain.
      const word = isPivot.select(pivot, 0).to(index);
      const bits = row.load(word);
      steps.once(() => {
        p.pivots.store(i, pivot);
        k.when(isPivot.and(p.searchedWords.lt(p.words)), () => {
          const history = row.at(p.searchedWords).at(rank.get().shr(6));
          history.store(0, history.load(0).or(one.shl(rank.get().and(63))));
        });
      });
      rank.set(isPivot.select(rank.get().add(1), rank.get()));
      const first = isPivot.select(i.add(1), p.rows);
      steps.addToHolders(row, word, steps.listHolders(first, word, bits.and(bits.neg())));
    });
  }),
);

/**
 * Reduces each row of the packed `matrix` by the rows before it. `pivots` gets an i32 for each: the
 * word that holds its leading bit, or `noPivot`.
 *
 * Only `searchedWords` of a row are data. Any further words become its history: bit k says that
 * the k-th pivot row, as it first stood, is part of it.
 */
export function eliminate(
  { target }: Machine,
  matrix: Block,
  pivots: Reference,
  searchedWords = matrix.words,
): Launch {
  const { rows, words } = matrix;
  const lanes = commonAlignment(vectorWords(target), matrix);
  const groupSize = groupSizeOf(target);
  const threadsAcross = floorPowerOfTwo(clamp(words / lanes, 1, groupSize));
  const holders = temporary(4 * rows);
  const args = { matrix: matrix.start, rows, words, searchedWords, pivots, holders, threadsAcross };
  return launch(eliminateKernel(lanes, groupSize), { groups: 1 }, args);
}
