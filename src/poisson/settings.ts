/** A caller's description of a Poisson problem, and the checks that need no arithmetic. */
import { checkChoice } from "../array/checks.ts";
import { checkCluster, type ClusterOptions } from "../array/communicator.ts";
import { isComplex, type FloatArray, type RealDType } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { checkArray, checkShape, formatShape } from "../array/ndarray.ts";
import { deviceOptions, packedData, type OptionNames } from "../call/index.ts";
import type { DeviceOptions } from "../device/index.ts";
import { boundaries, grids, type Boundary, type GridKind } from "./axis.ts";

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

export const poissonOptions: OptionNames<PoissonOptions> = {
  boundary: true,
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
  dtype?: RealDType;
}

/** The options with their defaults, and with one entry for each axis. */
export interface Settings {
  readonly dtype: RealDType;
  readonly shape: readonly number[];
  readonly boundary: readonly Boundary[];
  /** Widths may still be the caller's own array. */
  readonly spacing: readonly (number | FloatArray)[];
  readonly grid: GridKind;
  readonly shift: number;
}

export function checkSettings(options: PoissonOptions, shape: unknown, dtype: unknown): Settings {
  const lengths = checkShape(shape, "shape");
  if (lengths.length < 1 || lengths.length > 3) {
    throw new ArgumentError(`the grid has shape ${formatShape(lengths)}; expected 1 to 3 axes`);
  }
  checkCluster(options.cluster);
  const { shift = 0 } = options;
  if (!Number.isFinite(shift)) {
    throw new ArgumentError(`shift is ${describeValue(shift)}; expected a finite number`);
  }
  const spacing = perAxis(options.spacing ?? 1, lengths.length, "spacing").map(checkSpacing);
  if (spacing.findIndex(isStretched) !== spacing.findLastIndex(isStretched)) {
    const stretched = [...spacing.keys()].filter((axis) => isStretched(spacing[axis]));
    throw new ArgumentError(`axes ${formatShape(stretched)} are stretched; expected at most one`);
  }
  return {
    dtype: checkChoice(dtype, "dtype", ["float32", "float64"]),
    shape: lengths,
    boundary: perAxis(options.boundary, lengths.length, "boundary").map((each) =>
      checkChoice(each, "boundary", boundaries),
    ),
    spacing,
    grid: checkChoice(options.grid ?? "cell", "grid", grids),
    shift,
  };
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
