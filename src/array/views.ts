/** The arithmetic of views: other shapes and strides on the same memory, as in NumPy. */
import { clamp, product } from "./arithmetic.ts";
import { checkAxis, checkInteger } from "./checks.ts";
import { isComplex, realOf } from "./dtype.ts";
import { ArgumentError, unexpected } from "./errors.ts";
import { checkShape, formatShape, packedStride, type CheckedArray } from "./ndarray.ts";

/** Where an array's elements lie in its memory. */
export type View = Omit<CheckedArray, "data">;

/** One index, which drops its axis, or `[start, stop, step]` with any of the three left out. */
export type AxisSlice = number | readonly [start?: number, stop?: number, step?: number];

export function sliced(view: View, slices: readonly unknown[]): View {
  if (slices.length > view.shape.length) {
    const given = `there are ${slices.length} slices for shape ${formatShape(view.shape)}`;
    throw new ArgumentError(`${given}; expected at most one for each axis`);
  }
  const [shape, stride]: number[][] = [[], []];
  let { offset } = view;
  view.shape.forEach((length, axis) => {
    const given = axis < slices.length ? slices[axis] : [];
    if (typeof given === "number") {
      const index = checkInteger(given, `the index along axis ${axis}`, -length, length - 1);
      offset += (index < 0 ? index + length : index) * view.stride[axis];
      return;
    }
    const { start, count, step } = rangeOf(given, length, axis);
    shape.push(count);
    stride.push(count > 1 ? step * view.stride[axis] : 1);
    if (count > 0) offset += start * view.stride[axis];
  });
  return { dtype: view.dtype, shape, stride, offset };
}

function rangeOf(
  given: unknown,
  length: number,
  axis: number,
): Record<"start" | "count" | "step", number> {
  const isBound = (each: unknown): boolean =>
    each === undefined || each === null || Number.isInteger(each);
  if (!Array.isArray(given) || given.length > 3 || !given.every(isBound) || given[2] === 0) {
    const expected = "an index, or [start, stop, step] of whole numbers with a step that is not 0";
    throw unexpected(`the slice of axis ${axis}`, given, expected);
  }
  const [first, last, by] = given as (number | undefined | null)[];
  const step = by ?? 1;
  // Going down, the range may end before index 0.
  const [least, most] = step > 0 ? [0, length] : [-1, length - 1];
  const bound = (index: number): number => clamp(index < 0 ? index + length : index, least, most);
  const [start, stop] = [bound(first ?? -step * Infinity), bound(last ?? step * Infinity)];
  return { start, count: Math.max(0, Math.ceil((stop - start) / step)), step };
}

export function transposed(view: View, axes: unknown = [...view.shape.keys()].reverse()): View {
  const rank = view.shape.length;
  const order = Array.isArray(axes) ? Array.from(axes, (axis) => checkAxis(axis, rank)) : undefined;
  if (order?.length !== rank || new Set(order).size !== rank) {
    throw unexpected("axes", axes, `each of the ${rank} axes once`);
  }
  return {
    ...view,
    shape: order.map((axis) => view.shape[axis]),
    stride: order.map((axis) => view.stride[axis]),
  };
}

export function reshaped(view: View, lengths: unknown): View {
  const shape = completed(lengths, product(view.shape));
  if (shape.includes(0)) return { ...view, shape, stride: packedStride(shape) };
  // From the last axis back, each new one takes a factor of a run of evenly spaced elements.
  const stride = shape.map(() => 1);
  let [old, left, step] = [view.shape.length, 1, 1];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    while (left % shape[axis] !== 0) {
      if (view.shape[--old] === 1) continue;
      if (left === 1) step = view.stride[old];
      if (view.stride[old] !== step * left) {
        const given = `shape ${formatShape(view.shape)} with stride ${formatShape(view.stride)}`;
        throw new ArgumentError(
          `${given} has no view of shape ${formatShape(shape)}; reshape a copy(x)`,
        );
      }
      left *= view.shape[old];
    }
    stride[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return { ...view, shape, stride };
}

/** One length may be −1, for whatever is left. */
function completed(lengths: unknown, count: number): number[] {
  const open = Array.isArray(lengths) ? lengths.indexOf(-1) : -1;
  const shape = checkShape(open < 0 ? lengths : (lengths as unknown[]).with(open, 1), "shape");
  if (open >= 0) shape[open] = Math.floor(count / product(shape));
  if (product(shape) === count) return shape;
  throw unexpected("shape", lengths, `one of ${count} elements`);
}

/** The real parts (0) or the imaginary parts (1). */
export function partOf(view: View, part: 0 | 1): View {
  const { dtype, shape, stride, offset } = view;
  if (isComplex(dtype)) {
    return {
      dtype: realOf(dtype),
      shape,
      stride: stride.map((each) => 2 * each),
      offset: 2 * offset + part,
    };
  }
  if (part === 0) return view;
  throw new ArgumentError(`x is ${dtype}; expected complex64 or complex128`);
}

/** The strides under which an array repeats to `shape`, as in NumPy's broadcasting. */
export function broadcastStride(
  view: Pick<View, "shape" | "stride">,
  shape: readonly number[],
  name: string,
): number[] {
  const missing = shape.length - view.shape.length;
  if (
    missing < 0 ||
    view.shape.some((length, axis) => length !== 1 && length !== shape[missing + axis])
  ) {
    const given = `${name} has shape ${formatShape(view.shape)}`;
    throw new ArgumentError(`${given}; expected one that broadcasts to ${formatShape(shape)}`);
  }
  return shape.map((_, axis) =>
    (view.shape[axis - missing] ?? 1) === 1 ? 0 : view.stride[axis - missing],
  );
}
