import { product } from "../array/arithmetic.ts";
import { checkChoice, checkNoOptions } from "../array/checks.ts";
import { arrayClassOf, bytesOf, dtypes, type DType } from "../array/dtype.ts";
import { checkShape, type NdArray } from "../array/ndarray.ts";
import { hasThreadGroups } from "../kernel/index.ts";
import { forgotten } from "./device-array.ts";
import { freshArray } from "./fresh-array.ts";
import { poolOf } from "./pool.ts";
import { getDevice, type DeviceOptions } from "./select.ts";

export interface PinnedArray<D extends DType = DType> extends NdArray<D, ArrayBuffer>, Disposable {
  /** Lets the system page the memory again. The array stays usable, as an ordinary one. */
  dispose(): void;
}

/**
 * A zeroed host array that a GPU reads and writes at the full speed of its link. Other arrays are
 * staged through pinned memory on the way. For a CPU device it is an ordinary array.
 */
export function pinnedArray<D extends DType>(
  dtype: D,
  shape: readonly number[],
  device?: DeviceOptions["device"],
): PinnedArray<D>;
export function pinnedArray(
  dtype: DType,
  shape: readonly number[],
  device?: DeviceOptions["device"],
): PinnedArray {
  checkNoOptions(arguments, 3);
  const chosen = getDevice(device);
  checkChoice(dtype, "dtype", dtypes);
  const lengths = checkShape(shape, "shape");
  if (!hasThreadGroups(chosen.target)) {
    return { ...freshArray(chosen, dtype, lengths, "zeros"), dispose() {}, [Symbol.dispose]() {} };
  }
  const memory = poolOf(chosen).allocate(product(lengths) * bytesOf(dtype), "pinned");
  const data = memory.view<PinnedArray["data"]>(arrayClassOf(dtype)).fill(0);
  const { allocation } = memory;
  forgotten.register(data, allocation.free.bind(allocation), data);
  const dispose = (): void => {
    if (forgotten.unregister(data)) allocation.free();
  };
  return { data, dtype, shape: lengths, dispose, [Symbol.dispose]: dispose };
}
