/** Arrays on the caller's own WebGPU buffers. */
import { product } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import { bytesOf, dtypes, type DType } from "../array/dtype.ts";
import { ArgumentError, unexpected } from "../array/errors.ts";
import { checkShape } from "../array/ndarray.ts";
import { DeviceArray, getDevice, type DeviceOptions, type GPUBufferLike } from "../device/index.ts";
import { checkOptions } from "./options.ts";

/**
 * A packed array on the start of a `GPUBuffer`, with no copy; `slice` and `reshape` give other
 * layouts. The buffer needs the usages STORAGE, COPY_SRC and COPY_DST, and stays the caller's.
 */
export function fromGpuBuffer<D extends DType>(
  buffer: GPUBufferLike,
  dtype: D,
  shape: readonly number[],
  options: Pick<DeviceOptions, "device"> = {},
): DeviceArray<D> {
  const device = getDevice(checkOptions(options, { device: true }).device ?? "webgpu");
  if (typeof buffer?.mapAsync !== "function") {
    throw unexpected("buffer", buffer, "a GPUBuffer");
  }
  if (device.wrap === undefined) {
    throw new ArgumentError(`device is ${device.name}; expected the webgpu device of the buffer`);
  }
  const lengths = checkShape(shape, "shape");
  const byteLength = product(lengths) * bytesOf(checkChoice(dtype, "dtype", dtypes));
  return new DeviceArray(device, dtype, lengths, undefined, device.wrap(buffer, byteLength));
}
