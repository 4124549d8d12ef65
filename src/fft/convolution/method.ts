/** A convolution between places in memory, and what each method of computing it offers. */
import { isComplex } from "../../array/dtype.ts";
import type { ArrayKind } from "../../array/ndarray.ts";
import { startingAt, type Launch, type Reference } from "../../device/index.ts";
import type { Target } from "../../kernel/index.ts";
import { conjugation } from "../math/element-formula.ts";
import type { AppliedFormula, Placed } from "../plan/problem.ts";

/** The part of the full result that is wanted. */
export interface Crop extends ArrayKind {
  /** In rising order. Along the others the operands broadcast. */
  readonly axes: readonly number[];
  readonly origin: readonly number[];
  /** Whether the signal repeats, with its own lengths as the periods. */
  readonly isCircular: boolean;
}

export type Source = Placed & { readonly onLoad?: AppliedFormula };

/** All three arrays have one precision and no empty axis, and the output overlaps neither input. */
export interface Convolution extends Omit<Crop, keyof ArrayKind> {
  readonly target: Target;
  readonly threads: number;
  readonly signal: Source;
  readonly filter: Source;
  readonly output: Placed;
  readonly isCorrelation: boolean;
}

/** A method first makes a packed array of the filter, which a plan keeps. Strides change nothing in it. */
export interface Method {
  readonly kept: ArrayKind;
  /** Rough cycles of `keep`, and of `apply`. */
  readonly cycles: { readonly keep: number; readonly apply: number };
  keep(kept: Reference): Launch[];
  apply(kept: Reference): Launch[];
  /** Both at once, where that is quicker. */
  once?(): Launch[];
}

export function reversed<Array extends Placed>(array: Array, axes: readonly number[]): Array {
  const last = axes.reduce((moved, axis) => startingAt(moved, axis, array.shape[axis] - 1), array);
  return {
    ...last,
    stride: array.stride.map((each, axis) => (axes.includes(axis) ? -each : each)),
  };
}

export function conjugated(array: Placed): Source {
  return isComplex(array.dtype) ? { ...array, onLoad: { formula: conjugation } } : array;
}

/** An operand, repeated along the axes that it does not slide along. */
export function broadcast<Array extends Placed>(
  array: Array,
  { axes, output }: Convolution,
): Array {
  const isRepeated = (axis: number): boolean => array.shape[axis] === 1 && !axes.includes(axis);
  return {
    ...array,
    shape: array.shape.map((length, axis) => (isRepeated(axis) ? output.shape[axis] : length)),
    stride: array.stride.map((stride, axis) => (isRepeated(axis) ? 0 : stride)),
  };
}

/** A correlation that is not circular is the convolution with the filter reversed and conjugated. */
export function asConvolution(given: Convolution): Convolution {
  if (!given.isCorrelation) return given;
  return { ...given, filter: conjugated(reversed(given.filter, given.axes)), isCorrelation: false };
}

export function commuted(given: Convolution): Convolution {
  const { signal, filter } = asConvolution(given);
  return { ...given, signal: filter, filter: signal, isCorrelation: false };
}
