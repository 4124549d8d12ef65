/** Which device a call runs on, and where its arrays lie meanwhile. */
import { arrayClassOf, bytesOf, type FloatArray } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import type { Layout } from "../array/layout.ts";
import {
  Arena,
  DeviceArray,
  DeviceMemory,
  download,
  freshArray,
  getDevice,
  hostScratch,
} from "../device/index.ts";
import type { Device, DeviceOptions, Job, Memory } from "../device/index.ts";
import { hasThreadGroups } from "../kernel/index.ts";

/** Below this, a CPU device copies an array for each program sooner than a job could keep it there. */
const maxRecopiedBytes = 2 ** 17;

/** The device for a call: the one that holds its device arrays, or else the one asked for. */
export function deviceFor(name: DeviceOptions["device"], operands: readonly unknown[]): Device {
  let device = name === undefined ? undefined : getDevice(name);
  for (const operand of operands) {
    if (!(operand instanceof DeviceArray) || operand.device === (device ??= operand.device))
      continue;
    const other = operand.device.name === device.name ? "another device" : device.name;
    const where = `an array is on ${operand.device.name}, but the call runs on ${other}`;
    throw new ArgumentError(`${where}; move it with toDevice(array.read(), device)`);
  }
  return device ?? getDevice();
}

/** Whether a call of several programs should bring its host arrays to the device once for them all. */
export function paysToKeepOn(device: Device, layouts: readonly Layout[]): boolean {
  const isLarge = ({ span, dtype }: Layout): boolean => span * bytesOf(dtype) >= maxRecopiedBytes;
  return !device.sharesHostMemory && (hasThreadGroups(device.target) || layouts.some(isLarge));
}

/** Memory for a packed array on the same side as `beside`, and the way to give it back. */
export function scratchBeside(
  device: Device,
  beside: Memory,
  { dtype, span }: Layout,
): [Memory, release: () => void] {
  const isOnDevice = beside instanceof DeviceMemory;
  const arena = new Arena(isOnDevice ? device : getDevice());
  const memory = isOnDevice ? arena.borrow(span * bytesOf(dtype)) : hostScratch(arena, dtype, span);
  return [memory, () => arena.release()];
}

export function* onHost(device: Device, memory: Memory, { dtype, span }: Layout): Job<FloatArray> {
  if (!(memory instanceof DeviceMemory)) return memory as FloatArray;
  if (device.sharesHostMemory) return memory.view<FloatArray>(arrayClassOf(dtype));
  return yield* download(memory, freshArray(device, dtype, [span]).data);
}
