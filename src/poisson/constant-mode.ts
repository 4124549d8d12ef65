/** The one singular system of a singular problem. The host solves it, in float64, by summing fluxes. */
import type { Communicator } from "../array/communicator.ts";
import type { FloatArray } from "../array/dtype.ts";
import type { PoissonProblem } from "./problem.ts";

export class ConstantMode {
  readonly #widths: Float64Array;
  /** From each unknown to the next. */
  readonly #gaps: Float64Array;
  readonly #work: Float64Array;
  /** The sum of the widths, and on a ring that of the gaps too. */
  readonly #length: number;

  constructor(
    private readonly problem: PoissonProblem,
    private readonly cluster?: Communicator,
  ) {
    const { line } = problem;
    this.#widths = line.tabulate(new Float64Array(line.length), 0, (point) => line.width(point));
    this.#gaps = line.tabulate(new Float64Array(line.length), 0, (point) => line.gap(point + 1));
    this.#work = new Float64Array(line.length).fill(1);
    this.#length = dot(this.#work, this.#widths);
  }

  /**
   * Replaces this rank's part of the right side by that of the solution whose mean is zero. Returns
   * the mean that had to be taken from the right side, and a bound on the size of the solution.
   */
  solve(part: FloatArray): { offset: number; size: number } {
    const [widths, gaps, work] = [this.#widths, this.#gaps, this.#work];
    this.#gather(part);
    const offset = dot(work, widths) / this.#length;
    for (let point = 0, flux = 0; point < work.length; point++) {
      work[point] = flux += (work[point] - offset) * widths[point];
    }
    // Round a ring, the differences must add up to nothing.
    const drift = this.problem.line.isPeriodic ? dot(work, gaps) / this.#length : 0;
    for (let point = 0, value = 0; point < work.length; point++) {
      const rise = (work[point] - drift) * gaps[point];
      work[point] = value;
      value += rise;
    }
    const [mean, { start }] = [dot(work, widths) / this.#length, this.problem];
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

/** Sums by halves. A running sum of equal terms rounds the same way each time, and drifts. */
function dot(values: Float64Array, weights: Float64Array, start = 0, end = values.length): number {
  if (end - start > 32) {
    const middle = start + Math.floor((end - start) / 2);
    return dot(values, weights, start, middle) + dot(values, weights, middle, end);
  }
  let sum = 0;
  for (let point = start; point < end; point++) sum += values[point] * weights[point];
  return sum;
}
