/** The arrays that all sides of a case share. */
import { product } from "../../src/array/arithmetic.ts";
import { arrayClassOf, partsOf, type DType } from "../../src/array/dtype.ts";
import { koffi } from "../../src/device/host/koffi.ts";
import type { NdArray } from "../../src/index.ts";

/** An ordinary array, but aligned to a cache line, as the peers like it. */
export function alignedArray(dtype: DType, shape: readonly number[]): NdArray {
  const Floats = arrayClassOf(dtype);
  const length = product(shape) * partsOf(dtype);
  const memory = new ArrayBuffer(length * Floats.BYTES_PER_ELEMENT + 64);
  const start = Number(-koffi().address(memory) & 63n);
  return { data: new Floats(memory, start, length), dtype, shape };
}
