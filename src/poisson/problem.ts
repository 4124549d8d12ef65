/** A Poisson problem, and the tridiagonal systems that transforms turn it into. */
import type { Communicator } from "../array/communicator.ts";
import { arrayClassOf, type FloatArray, type RealDType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { floatOf } from "../kernel/index.ts";
import { precisionOf } from "../tridiagonal/math/numbers.ts";
import type { Diagonals } from "../tridiagonal/operands.ts";
import { GridAxis } from "./axis.ts";
import { chooseLineAxis } from "./line-axis.ts";
import { isStretched, type Settings } from "./settings.ts";
import { Spectrum } from "./spectrum.ts";

/** Past this, float32 would get the smoothest modes wrong by more than a few parts in 1,000. */
const maxSingleCondition = 2 ** 16;

export class PoissonProblem {
  readonly dtype: RealDType;
  readonly shape: readonly number[];
  readonly axes: readonly GridAxis[];
  /** The axis that is solved along and not transformed. Ranks split it. */
  readonly lineAxis: number;
  /** Each rank's number of points along it. */
  readonly shares: readonly number[];
  /** The first of them that this rank holds. */
  readonly start: number;
  /** Whether constants solve the problem with no right side. */
  readonly isSingular: boolean;
  /** The precision of the solves along the line axis. */
  readonly lineDType: RealDType;
  /** What each mode of the other axes adds to the line's diagonal, in row-major order. */
  readonly #shifts: Float64Array;

  /** `widest` is the best precision that the device has. */
  constructor(settings: Settings, widest: RealDType, cluster?: Communicator) {
    const { dtype, shape, boundary, spacing, grid, shift } = settings;
    [this.dtype, this.shape] = [dtype, shape];
    this.lineAxis = chooseLineAxis(settings, cluster !== undefined);
    const own = Float64Array.of(shape[this.lineAxis]);
    this.shares = [...(cluster?.allGather(own) ?? own)];
    if (this.shares.length > 1 && this.shares.includes(0)) {
      const given = `rank ${this.shares.indexOf(0)} has no points along axis ${this.lineAxis}`;
      throw new ArgumentError(`${given}; expected one or more on every rank`);
    }
    const sumOf = (shares: readonly number[]): number => shares.reduce((a, b) => a + b, 0);
    this.start = sumOf(this.shares.slice(0, cluster?.rank ?? 0));
    this.axes = spacing.map((each, axis) => {
      const length = axis === this.lineAxis ? sumOf(this.shares) : shape[axis];
      const widths = isStretched(each) ? new Float64Array(each) : each;
      return new GridAxis(length, boundary[axis], grid, widths, `axis ${axis}`);
    });
    this.isSingular = shift === 0 && this.axes.every((axis) => axis.floats);
    this.#shifts = this.#sumEigenvalues(-shift);
    const widens = this.dtype === "float32" && this.#isConditionOver(maxSingleCondition, shift);
    this.lineDType = widens ? widest : this.dtype;
    this.#checkSolvable(shift);
  }

  /** About what it holds, with the tables that are made of it. */
  get hostBytes(): number {
    return 2 * this.#shifts.byteLength + 64 * this.line.length;
  }

  get line(): GridAxis {
    return this.axes[this.lineAxis];
  }

  /** This rank's rows of the second difference along the line axis. */
  matrix(): Diagonals<FloatArray> {
    const { line, start } = this;
    const empty = (): FloatArray => new (arrayClassOf(this.lineDType))(this.shape[this.lineAxis]);
    const [lower, upper] = ([0, 1] as const).map((side) =>
      line.tabulate(empty(), start, (point) => line.coupling(point, side)),
    );
    const diagonal = empty();
    for (let row = 0; row < diagonal.length; row++) diagonal[row] = -lower[row] - upper[row];
    return { lower, diagonal, upper };
  }

  modeShifts(): FloatArray {
    const shifts = new (arrayClassOf(this.lineDType))(this.#shifts);
    // The singular mode is solved apart; here it only has to stay finite.
    if (this.isSingular) shifts[0] = -this.line.stiffness() - 1 / this.line.width(0) ** 2;
    return shifts;
  }

  #sumEigenvalues(start: number): Float64Array {
    let shifts = Float64Array.of(start);
    for (const axis of this.axes.filter((each) => each !== this.line)) {
      const outer = shifts;
      shifts = new Float64Array(outer.length * axis.length);
      for (let mode = 0; mode < axis.length; mode++) {
        const eigenvalue = axis.eigenvalue(mode);
        for (let i = 0; i < outer.length; i++)
          shifts[i * axis.length + mode] = outer[i] + eigenvalue;
      }
    }
    return shifts;
  }

  /** Whether some system along the line magnifies the rounding of its diagonal this much. */
  #isConditionOver(limit: number, shift: number): boolean {
    const radius = (this.line.stiffness() + Math.abs(shift)) / limit;
    if (shift < 0 && this.line.isStretched)
      return new Spectrum(this.line).resonates(this.#shifts, radius);
    const shifts = this.#shifts.subarray(Number(this.isSingular));
    // Without a negative shift only the lowest mode matters, and the formula is close for that.
    const lowest = shifts.reduce((most, each) => Math.max(most, each), -Infinity);
    const isNear = (each: number): boolean => this.line.distanceToSpectrum(-each) <= radius;
    return shift < 0 ? shifts.some(isNear) : isNear(lowest);
  }

  #checkSolvable(shift: number): void {
    const isDefinite = shift >= 0 && !this.line.floats;
    const { roundoff } = precisionOf(floatOf(this.lineDType));
    if (isDefinite || !this.#isConditionOver(1 / (8 * roundoff), shift)) return;
    const cause =
      shift === 0
        ? `the spacing of axis ${this.lineAxis} is too fine beside that of the others`
        : `shift is ${shift}, too near an eigenvalue of the second difference`;
    throw new ArgumentError(
      `${cause}; expected a problem that is not singular in ${this.lineDType}`,
    );
  }
}
