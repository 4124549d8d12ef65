import type { DType, TypedArray } from "./dtype.ts";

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
