/** From a convolution's options to the shape of its result, and to what its methods are given. */
import { checkAxes, checkChoice } from "../../array/checks.ts";
import { complexOf, isComplex, realOf, type DType } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape, type ArrayKind } from "../../array/ndarray.ts";
import { commonDType, type Site } from "../../call/index.ts";
import type { Convolution, Crop } from "../convolution/method.ts";
import type { Placed } from "../plan/problem.ts";

const modes = ["full", "same", "valid", "circular"] as const;

export interface SlidingOptions {
  /**
   * `"full"`, the default, gives every overlap; `"same"` the middle of that, as long as the first array
   * along `axes`; `"valid"` only the places where one array lies wholly inside the other. `"circular"`
   * takes the first array to repeat, and has its lengths: y[k] = Σ a[(k − j) mod n]·b[j].
   */
  mode?: (typeof modes)[number];
  /** All unless given. Along the others the arrays have one length, or one of them has 1. */
  axes?: readonly number[];
}

export const convolutionHints = { method: "none: the shapes and the device choose it" };

/** The dtype in which an operand is read. A real one stays real. */
export function inPrecisionOf(result: ArrayKind, { dtype }: ArrayKind): DType {
  return (isComplex(dtype) ? complexOf : realOf)(result.dtype);
}

/** Undefined if the result is empty. */
export function convolutionOf(
  crop: Crop,
  { device, threads }: Omit<Site, "isOnHost">,
  arrays: Record<"signal" | "filter" | "output", Placed>,
  isCorrelation = false,
): Convolution | undefined {
  if (crop.shape.includes(0)) return undefined;
  // 0-D arrays are lines of one element.
  const isLone = crop.shape.length === 0;
  const [signal, filter, output] = [arrays.signal, arrays.filter, arrays.output].map((array) =>
    isLone ? { ...array, shape: [1], stride: [1] } : array,
  );
  // Along an axis where the filter has one tap, it merely broadcasts.
  const sliding = crop.axes.filter((axis) => filter.shape[axis] > 1);
  const axes = sliding.length > 0 ? sliding : [crop.axes.at(-1) ?? 0];
  const origin = isLone ? [0] : crop.origin;
  const { isCircular } = crop;
  const { target } = device;
  return { target, threads, signal, filter, output, axes, origin, isCircular, isCorrelation };
}

/** The operands come under their names, the signal first. */
export function cropOf(operands: Record<string, ArrayKind>, options: SlidingOptions): Crop {
  const [[aName, a], [bName, b]] = Object.entries(operands);
  const mode = checkChoice(options.mode ?? "full", "mode", modes);
  const refuse = (expected: string): never => {
    const given = `${aName} has shape ${formatShape(a.shape)} and ${bName} ${formatShape(b.shape)}`;
    throw new ArgumentError(`${given}; expected ${expected}`);
  };
  if (a.shape.length !== b.shape.length) refuse("as many axes in each");
  const axes = checkAxes(options.axes ?? [...a.shape.keys()], a.shape.length).sort((x, y) => x - y);
  if (axes.length === 0 && a.shape.length > 0) refuse("one axis or more to slide along");
  const excesses = axes
    .filter((axis) => a.shape[axis] > 1 && b.shape[axis] > 1)
    .map((axis) => Math.sign(a.shape[axis] - b.shape[axis]));
  if (mode === "valid" && excesses.includes(1) && excesses.includes(-1)) {
    refuse('one to be at least as long as the other along every axis, for mode "valid"');
  }

  const extents = a.shape.map((m, axis): [origin: number, length: number] => {
    const n = b.shape[axis];
    if (!axes.includes(axis)) {
      if (m !== n && m !== 1 && n !== 1) refuse(`equal lengths, or a 1, along axis ${axis}`);
      return [0, m === 1 ? n : m];
    }
    if (m === 0 || n === 0) return [0, 0];
    if (mode === "circular") {
      if (n > m)
        refuse(`${bName} to be no longer than ${aName} along axis ${axis}, for mode "circular"`);
      return [0, m];
    }
    if (mode === "full") return [0, m + n - 1];
    return mode === "same"
      ? [Math.floor((n - 1) / 2), m]
      : [Math.min(m, n) - 1, Math.abs(m - n) + 1];
  });
  return {
    dtype: commonDType([a, b]),
    shape: extents.map(([, length]) => length),
    origin: extents.map(([origin]) => origin),
    axes,
    isCircular: mode === "circular",
  };
}
