/** A Poisson problem, and the tridiagonal systems that transforms turn it into. */
import { product, sum } from "../array/arithmetic.ts";
import { ranksOf, type Communicator } from "../array/communicator.ts";
import { arrayClassOf, isComplex, realOf } from "../array/dtype.ts";
import type { DType, FloatArray, RealDType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { packedStride } from "../array/ndarray.ts";
import type { Reference } from "../device/index.ts";
import type { PlacedArray } from "../fuse/index.ts";
import type { Diagonals } from "../tridiagonal/operands.ts";
import { GridAxis } from "./axis.ts";
import { chooseLineAxis } from "./line-axis.ts";
import { isStretched, type Settings } from "./settings.ts";

/** It knows no shift, which each run may choose. */
export class PoissonProblem {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** The equation is real, so the two parts of complex values are one more axis of the batch. */
  readonly floats: { readonly dtype: RealDType; readonly shape: readonly number[] };
  /** The array's axes that are the grid's, and what lies along each of them. */
  readonly gridAxes: readonly number[];
  readonly axes: readonly GridAxis[];
  /** The array's axis that is solved along and not transformed. Ranks split it. */
  readonly lineAxis: number;
  readonly line: GridAxis;
  /** The grid's other axes, in the array's order. */
  readonly transformedAxes: readonly number[];
  /** Each rank's number of points along the line. */
  readonly shares: readonly number[];
  /** The first of them that this rank holds. */
  readonly start: number;
  /** What each mode of the transformed axes adds to the line's diagonal, in row-major order. */
  readonly eigenvalues: Float64Array;

  constructor(settings: Settings, cluster?: Communicator) {
    const { dtype, shape, axes, boundary, robin, spacing, grid } = settings;
    [this.dtype, this.shape, this.gridAxes] = [dtype, shape, axes];
    this.floats = { dtype: realOf(dtype), shape: isComplex(dtype) ? [...shape, 2] : shape };
    this.lineAxis = axes[chooseLineAxis(settings, cluster !== undefined)];
    this.transformedAxes = axes.filter((axis) => axis !== this.lineAxis).sort((a, b) => a - b);
    const own = Float64Array.of(shape[this.lineAxis]);
    this.shares = [...(cluster?.allGather(own) ?? own)];
    if (this.shares.length > 1 && this.shares.includes(0)) {
      const given = `rank ${this.shares.indexOf(0)} has no points along axis ${this.lineAxis}`;
      throw new ArgumentError(`${given}; expected one or more on every rank`);
    }
    this.start = sum(this.shares.slice(0, ranksOf(cluster).rank));
    this.axes = axes.map((axis, which) => {
      const length = axis === this.lineAxis ? sum(this.shares) : shape[axis];
      const widths = isStretched(spacing[which])
        ? new Float64Array(spacing[which])
        : spacing[which];
      return new GridAxis(length, boundary[which], grid, widths, `axis ${axis}`, robin);
    });
    this.line = this.along(this.lineAxis);
    this.eigenvalues = sumEigenvalues(this.transformedAxes.map((axis) => this.along(axis)));
  }

  /** About what it holds, with the tables that are made of it. */
  get hostBytes(): number {
    return 2 * this.eigenvalues.byteLength + 64 * this.line.length;
  }

  along(axis: number): GridAxis {
    return this.axes[this.gridAxes.indexOf(axis)];
  }

  /** An array without gaps, by default of the floats' shape. All real parts come before the imaginary ones. */
  planesAt(start: Reference, { dtype, shape } = this.floats): PlacedArray {
    const plane = shape.slice(0, this.shape.length);
    const stride = [...packedStride(plane), product(plane)].slice(0, shape.length);
    return { start, dtype, shape, stride };
  }

  /** The entries of a list, one for each axis, that belong to the batch. */
  ofBatch(list: readonly number[]): number[] {
    return list.filter((_, axis) => !this.gridAxes.includes(axis));
  }

  /** This rank's rows of the second difference along the line axis. */
  matrix(dtype: RealDType): Diagonals<FloatArray> {
    const { line, start } = this;
    const empty = (): FloatArray => new (arrayClassOf(dtype))(this.shape[this.lineAxis]);
    const [lower, upper] = ([0, 1] as const).map((side) =>
      line.tabulate(empty(), start, (point) => line.coupling(point, side)),
    );
    const diagonal = empty();
    for (let row = 0; row < diagonal.length; row++) diagonal[row] = -lower[row] - upper[row];
    return { lower, diagonal, upper };
  }
}

function sumEigenvalues(axes: readonly GridAxis[]): Float64Array {
  let sums = Float64Array.of(0);
  for (const axis of axes) {
    const outer = sums;
    sums = new Float64Array(outer.length * axis.length);
    for (let mode = 0; mode < axis.length; mode++) {
      const eigenvalue = axis.eigenvalue(mode);
      for (let i = 0; i < outer.length; i++) sums[i * axis.length + mode] = outer[i] + eigenvalue;
    }
  }
  return sums;
}
