/** A caller's description of a Poisson problem, and the checks that need no arithmetic. */
import { checkAxes, checkChoice } from "../array/checks.ts";
import { checkCluster, type ClusterOptions } from "../array/communicator.ts";
import { dtypes, isComplex, type DType, type FloatArray } from "../array/dtype.ts";
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import { checkArray, checkShape, formatShape } from "../array/ndarray.ts";
import { deviceOptions, packedData, type OptionNames } from "../call/index.ts";
import type { DeviceOptions } from "../device/index.ts";
import { boundaries, grids, hasRobinSide } from "./axis.ts";
import type { Boundary, GridKind, RobinCoefficients } from "./axis.ts";

export interface PoissonOptions extends DeviceOptions, ClusterOptions {
  /** For every axis, or for each. One axis may have Robin sides. */
  boundary: Boundary | readonly Boundary[];
  /** α, 0 or more, of the Robin sides; or `[low, high]` if there are two. See `FaceValues`. */
  robin?: number | RobinCoefficients;
  /** For every axis, or for each; 1 unless given. One axis may have a list of panel widths. */
  spacing?: number | readonly (number | ArrayLike<number>)[];
  /** Whether unknowns lie at the centres of cells, the default, or on the grid lines. */
  grid?: GridKind;
  /** The constant in ∇²u − shift·u = f; 0 unless given. */
  shift?: number;
}

export type Axes = readonly number[] | undefined;

/** It stands apart from the other options, since it changes the type of the result's `offset`. */
export interface PoissonBatchOptions<A extends Axes = Axes> {
  /**
   * The one to three axes of the grid; all unless given. The array's other axes make a batch of
   * problems. Lists in the other options have an entry for each of these, in this order.
   */
  axes?: A;
}

export const poissonOptions: OptionNames<PoissonOptions & PoissonBatchOptions> = {
  axes: true,
  boundary: true,
  robin: true,
  spacing: true,
  grid: true,
  shift: true,
  cluster: true,
  ...deviceOptions,
};

export interface PoissonPlanOptions extends PoissonOptions {
  /** With `cluster`, that of this rank's slab. */
  shape: readonly number[];
  /** float64 unless given. */
  dtype?: DType;
}

/** What a plan depends on, with the defaults. Lists have an entry for each of `axes`. */
export interface Settings {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly axes: readonly number[];
  /** Whether `axes` was given. */
  readonly isBatch: boolean;
  readonly boundary: readonly Boundary[];
  readonly robin: RobinCoefficients;
  /** Widths may still be the caller's own array. */
  readonly spacing: readonly (number | FloatArray)[];
  readonly grid: GridKind;
}

export function checkSettings(
  options: PoissonOptions & PoissonBatchOptions,
  shape: unknown,
  dtype: unknown,
): Settings {
  const lengths = checkShape(shape, "shape");
  const axes = checkGridAxes(options.axes, lengths);
  checkCluster(options.cluster);
  const spacing = perAxis(options.spacing ?? 1, axes.length, "spacing").map(checkSpacing);
  const boundary = perAxis(options.boundary, axes.length, "boundary").map((each) =>
    checkChoice(each, "boundary", boundaries),
  );
  const untransformed = axes.filter((_, i) => isStretched(spacing[i]) || hasRobinSide(boundary[i]));
  if (untransformed.length > 1) {
    const given = `axes ${formatShape(untransformed)} are stretched or have a Robin side`;
    throw new ArgumentError(`${given}; expected at most one`);
  }
  return {
    dtype: checkChoice(dtype, "dtype", dtypes),
    shape: lengths,
    axes,
    isBatch: options.axes !== undefined,
    boundary,
    robin: checkRobin(options.robin, boundary.find(hasRobinSide)),
    spacing,
    grid: checkChoice(options.grid ?? "cell", "grid", grids),
  };
}

export function checkShift(shift = 0): number {
  if (Number.isFinite(shift)) return shift;
  throw unexpected("shift", shift, "a finite number");
}

export function checkGridAxes(given: unknown, shape: readonly number[]): number[] {
  if (given === undefined) {
    if (shape.length >= 1 && shape.length <= 3) return [...shape.keys()];
    const advice = shape.length > 3 ? ", or the option axes to name those of a batch's grids" : "";
    const expected = `expected 1 to 3 axes${advice}`;
    throw new ArgumentError(`the grid has shape ${formatShape(shape)}; ${expected}`);
  }
  const axes = checkAxes(given, shape.length);
  if (axes.length >= 1 && axes.length <= 3) return axes;
  throw new ArgumentError(`axes is ${formatShape(axes)}; expected 1 to 3 of them`);
}

/** `boundary` is that of the axis with Robin sides, if there is one. */
function checkRobin(given: unknown, boundary: Boundary | undefined): RobinCoefficients {
  if (boundary === undefined) {
    if (given === undefined) return [0, 0];
    throw new ArgumentError('robin is given, but no side is Robin; expected a boundary of "robin"');
  }
  const takesPair = boundary === "robin";
  const pair: unknown[] =
    takesPair && Array.isArray(given) ? (given as unknown[]).slice() : [given, given];
  const isCoefficient = (each: unknown): boolean => Number.isFinite(each) && (each as number) >= 0;
  if (pair.length === 2 && pair.every(isCoefficient)) return pair as [number, number];
  const found = Array.isArray(given) ? formatShape(given as number[]) : describeValue(given);
  const expected = `a number, 0 or more${takesPair ? ", or two of them" : ""}`;
  throw new ArgumentError(`robin is ${found}; expected ${expected}, for the boundary ${boundary}`);
}

export function isStretched(spacing: number | FloatArray): spacing is FloatArray {
  return typeof spacing !== "number";
}

export function checkOptionsExist(options: unknown): void {
  if (typeof options === "object" && options !== null) return;
  throw new ArgumentError("the options are missing; expected at least { boundary }");
}

function perAxis<T>(given: T | readonly T[], rank: number, name: string): T[] {
  if (typeof given !== "object" || given === null) return Array<T>(rank).fill(given);
  const list = Array.from(given as readonly T[]);
  if (list.length === rank) return list;
  throw new ArgumentError(
    `${name} has ${list.length} entries; expected ${rank}, one for each axis`,
  );
}

function checkSpacing(given: number | ArrayLike<number>): number | FloatArray {
  if (typeof given === "number") return given;
  const widths = checkArray(given as FloatArray, "spacing");
  if (!isComplex(widths.dtype)) return packedData(widths);
  throw new ArgumentError(`spacing is ${widths.dtype}; expected real widths`);
}
