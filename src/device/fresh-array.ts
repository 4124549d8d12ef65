import { product } from "../array/arithmetic.ts";
import { arrayClassOf, partsOf, type DType } from "../array/dtype.ts";
import { OutOfMemoryError } from "../array/errors.ts";
import { formatShape, type NdArray } from "../array/ndarray.ts";
import type { Device } from "./device.ts";

/** A zeroed, packed host array for a result that `device` will write. */
export function freshArray(device: Device, dtype: DType, shape: readonly number[]): NdArray {
  try {
    const data = new (arrayClassOf(dtype))(product(shape) * partsOf(dtype));
    device.adviseFresh?.(data);
    return { data, dtype, shape: [...shape] };
  } catch (cause) {
    const what = `a ${dtype} array of shape ${formatShape(shape)}`;
    throw new OutOfMemoryError(`${what} is too large to hold in memory`, { cause });
  }
}
