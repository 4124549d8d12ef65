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
import { transpose } from "../dense/transpose.ts";
import type { Workspace } from "../workspace.ts";
import { byDegree, dropped, highest } from "./degrees.ts";
import { PolynomialMultiplier } from "./karatsuba.ts";
import { QuadraticBasis } from "./quadratic-basis.ts";

/** Up to this order, working term by term is cheaper than halving. Leaving q out halves its cost. */
function baseOrder(hasAllColumns: boolean): number {
  return hasAllColumns ? 192 : 768;
}

/** The sums around a product of terms take about as long again as the product. */
const karatsubaOverhead = 2;

/** Roughly the bit operations that the generator of `length` terms of m × n bits takes. */
export function lingenWork(m: number, n: number, length: number, columns = n, rows = n): number {
  const size = m + n;
  if (length <= baseOrder(columns > n)) return n * m * columns * length ** 2 * (m / size);
  const degree = (length / 2) * (m / size) + 2;
  const products = karatsubaOverhead * degree ** Math.log2(3);
  const residual = products * (length / 2 / degree) * size * columns * m;
  const halves =
    lingenWork(m, n, length / 2, columns, size) + lingenWork(m, n, length / 2, size, rows);
  return halves + residual + products * rows * size * columns;
}

/**
 * Takes the terms aᵢ of m × n bits, which it frees. Returns terms F₀ … F_d of n × n bits such that
 * Σ aᵢ₊ⱼ F_{d−j} = 0 for as many i as the sequence can show.
 */
export async function findGenerator(
  workspace: Workspace,
  sequence: Block,
  onProgress: (fraction: number) => void,
): Promise<Block> {
  const [m, n, length] = [sequence.rows, 64 * sequence.words, sequence.count];
  const series = workspace.block(n, m / 64, length);
  await workspace.run([transpose(workspace, series, sequence)]);
  workspace.free(sequence);

  const [total, degrees] = [lingenWork(m, n, length), tabulate(m + n, (row) => Number(row >= n))];
  let done = 0;
  const onWork = (work: number): void => onProgress(Math.min(0.99, (done += work) / total));
  const rows = await workspace.scoped((scratch) => {
    const multiplier = new PolynomialMultiplier(scratch, (work) =>
      onWork(karatsubaOverhead * work),
    );
    const recursion = new Recursion(workspace, multiplier, degrees, n, onWork);
    return recursion.basisOf(series, { isLast: true, ownsSeries: true });
  });
  const generator = await workspace.zeros(n, n / 64, highest(degrees) + 1);
  await workspace.run([transpose(workspace, generator, rows)]);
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
    private readonly multiplier: PolynomialMultiplier,
    private readonly degrees: number[],
    private readonly n: number,
    private readonly onWork: (work: number) => void,
  ) {}

  /** A basis that cancels `series`, with one column for each of its rows. */
  async basisOf(series: Block, { isLast, ownsSeries }: Role): Promise<Block> {
    const { workspace, degrees } = this;
    if (series.count <= baseOrder(series.rows > this.n)) {
      const basis = await this.#build(series, isLast);
      if (ownsSeries) workspace.free(series);
      return basis;
    }
    const lowest = Math.min(...degrees);
    const half = Math.floor(series.count / 2);
    const first = await this.basisOf(series.terms(0, half), { isLast: false, ownsSeries: false });

    const residual = await workspace.zeros(first.rows, series.words, series.count - half);
    const window = series.terms(half - (first.count - 1));
    await this.multiplier.add("correlation", [first.reversed(), window, residual]);
    if (ownsSeries) workspace.free(series);
    const second = await this.basisOf(residual, { isLast, ownsSeries: true });

    const length = Math.min(first.count + second.count - 1, highest(degrees) - lowest + 1);
    const basis = await workspace.zeros(second.rows, first.words, length);
    await this.multiplier.add("convolution", [second, first, basis]);
    workspace.free(first);
    workspace.free(second);
    return basis;
  }

  #build(series: Block, isLast: boolean): Promise<Block> {
    const { workspace, degrees, n } = this;
    return workspace.scoped(async (scratch) => {
      const built = new QuadraticBasis(scratch, series, degrees);
      await built.build(this.onWork);
      // A row that was a pivot at every step is (0, Xᵗ·e): the sequence is blind in direction e.
      degrees.forEach((degree, row) => {
        if (series.rows === n && degree > series.count) degrees[row] = dropped;
      });
      if (isLast) return this.#generatorRows(built, series.rows / 64);
      const basis = workspace.block(degrees.length, series.rows / 64, built.length);
      await built.copyTo(basis, tabulate(degrees.length, Number), () => 0);
      return basis;
    });
  }

  /** The n rows of least degree, each times the power of X that gives them all the same degree. */
  async #generatorRows(built: QuadraticBasis, words: number): Promise<Block> {
    const { workspace, degrees, n } = this;
    const chosen = byDegree(degrees).slice(0, n);
    const degree = degrees[chosen[n - 1]];
    const length = Math.min(degree + 1, built.length + degree - degrees[chosen[0]]);
    const rows = workspace.block(n, words, length);
    await built.copyTo(rows, chosen, (row) => degree - degrees[row]);
    degrees.fill(degree);
    return rows;
  }
}
