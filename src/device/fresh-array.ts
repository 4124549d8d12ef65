/** Host arrays for results. Getting their memory can cost more than computing them. */
import { resultBuffer } from "#devices";
import { product } from "../array/arithmetic.ts";
import { arrayClassOf, bytesOf, partsOf, type DType, type FloatArray } from "../array/dtype.ts";
import { OutOfMemoryError } from "../array/errors.ts";
import { bytesIn, formatShape, type NdArray } from "../array/ndarray.ts";
import type { Device } from "./device.ts";
import type { Arena } from "./pool.ts";

/** Up to this size, the engine's own allocation is as quick as any. */
const smallBytes = 2 ** 10;

/** A packed array. Unless it is to be of zeros, it must be filled before a caller sees it. */
export function freshArray<D extends DType>(
  device: Device,
  dtype: D,
  shape: readonly number[],
  content?: "undefined" | "zeros",
): NdArray<D, ArrayBuffer>;
export function freshArray(
  device: Device,
  dtype: DType,
  shape: readonly number[],
  content: "undefined" | "zeros" = "undefined",
): NdArray {
  const byteLength = bytesIn({ dtype, shape });
  const floats = arrayClassOf(dtype);
  try {
    if (byteLength <= smallBytes) {
      return { data: new floats(product(shape) * partsOf(dtype)), dtype, shape: [...shape] };
    }
    const buffer = resultBuffer(byteLength, content);
    device.adviseFresh?.(buffer);
    return { data: new floats(buffer), dtype, shape: [...shape] };
  } catch (cause) {
    const what = `a ${dtype} array of shape ${formatShape(shape)}`;
    throw new OutOfMemoryError(`${what} is too large to hold in memory`, { cause });
  }
}

/** Floats that last as long as the arena. They are pooled where they can be, since fresh pages fault. */
export function hostScratch(arena: Arena, dtype: DType, length: number): FloatArray {
  if (!arena.device.sharesHostMemory) return freshArray(arena.device, dtype, [length]).data;
  return arena.borrow(length * bytesOf(dtype)).view<FloatArray>(arrayClassOf(dtype));
}
