/** Host arrays for results. Getting their memory can cost more than computing them. */
import { product } from "../array/arithmetic.ts";
import { arrayClassOf, bytesOf, partsOf, type DType } from "../array/dtype.ts";
import { OutOfMemoryError } from "../array/errors.ts";
import { formatShape, type NdArray } from "../array/ndarray.ts";
import type { Device } from "./device.ts";

/** Up to this size, the engine's own allocation is as quick as any. */
const smallBytes = 2 ** 10;

/** A packed array of undefined content. All of it must be written before a caller sees it. */
export function freshArray(device: Device, dtype: DType, shape: readonly number[]): NdArray {
  return hostArray(device, dtype, shape, "undefined");
}

/** A packed array of zeros. */
export function zeroedArray(device: Device, dtype: DType, shape: readonly number[]): NdArray {
  return hostArray(device, dtype, shape, "zeros");
}

function hostArray(
  device: Device,
  dtype: DType,
  shape: readonly number[],
  content: "undefined" | "zeros",
): NdArray {
  const byteLength = product(shape) * bytesOf(dtype);
  const floats = arrayClassOf(dtype);
  try {
    countTowardsBatch(byteLength);
    const buffer = byteLength <= smallBytes ? undefined : device.hostBuffer?.(byteLength, content);
    const data =
      buffer === undefined ? new floats(product(shape) * partsOf(dtype)) : new floats(buffer);
    return { data, dtype, shape: [...shape] };
  } catch (cause) {
    const what = `a ${dtype} array of shape ${formatShape(shape)}`;
    throw new OutOfMemoryError(`${what} is too large to hold in memory`, { cause });
  }
}

const batchBytes = 2 ** 25 - 2 ** 16;
let bytesUntilBatch = batchBytes;

/**
 * The collector frees dead results in batches of about 32 MiB. glibc hands such a batch back to the
 * system, and every page of the next results then faults, unless it has once freed a mapped block of
 * that size: see M_MMAP_THRESHOLD in mallopt(3). So the first batch gets such a block, never touched.
 */
function countTowardsBatch(byteLength: number): void {
  if (bytesUntilBatch <= 0) return;
  bytesUntilBatch -= byteLength;
  if (bytesUntilBatch <= 0) new ArrayBuffer(batchBytes);
}
