/**
 * The quadratic base of lingen, which raises the order of an approximant basis one term at a time.
 * Rows are taken in order of degree. Those whose discrepancy depends on earlier ones cancel it, and
 * the others, the pivots, are multiplied by X.
 */
import { roundUp, tabulate } from "../../array/arithmetic.ts";
import type { Launch } from "../../device/index.ts";
import type { Block } from "../dense/block.ts";
import { eliminate, noPivot } from "../dense/eliminate.ts";
import { multiply } from "../dense/multiply.ts";
import { clear, copy, encodeChoices, listsAt, sumRows, type RowLists } from "../dense/sum-rows.ts";
import type { Workspace } from "../workspace.ts";

/** A polynomial whose rows are rewritten at every step, from one copy into the other. */
class Changing {
  #copies: Block[];

  /** Each copy has a term of zeros in front, which multiplying by X moves in. */
  constructor(workspace: Workspace, rows: number, words: number, count: number) {
    this.#copies = tabulate(2, () => workspace.block(rows, words, count + 1));
  }

  get present(): Block {
    return this.#copies[0].terms(1);
  }

  /** Zeroes both copies, and gives them rows of `words` words. */
  reset(workspace: Workspace, words = this.present.words): Launch[] {
    this.#copies = this.#copies.map((block) => block.narrowed(words));
    return this.#copies.map((block) => clear(workspace, block));
  }

  /** Exchanges the copies, and returns the one that was present. */
  turn(): Block {
    return this.#copies.reverse()[1].terms(1);
  }
}

/** What one step does to the rows, which it puts in a new order with the pivots last. */
interface Step {
  /** For each row that cancels, which pivots to add. */
  readonly factors: Block;
  readonly pivots: RowLists;
  /** Where each new row comes from, counted from the term before. */
  readonly moves: RowLists;
}

export class BasisBuilder {
  readonly #rows: number;
  readonly #residual: Changing;
  readonly #basis: Changing;
  /** The discrepancies in order of degree, each with room for its history. */
  readonly #discrepancies: Block;
  readonly #factors: Block;
  readonly #pivotRows: Block;
  readonly #pivotWords: Block;
  readonly #lists: Block;

  /** For series with `m` columns, and up to `maxOrder` terms at a time. */
  constructor(
    private readonly workspace: Workspace,
    private readonly m: number,
    n: number,
    maxOrder: number,
  ) {
    const rows = (this.#rows = m + n);
    this.#residual = new Changing(workspace, rows, m / 64, maxOrder);
    this.#basis = new Changing(workspace, rows, rows / 64, maxOrder + 1);
    this.#discrepancies = workspace.block(rows, (2 * m) / 64);
    this.#factors = workspace.block(rows, m / 64);
    this.#pivotRows = workspace.block(m, rows / 64, maxOrder + 1);
    this.#pivotWords = workspace.block(rows / 2, 1);
    this.#lists = workspace.block(4 * rows, 1);
  }

  /**
   * A basis that cancels all of `series`, valid until the next call. `degrees` is updated. A series
   * that lacks rows stands on top of an identity, and the basis then lacks the columns for that.
   */
  async build(series: Block, degrees: number[], onStep: () => void): Promise<Block> {
    const lowest = Math.min(...degrees);
    let length = 1;
    await this.#start(series);
    for (let order = 0; order < series.count; order++) {
      const step = await this.#choose(this.#residual.present.terms(order, 1), degrees);
      length = Math.min(order + 1, highest(degrees) - lowest) + 1;
      await this.workspace.run([
        ...this.#apply(step, this.#residual, order + 1, series.count - order - 1),
        ...this.#apply(step, this.#basis, 0, length),
      ]);
      onStep();
    }
    return this.#basis.present.terms(0, length);
  }

  async #start(series: Block): Promise<void> {
    const { workspace } = this;
    const { rows, count } = series;
    const launches = [
      ...this.#residual.reset(workspace),
      ...this.#basis.reset(workspace, rows / 64),
    ];
    const [residual, basis] = [this.#residual.present, this.#basis.present];
    launches.push(copy(workspace, residual.terms(0, count).rowRange(0, rows), series));
    await workspace.run(launches);
    await workspace.write(basis.terms(0, 1), identity(rows));
    if (rows < this.#rows) {
      await workspace.write(residual.terms(0, 1).rowRange(rows), identity(this.m));
    }
  }

  async #choose(term: Block, degrees: number[]): Promise<Step> {
    const { workspace, m } = this;
    const [rows, words, lists] = [this.#rows, m / 64, this.#lists.place];
    const order = byDegree(degrees);
    await workspace.write(this.#lists, encodeChoices(Int32Array.from(order)));
    await workspace.run([
      sumRows(workspace, this.#discrepancies.wordRange(0, words), term, listsAt(lists)),
      eliminate(workspace, this.#discrepancies, this.#pivotWords.start, words),
    ]);
    const pivotWords = await workspace.read(this.#pivotWords);

    const choices = new Int32Array(rows + m + rows).fill(-1);
    const [moves, pivots, histories] = [0, rows, rows + m].map((start) => choices.subarray(start));
    const cancelling = pivotWords.reduce((count, word) => count + Number(word === noPivot), 0);
    const before = [...degrees];
    for (let place = 0, rank = 0; place < rows; place++) {
      const [row, isPivot] = [order[place], pivotWords[place] !== noPivot];
      const newRow = isPivot ? cancelling + rank : place - rank;
      moves[newRow] = isPivot ? row : rows + row;
      degrees[newRow] = before[row] + Number(isPivot);
      if (isPivot) pivots[rank++] = row;
      else histories[newRow] = place;
    }
    await workspace.write(this.#lists, encodeChoices(choices));
    const factors = this.#factors.rowRange(0, roundUp(cancelling, 64));
    const history = this.#discrepancies.wordRange(words);
    await workspace.run([sumRows(workspace, factors, history, listsAt(lists, rows + m))]);
    return { factors, moves: listsAt(lists), pivots: listsAt(lists, rows) };
  }

  #apply(step: Step, polynomial: Changing, first: number, count: number): Launch[] {
    const { workspace } = this;
    const old = polynomial.turn();
    const terms = polynomial.present.terms(first, count);
    const pivotRows = this.#pivotRows.narrowed(terms.words).terms(0, count);
    const cancelling = terms.rowRange(0, step.factors.rows);
    return [
      sumRows(workspace, pivotRows, old.terms(first), step.pivots),
      sumRows(workspace, terms, old.terms(first - 1), step.moves),
      multiply(workspace, cancelling, step.factors.repeated(count), pivotRows, "accumulate"),
    ];
  }
}

/** The degree of a row that has dropped out of the basis. */
export const dropped = 2 ** 30;

export function highest(degrees: readonly number[]): number {
  return degrees.reduce((most, degree) => (degree < dropped ? Math.max(most, degree) : most), 0);
}

/** The rows, from the least degree up. */
export function byDegree(degrees: readonly number[]): number[] {
  return degrees.map((_, row) => row).sort((a, b) => degrees[a] - degrees[b]);
}

function identity(size: number): Uint32Array {
  const bits = new Uint32Array((size * size) / 32);
  for (let i = 0; i < size; i++) bits[(i * size + i) >>> 5] = 1 << i;
  return bits;
}
