/** Gaussian elimination by one workgroup. Its matrices are small, or have few rows. */
import { clamp } from "../../array/arithmetic.ts";
import { launch, temporary, type Launch, type Reference } from "../../device/index.ts";
import { buffer, defineKernel, family, i32, index, u64 } from "../../kernel/index.ts";
import type {
  Buffer,
  Builder,
  Expr,
  I32,
  Index,
  Staged,
  U64,
  Variable,
} from "../../kernel/index.ts";
import { floorPowerOfTwo, groupSizeOf, vectorWords, type Machine } from "../machine.ts";
import { commonAlignment, type Block } from "./block.ts";

/** The pivot of a row that is a sum of earlier rows. */
export const noPivot = 2 ** 31 - 1;

const parameters = {
  ...{ matrix: buffer(u64), rows: index, words: index, searchedWords: index },
  ...{ pivots: buffer(i32), holders: buffer(i32), threadsAcross: index, blockRows: index },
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

  /** Lists the rows from `first` up to `end` that have a bit of `mask` in `word`, and counts them. */
  listHolders(
    first: Expr<Index>,
    end: Expr<Index>,
    word: Expr<Index>,
    mask: Expr<U64>,
  ): Expr<Index> {
    const { k, p } = this;
    const count = k.variable(index, 0);
    this.#resetCell(0);
    this.#shareOut(first, end, (row) => {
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

  addToHolders(pivotRow: Buffer<U64>, count: Expr<Index>): void {
    const { k, p, lanes } = this;
    const across = k.groupSize === 1 ? k.constant(index, 1) : p.threadsAcross;
    const ownHolder = this.#thread.div(across);
    const step = k.constant(index, k.groupSize).div(across);
    const addVector = (word: Expr<Index>): void => {
      const vector = pivotRow.load(word, lanes);
      const addTo = (holder: Expr<Index>): void => {
        const row = this.row(p.holders.load(holder).to(index));
        row.store(word, row.load(word, lanes).xor(vector));
      };
      k.loop(ownHolder, count, addTo, { step });
    };
    k.loop(this.#thread.rem(across).mul(lanes), p.words, addVector, { step: across.mul(lanes) });
  }

  /** Finds and records the pivot of a row that all earlier rows have reduced. */
  settle(i: Expr<Index>, rank: Variable<Index>): void {
    const { k, p } = this;
    const pivot = this.leadingWord(this.row(i));
    const isPivot = pivot.ne(noPivot);
    this.once(() => {
      p.pivots.store(i, pivot);
      k.when(isPivot.and(p.searchedWords.lt(p.words)), () => {
        const history = this.row(i).at(p.searchedWords).at(rank.get().shr(6));
        history.store(0, history.load(0).or(k.constant(u64, 1).shl(rank.get().and(63))));
      });
    });
    rank.set(isPivot.select(rank.get().add(1), rank.get()));
    k.barrier();
  }

  /** A row with no pivot takes the same steps, with nothing to do, so that barriers stay plain. */
  reduceBy(i: Expr<Index>, first: Expr<Index>, end: Expr<Index>): void {
    const pivot = this.p.pivots.load(i);
    const isPivot = pivot.ne(noPivot);
    const word = isPivot.select(pivot, 0).to(index);
    const bits = this.row(i).load(word);
    const count = this.listHolders(isPivot.select(first, end), end, word, bits.and(bits.neg()));
    this.addToHolders(this.row(i), count);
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
    const rank = k.variable(index, 0);
    const reduceBlock = (first: Expr<Index>): void => {
      const end = first.add(p.blockRows).min(p.rows);
      k.loop(0, end, (i) => {
        if (groupSize > 1) steps.settle(i, rank);
        else k.when(i.ge(first), () => steps.settle(i, rank));
        steps.reduceBy(i, i.add(1).max(first), end);
      });
    };
    steps.clearHistories();
    // A CPU takes the rows in blocks that fit its first cache.
    if (groupSize > 1) reduceBlock(k.constant(index, 0));
    else k.loop(0, p.rows, reduceBlock, { step: p.blockRows });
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
  const blockRows =
    groupSize > 1 ? rows : Math.max(16, Math.floor(target.cacheBytes.l1 / (12 * words)));
  const args = {
    matrix: matrix.start,
    rows,
    words,
    searchedWords,
    pivots,
    holders,
    threadsAcross,
    blockRows,
  };
  return launch(eliminateKernel(lanes, groupSize), { groups: 1 }, args);
}
