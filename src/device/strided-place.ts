/** Arrays as launches see them. */

import { bytesOf, type DType } from "../array/dtype.ts";
import { bytesIn, packedStride, type ArrayKind } from "../array/ndarray.ts";
import { offsetBy, temporary, type Reference } from "./launch.ts";

/** An array on a device. Strides count elements, and may be negative or, in a source, zero. */
export interface StridedPlace {
  /** The element whose indices are all zero. */
  readonly start: Reference;
  readonly dtype: DType;
  readonly stride: readonly number[];
}

export function packedAt(start: Reference, { dtype, shape }: ArrayKind): StridedPlace & ArrayKind {
  return { start, dtype, shape, stride: packedStride(shape) };
}

export function temporaryArray(dtype: DType, shape: readonly number[]): StridedPlace & ArrayKind {
  return packedAt(temporary(bytesIn({ dtype, shape })), { dtype, shape });
}

/** The same array, from one index of an axis on. Its shape is left as it was. */
export function startingAt<A extends StridedPlace>(array: A, axis: number, index: number): A {
  const byteOffset = index * array.stride.at(axis)! * bytesOf(array.dtype);
  return { ...array, start: offsetBy(array.start, byteOffset) };
}
