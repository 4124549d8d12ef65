/** A Poisson problem, checked, and the tridiagonal systems that transforms turn it into. */
import { product } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import type { ClusterOptions } from "../array/communicator.ts";
import { arrayClassOf, isComplex, type FloatArray, type RealDType } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { checkArray, checkShape, formatShape } from "../array/ndarray.ts";
import { packedData, type DeviceOptions } from "../device/index.ts";
import { floatOf } from "../kernel/index.ts";
import { precisionOf } from "../tridiagonal/math/numbers.ts";
import type { Diagonals } from "../tridiagonal/operands.ts";
import { boundaries, GridAxis, grids, type Boundary, type GridKind } from "./axis.ts";
import { Spectrum } from "./spectrum.ts";

export interface PoissonOptions extends DeviceOptions, ClusterOptions {
  /** For every axis, or for each. */
  boundary: Boundary | readonly Boundary[];
  /** For every axis, or for each; 1 unless given. One axis may have a list of panel widths. */
  spacing?: number | readonly (number | ArrayLike<number>)[];
  /** Whether unknowns lie at the centres of cells, the default, or on the grid lines. */
  grid?: GridKind;
  /** The constant in ∇²u − shift·u = f; 0 unless given. */
  shift?: number;
}

export interface PoissonPlanOptions extends PoissonOptions {
  /** With `cluster`, that of this rank's slab. */
  shape: readonly number[];
  /** float64 unless given. */
  dtype?: RealDType;
}

function perAxis<T>(given: T | readonly T[], rank: number, name: string): T[] {
  if (typeof given !== "object" || given === null) return Array<T>(rank).fill(given);
  const list = Array.from(given as readonly T[]);
  if (list.length === rank) return list;
  throw new ArgumentError(
    `${name} has ${list.length} entries; expected ${rank}, one for each axis`,
  );
}

function checkWidths(given: ArrayLike<number>): Float64Array {
  const widths = checkArray(given as FloatArray, "spacing");
  if (!isComplex(widths.dtype)) return Float64Array.from(packedData(widths));
  throw new ArgumentError(`spacing is ${widths.dtype}; expected real widths`);
}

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
  constructor(options: PoissonPlanOptions, widest: RealDType = "float64") {
    const { cluster, shift = 0 } = options;
    this.dtype = checkChoice(options.dtype ?? "float64", "dtype", ["float32", "float64"]);
    const shape = (this.shape = checkShape(options.shape, "shape"));
    if (shape.length < 1 || shape.length > 3) {
      throw new ArgumentError(`the grid has shape ${formatShape(shape)}; expected 1 to 3 axes`);
    }
    if (!Number.isFinite(shift)) {
      throw new ArgumentError(`shift is ${describeValue(shift)}; expected a finite number`);
    }
    const grid = checkChoice(options.grid ?? "cell", "grid", grids);
    const spacings = perAxis(options.spacing ?? 1, shape.length, "spacing");
    const stretched = spacings.flatMap((each, axis) => (typeof each === "number" ? [] : [axis]));
    if (stretched.length > 1) {
      throw new ArgumentError(`axes ${formatShape(stretched)} are stretched; expected at most one`);
    }
    this.lineAxis = stretched.at(0) ?? 0;
    const own = Float64Array.of(shape[this.lineAxis]);
    this.shares = [...(cluster?.allGather(own) ?? own)];
    if (this.shares.length > 1 && this.shares.includes(0)) {
      const given = `rank ${this.shares.indexOf(0)} has no points along axis ${this.lineAxis}`;
      throw new ArgumentError(`${given}; expected one or more on every rank`);
    }
    const sumOf = (shares: readonly number[]): number => shares.reduce((a, b) => a + b, 0);
    this.start = sumOf(this.shares.slice(0, cluster?.rank ?? 0));
    this.axes = perAxis(options.boundary, shape.length, "boundary").map((given, axis) => {
      const length = axis === this.lineAxis ? sumOf(this.shares) : shape[axis];
      const boundary = checkChoice(given, "boundary", boundaries);
      const each = spacings[axis];
      const spacing = typeof each === "number" ? each : checkWidths(each);
      return new GridAxis(length, boundary, grid, spacing, `axis ${axis}`);
    });
    this.isSingular = shift === 0 && this.axes.every((axis) => axis.floats);
    this.#shifts = this.#sumEigenvalues(-shift);
    const widens = this.dtype === "float32" && this.#isConditionOver(maxSingleCondition, shift);
    this.lineDType = widens ? widest : this.dtype;
    this.#checkSolvable(shift);
  }

  get line(): GridAxis {
    return this.axes[this.lineAxis];
  }

  /** This rank's rows of the second difference along the line axis. */
  matrix(): Diagonals {
    const rows = new (arrayClassOf(this.lineDType))(this.shape[this.lineAxis]);
    const [lower, upper] = ([0, 1] as const).map((side) =>
      rows.map((_, row) => this.line.coupling(this.start + row, side)),
    );
    const diagonal = rows.map((_, row) => -lower[row] - upper[row]);
    return {
      lower: checkArray(lower, "lower"),
      diagonal: checkArray(diagonal, "diagonal"),
      upper: checkArray(upper, "upper"),
    };
  }

  modeShifts(): FloatArray {
    const shifts = arrayClassOf(this.lineDType).from(this.#shifts);
    // The singular mode is solved apart; here it only has to stay finite.
    if (this.isSingular) shifts[0] = -this.line.stiffness() - 1 / this.line.width(0) ** 2;
    return shifts;
  }

  #sumEigenvalues(start: number): Float64Array {
    let shifts = Float64Array.of(start);
    for (const axis of this.axes.filter((each) => each !== this.line)) {
      const eigenvalues = new Float64Array(axis.length).map((_, mode) => axis.eigenvalue(mode));
      const outer = shifts;
      shifts = new Float64Array(product([outer.length, axis.length])).map(
        (_, mode) => outer[Math.floor(mode / axis.length)] + eigenvalues[mode % axis.length],
      );
    }
    return shifts;
  }

  /** Whether some system along the line magnifies the rounding of its diagonal this much. */
  #isConditionOver(limit: number, shift: number): boolean {
    const radius = (this.line.stiffness() + Math.abs(shift)) / limit;
    // Without a negative shift only the lowest mode matters, and the formula is close for that.
    if (shift < 0 && this.line.isStretched)
      return new Spectrum(this.line).resonates(this.#shifts, radius);
    const distance = this.#shifts
      .subarray(Number(this.isSingular))
      .reduce((least, each) => Math.min(least, this.line.distanceToSpectrum(-each)), Infinity);
    return distance <= radius;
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
