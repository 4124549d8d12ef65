import { forEachRun, offsetWithin, wholeBox, type Box } from "./box.ts";
import { bytesOf, elementsOf, type DType, type TypedArray } from "./dtype.ts";
import type { CheckedArray } from "./ndarray.ts";

/** Bytes that may be too many to hold in memory, such as the data part of a file. */
export interface Store {
  /** Fills `target` with the bytes from `byteOffset` on. */
  read(byteOffset: number, target: TypedArray): void;
  write(byteOffset: number, source: TypedArray): void;
}

/** An array whose elements lie in a store, from its first byte on. */
export interface StoredArray {
  readonly store: Store;
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly stride: readonly number[];
}

/** Moves a box between a store and memory, in the longest runs that the two layouts share. */
export function moveBox(
  direction: keyof Store,
  { store, dtype, shape, stride }: StoredArray,
  box: Box,
  memory: Pick<CheckedArray, "data" | "stride">,
): void {
  const first = offsetWithin(box, wholeBox(shape), stride);
  const bytes = bytesOf(dtype);
  forEachRun(box.shape, stride, memory.stride, (stored, held, length) => {
    store[direction]((first + stored) * bytes, elementsOf(memory.data, dtype, held, length));
  });
}
