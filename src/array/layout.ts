/** Where an array's elements lie in its span, which is the least run of memory that holds them. */
import { isPacked, packedStride, spanOf, type ArrayKind, type CheckedArray } from "./ndarray.ts";

export interface Layout extends ArrayKind {
  readonly stride: readonly number[];
  /** Elements from the start of the span to the one whose indices are all zero. */
  readonly offset: number;
  /** Elements in the span. */
  readonly span: number;
}

export function packedLayout({ dtype, shape }: ArrayKind): Layout {
  const stride = packedStride(shape);
  return { dtype, shape, stride, offset: 0, span: spanOf({ shape, stride, offset: 0 })[1] };
}

export function layoutOf(array: Omit<CheckedArray, "data">): Layout {
  if (isPacked(array)) return packedLayout(array);
  const { dtype, shape, stride, offset } = array;
  const [start, end] = spanOf(array);
  return { dtype, shape, stride, offset: offset - start, span: end - start };
}

/** Whether two arrays that start at one place have every element in common. */
export function sameLayout(a: Layout, b: Layout): boolean {
  const isSameAlong = (length: number, axis: number): boolean =>
    length === b.shape[axis] && (length === 1 || a.stride[axis] === b.stride[axis]);
  return a.dtype === b.dtype && a.shape.length === b.shape.length && a.shape.every(isSameAlong);
}
