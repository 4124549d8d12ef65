/** A Poisson problem, checked, and the tridiagonal systems that transforms turn it into. */
import { product } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import type { ClusterOptions } from "../array/communicator.ts";
import { arrayClassOf, type FloatArray, type RealDType } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { checkArray, checkShape, formatShape } from "../array/ndarray.ts";
import type { DeviceOptions } from "../device/index.ts";
import { floatOf } from "../kernel/index.ts";
import { precisionOf } from "../tridiagonal/math/numbers.ts";
import type { Diagonals } from "../tridiagonal/operands.ts";
import { boundaries, GridAxis, grids, type Boundary, type GridKind } from "./axis.ts";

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
  readonly #shift: number;

  constructor(options: PoissonPlanOptions) {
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
      const spacing =
        typeof each === "number" ? each : checkArray(each as FloatArray, "spacing").data.slice();
      return new GridAxis(length, boundary, grid, spacing, `axis ${axis}`);
    });
    const floats = this.axes.every((axis) => !axis.isDirichlet(0) && !axis.isDirichlet(1));
    this.isSingular = floats && shift === 0;
    this.#shift = shift;
    if (floats && shift !== 0) this.#checkShiftSurvives();
  }

  get line(): GridAxis {
    return this.axes[this.lineAxis];
  }

  /** This rank's rows of the second difference along the line axis. */
  matrix(): Diagonals {
    const rows = new (arrayClassOf(this.dtype))(this.shape[this.lineAxis]);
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

  /** What each mode of the other axes adds to that diagonal, in row-major order. */
  modeShifts(): FloatArray {
    let shifts = Float64Array.of(-this.#shift);
    for (const axis of this.axes.filter((each) => each !== this.line)) {
      const eigenvalues = new Float64Array(axis.length).map((_, mode) => axis.eigenvalue(mode));
      const outer = shifts;
      shifts = new Float64Array(product([outer.length, axis.length])).map(
        (_, mode) => outer[Math.floor(mode / axis.length)] + eigenvalues[mode % axis.length],
      );
    }
    // The singular mode is solved apart; here it only has to stay finite.
    if (this.isSingular) shifts[0] = -1 / this.line.width(0) ** 2;
    return arrayClassOf(this.dtype).from(shifts);
  }

  #checkShiftSurvives(): void {
    const least = (16 * precisionOf(floatOf(this.dtype)).roundoff) / this.line.width(0) ** 2;
    if (Math.abs(this.#shift) >= least) return;
    const given = `shift is ${this.#shift}, which ${this.dtype} loses beside the second difference`;
    throw new ArgumentError(`${given}; expected 0, or at least ${least.toPrecision(2)}`);
  }
}
