/**
 * Lingen: the linear generator of a sequence of matrices, by Thomé's divide and conquer
 * (doi 10.1006/jsco.2002.0533).
 *
 * With S(X) the series of the transposed terms, it builds a minimal basis of the rows (p, q) that
 * have p·S + q = 0 to the order of the sequence. The n rows of least degree are the generator. Only
 * their p is wanted, so q is left out wherever it can be.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { copy } from "../dense/sum-rows.ts";
import { transpose } from "../dense/transpose.ts";
import { Ranks } from "../ranks/ranks.ts";
import type { Workspace } from "../workspace.ts";
import { Hypercube } from "./hypercube.ts";
import { byDegree, dropped, highest } from "./degrees.ts";
import { PolynomialMultiplier } from "./karatsuba.ts";
import { QuadraticBasis } from "./quadratic-basis.ts";
import { baseOrdersOf, isBase, karatsubaOverhead, lingenWork, type BaseOrders } from "./work.ts";

/**
 * Takes the terms aᵢ of m × n bits, which it frees. Returns terms F₀ … F_d of n × n bits such that
 * Σ aᵢ₊ⱼ F_{d−j} = 0 for as many i as the sequence can show. Only the root's blocks have any terms.
 */
export async function findGenerator(
  workspace: Workspace,
  sequence: Block,
  onProgress: (fraction: number) => void,
  ranks = new Ranks(),
): Promise<Block> {
  const [m, n, length] = [sequence.rows, 64 * sequence.words, ranks.agree(sequence.count)];
  const orders = ranks.agree(baseOrdersOf(workspace.target));
  const cube = new Hypercube(workspace, ranks, n);
  if (cube.rank >= cube.size) return workspace.block(n, n / 64, 0);
  const series = await dealSeries(workspace, cube, sequence, length);

  const degrees = tabulate(m + n, (row) => Number(row >= n));
  const { bases, products } = lingenWork(workspace.target, m, n, length);
  const total = (bases + products) / cube.size;
  let done = 0;
  const onWork = (work: number): void => onProgress(Math.min(0.99, (done += work) / total));
  const rows = await workspace.scoped((scratch) => {
    const onProduct = (work: number): void => onWork(karatsubaOverhead(scratch.target) * work);
    const multiplier = new PolynomialMultiplier(scratch, onProduct);
    const recursion = new Recursion(workspace, cube, multiplier, orders, degrees, n, onWork);
    return recursion.basisOf(series, { isLast: true, ownsSeries: true });
  });
  return collectGenerator(workspace, cube, rows, highest(degrees) + 1);
}

/** This rank's rows of the transposes of the root's terms, which are freed. */
async function dealSeries(
  workspace: Workspace,
  cube: Hypercube,
  sequence: Block,
  length: number,
): Promise<Block> {
  const words = sequence.words / cube.size;
  const series = workspace.block(64 * words, sequence.rows / 64, length);
  if (cube.rank > 0) await cube.receive(0, series);
  for (const rank of cube.rank === 0 ? cube.partners.toReversed() : []) {
    await workspace.run([transpose(workspace, series, sequence.wordRange(rank * words, words))]);
    if (rank > 0) await cube.send(rank, series);
  }
  workspace.free(sequence);
  return series;
}

/** On the root, `length` terms: the transposes of every rank's columns of `rows`, which are freed. */
async function collectGenerator(
  workspace: Workspace,
  cube: Hypercube,
  rows: Block,
  length: number,
): Promise<Block> {
  const generator = await workspace.zeros(rows.rows, rows.rows / 64, cube.rank === 0 ? length : 0);
  if (cube.rank > 0) await cube.send(0, rows);
  for (const rank of cube.rank === 0 ? cube.partners : []) {
    if (rank > 0) await cube.receive(rank, rows);
    await workspace.run([transpose(workspace, cube.rowsOf(rank, generator), rows)]);
  }
  workspace.free(rows);
  return generator;
}

interface Role {
  /** The series ends where the sequence does, so only the generator's rows are wanted. */
  readonly isLast: boolean;
  readonly ownsSeries: boolean;
}

class Recursion {
  constructor(
    private readonly workspace: Workspace,
    private readonly cube: Hypercube,
    private readonly multiplier: PolynomialMultiplier,
    private readonly orders: BaseOrders,
    private readonly degrees: number[],
    private readonly n: number,
    private readonly onWork: (work: number) => void,
  ) {}

