/** The one singular system of a singular problem. The host solves it, in float64, by summing fluxes. */
import type { Communicator } from "../array/communicator.ts";
import type { FloatArray } from "../array/dtype.ts";
import type { PoissonProblem } from "./problem.ts";

export class ConstantMode {
  readonly #widths: Float64Array;
  /** From each unknown to the next. */
  readonly #gaps: Float64Array;
  readonly #work: Float64Array;

  constructor(
    private readonly problem: PoissonProblem,
    private readonly cluster?: Communicator,
  ) {
    const { line } = problem;
    this.#widths = line.tabulate(new Float64Array(line.length), 0, (point) => line.width(point));
    this.#gaps = line.tabulate(new Float64Array(line.length), 0, (point) => line.gap(point + 1));
    this.#work = new Float64Array(line.length);
  }

  /**
   * Replaces this rank's part of the right side by that of the solution whose mean is zero. Returns
   * the mean that had to be taken from the right side, and a bound on the size of the solution.
   */
  solve(part: FloatArray): { offset: number; size: number } {
    const [widths, gaps, work] = [this.#widths, this.#gaps, this.#work];
    this.#gather(part);
    const offset = meanOf(work, widths);
    for (let point = 0, flux = 0; point < work.length; point++) {
      work[point] = flux += (work[point] - offset) * widths[point];
    }
    // Round a ring, the differences must add up to nothing.
    const drift = this.problem.line.isPeriodic ? meanOf(work, gaps) : 0;
    for (let point = 0, value = 0; point < work.length; point++) {
      const rise = (work[point] - drift) * gaps[point];
      work[point] = value;
      value += rise;
    }
    const [mean, { start }] = [meanOf(work, widths), this.problem];
    let size = 0;
    for (let point = 0; point < part.length; point++) {
      size += Math.abs((part[point] = work[start + point] - mean));
    }
    return { offset, size };
  }

  /** Every rank solves the whole line. */
  #gather(part: FloatArray): void {
    if (this.cluster === undefined) return this.#work.set(part);
    const { shares } = this.problem;
    const padded = new Float64Array(Math.max(...shares));
    padded.set(part);
    const all = this.cluster.allGather(padded);
    let start = 0;
    shares.forEach((share, rank) => {
      this.#work.set(all.subarray(rank * padded.length, rank * padded.length + share), start);
      start += share;
    });
  }
}

function meanOf(values: Float64Array, weights: Float64Array): number {
  let sum = 0;
  let total = 0;
  for (let point = 0; point < values.length; point++) {
    sum += values[point] * weights[point];
    total += weights[point];
  }
  return sum / total;
}
