import { forEachRun, offsetWithin, wholeBox, type Box } from "./box.ts";
import { bytesOf, partsOf, type DType, type TypedArray } from "./dtype.ts";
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

/** The part of a store from `start` on. */
export function storeFrom(store: Store, start: number): Store {
  return {
    read: (byteOffset, target) => store.read(start + byteOffset, target),
    write: (byteOffset, source) => store.write(start + byteOffset, source),
  };
}

/** The elements of a box of a stored array, and their strides in memory. */
export type BoxData = Pick<CheckedArray, "data" | "stride">;

/** Reads a box in the longest runs that the two layouts share. */
export function readBox(array: StoredArray, box: Box, into: BoxData): void {
  forEachStoredRun(array, box, into, (byteOffset, run) => array.store.read(byteOffset, run));
}

export function writeBox(array: StoredArray, box: Box, from: BoxData): void {
  forEachStoredRun(array, box, from, (byteOffset, run) => array.store.write(byteOffset, run));
}

function forEachStoredRun(
  { dtype, shape, stride }: StoredArray,
  box: Box,
  memory: BoxData,
  visit: (byteOffset: number, run: TypedArray) => void,
): void {
  const first = offsetWithin(box, wholeBox(shape), stride);
  const [parts, bytes] = [partsOf(dtype), bytesOf(dtype)];
  forEachRun(box.shape, stride, memory.stride, (stored, held, length) => {
    visit((first + stored) * bytes, memory.data.subarray(held * parts, (held + length) * parts));
  });
}
