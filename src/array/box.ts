import { product } from "./arithmetic.ts";
import { checkNoOptions } from "./checks.ts";
import { shareOf } from "./communicator.ts";
import { LoopNest } from "./loop-nest.ts";

/** A rectangular part of an array: its first index and its length along each axis. */
export interface Box {
  readonly start: readonly number[];
  readonly shape: readonly number[];
}

export function wholeBox(shape: readonly number[]): Box {
  return { start: shape.map(() => 0), shape };
}

/** The box with another extent along one axis. */
export function withExtent(box: Box, axis: number, start: number, length: number): Box {
  return { start: box.start.with(axis, start), shape: box.shape.with(axis, length) };
}

/** Part `part` of an array cut along `axis` into `parts` slabs, as even as can be. */
export function slabOf(shape: readonly number[], axis: number, parts: number, part: number): Box {
  checkNoOptions(arguments, 4);
  const { start, end } = shareOf(shape[axis], parts, part);
  return withExtent(wholeBox(shape), axis, start, end - start);
}

export function volumeOf(box: Box): number {
  return product(box.shape);
}

/** What two boxes share, or `undefined` if they share nothing. */
export function intersect(a: Box, b: Box): Box | undefined {
  const [start, shape]: number[][] = [[], []];
  for (let axis = 0; axis < a.shape.length; axis++) {
    start[axis] = Math.max(a.start[axis], b.start[axis]);
    const end = Math.min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]);
    shape[axis] = end - start[axis];
    if (shape[axis] <= 0) return undefined;
  }
  return { start, shape };
}

/** Elements from the first of `outer` to the first of `inner`, under `stride`. */
export function offsetWithin(inner: Box, outer: Box, stride: readonly number[]): number {
  return stride.reduce(
    (sum, step, axis) => sum + step * (inner.start[axis] - outer.start[axis]),
    0,
  );
}

/** The strides of a packed array whose axes nest in the same order as under `stride`. */
export function packedLike(shape: readonly number[], stride: readonly number[]): number[] {
  const innermostFirst = [...shape.keys()].sort(
    (a, b) => Math.abs(stride[a]) - Math.abs(stride[b]) || b - a,
  );
  const packed = [...shape];
  innermostFirst.reduce((step, axis) => (packed[axis] = step) * shape[axis], 1);
  return packed;
}

/** Elements in each run that is contiguous under both strides. */
export function runLength(
  shape: readonly number[],
  fromStride: readonly number[],
  toStride: readonly number[],
): number {
  const inner = LoopNest.of(shape, fromStride, toStride).merged().dimensions.at(-1);
  return inner?.from === 1 && inner.to === 1 ? inner.length : 1;
}

/** Calls `visit` for each run of elements that is contiguous under both strides. */
export function forEachRun(
  shape: readonly number[],
  fromStride: readonly number[],
  toStride: readonly number[],
  visit: (from: number, to: number, length: number) => void,
): void {
  const length = runLength(shape, fromStride, toStride);
  const all = LoopNest.of(shape, fromStride, toStride).merged().dimensions;
  const dimensions = length > 1 ? all.slice(0, -1) : all;
  const walk = (depth: number, from: number, to: number): void => {
    if (depth === dimensions.length) return visit(from, to, length);
    const dimension = dimensions[depth];
    for (let i = 0; i < dimension.length; i++) {
      walk(depth + 1, from + i * dimension.from, to + i * dimension.to);
    }
  };
  if (product(shape) > 0) walk(0, 0, 0);
}
