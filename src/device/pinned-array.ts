import { product } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import { arrayClassOf, bytesOf, dtypes, type DType, type FloatArray } from "../array/dtype.ts";
import { checkShape, type NdArray } from "../array/ndarray.ts";
import { hasThreadGroups } from "../kernel/index.ts";
import { forgotten } from "./device-array.ts";
import { zeroedArray } from "./fresh-array.ts";
import { poolOf } from "./pool.ts";
import { getDevice, type DeviceOptions } from "./select.ts";

export interface PinnedArray extends NdArray, Disposable {
  /** Lets the system page the memory again. The array stays usable, as an ordinary one. */
  dispose(): void;
}

/**
 * A zeroed host array that a GPU reads and writes at the full speed of its link. Other arrays are
 * staged through pinned memory on the way. For a CPU device it is an ordinary array.
 */
export function pinnedArray(
  dtype: DType,
  shape: readonly number[],
  device?: DeviceOptions["device"],
): PinnedArray {
  const chosen = getDevice(device);
  checkChoice(dtype, "dtype", dtypes);
  const lengths = checkShape(shape, "shape");
  if (!hasThreadGroups(chosen.target)) {
    return { ...zeroedArray(chosen, dtype, lengths), dispose() {}, [Symbol.dispose]() {} };
  }
  const memory = poolOf(chosen).allocate(product(lengths) * bytesOf(dtype), "pinned");
  const data = memory.view<FloatArray>(arrayClassOf(dtype)).fill(0);
  const { allocation } = memory;
  forgotten.register(data, allocation.free.bind(allocation), data);
  const dispose = (): void => {
    if (forgotten.unregister(data)) allocation.free();
  };
  return { data, dtype, shape: lengths, dispose, [Symbol.dispose]: dispose };
}