  /** A basis that cancels `series`, with one column for each of its rows. Both are this rank's part. */
  async basisOf(series: Block, { isLast, ownsSeries }: Role): Promise<Block> {
    const { workspace, degrees } = this;
    if (isBase(this.orders, series.count, this.#hasAllColumns(series))) {
      const basis = await this.#build(series, isLast);
      if (ownsSeries) workspace.free(series);
      return basis;
    }
    const lowest = Math.min(...degrees);
    const half = Math.floor(series.count / 2);
    const first = await this.basisOf(series.terms(0, half), { isLast: false, ownsSeries: false });

    const window = series.terms(half - (first.count - 1));
    const residual = await this.#residual(first, window, series.count - half);
    if (ownsSeries) workspace.free(series);
    const second = await this.basisOf(residual, { isLast, ownsSeries: true });

    const length = Math.min(first.count + second.count - 1, highest(degrees) - lowest + 1);
    const basis = await this.#product(second, first, length);
    workspace.free(first);
    workspace.free(second);
    return basis;
  }

  #hasAllColumns(series: Block): boolean {
    return this.cube.size * series.rows > this.n;
  }

  /** The middle product. Each rank works out its term of every rank's rows, and hands it over. */
  async #residual(basis: Block, window: Block, length: number): Promise<Block> {
    const { workspace, cube, multiplier } = this;
    const residual = await workspace.zeros(basis.rows / cube.size, window.words, length);
    for (const partner of cube.partners) {
      await workspace.scoped(async (scratch) => {
        const rows = (await this.#packedRows(scratch, partner, basis)).reversed();
        if (partner === cube.rank) return multiplier.add("correlation", [rows, window, residual]);
        const mine = await scratch.zeros(residual.rows, residual.words, length);
        await multiplier.add("correlation", [rows, window, mine]);
        const theirs = scratch.block(mine.rows, mine.words, length);
        await cube.swap(partner, mine, theirs);
        await scratch.run([copy(scratch, residual, theirs, "accumulate")]);
      });
    }
    return residual;
  }

  /** second · first. Each rank takes every rank's columns of `second` in turn. */
  async #product(second: Block, first: Block, length: number): Promise<Block> {
    const { workspace, cube, multiplier } = this;
    const product = await workspace.zeros(second.rows, first.words, length);
    for (const partner of cube.partners) {
      await workspace.scoped(async (scratch) => {
        const isOwn = partner === cube.rank;
        const columns = isOwn ? second : scratch.block(second.rows, second.words, second.count);
        if (!isOwn) await cube.swap(partner, second, columns);
        const rows = await this.#packedRows(scratch, partner, first);
        await multiplier.add("convolution", [columns, rows, product]);
      });
    }
    return product;
  }

  async #packedRows(scratch: Workspace, rank: number, basis: Block): Promise<Block> {
    if (this.cube.size === 1) return basis;
    const rows = this.cube.rowsOf(rank, basis);
    const packed = scratch.block(rows.rows, rows.words, rows.count);
    await scratch.run([copy(scratch, packed, rows)]);
    return packed;
  }

  /** Each term takes a serial elimination and a decision by the host, so a GPU hands this to the CPU. */
  #build(series: Block, isLast: boolean): Promise<Block> {
    const { degrees } = this;
    return this.workspace.onCpu(series, (workspace, terms) =>
      workspace.scoped(async (scratch) => {
        const built = new QuadraticBasis(scratch, this.cube.on(workspace), terms, degrees);
        await built.build(this.onWork);
        // A row that was a pivot at every step is (0, Xᵗ·e): the sequence is blind in direction e.
        degrees.forEach((degree, row) => {
          if (!this.#hasAllColumns(series) && degree > series.count) degrees[row] = dropped;
        });
        if (isLast) return this.#generatorRows(workspace, built, series.rows / 64);
        const basis = workspace.block(degrees.length, series.rows / 64, built.length);
        await built.copyTo(basis, tabulate(degrees.length, Number), () => 0);
        return basis;
      }),
    );
  }

  /** The n rows of least degree, each times the power of X that gives them all the same degree. */
  async #generatorRows(workspace: Workspace, built: QuadraticBasis, words: number): Promise<Block> {
    const { degrees, n } = this;
    const chosen = byDegree(degrees).slice(0, n);
    const degree = degrees[chosen[n - 1]];
    const length = Math.min(degree + 1, built.length + degree - degrees[chosen[0]]);
    const rows = workspace.block(n, words, length);
    await built.copyTo(rows, chosen, (row) => degree - degrees[row]);
    degrees.fill(degree);
    return rows;
  }
}
