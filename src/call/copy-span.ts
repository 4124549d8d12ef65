/** Copies between two arrays that do not overlap, in any layouts and dtypes. */
import { bytesOf, type FloatArray } from "../array/dtype.ts";
import { layoutOf, type Layout } from "../array/layout.ts";
import { isPacked, packedStride, spannedData, type CheckedArray } from "../array/ndarray.ts";
import { copyLaunch, DeviceMemory, freshArray, getDevice } from "../device/index.ts";
import {
  offsetBy,
  queueJob,
  slot,
  threadLimit,
  type Device,
  type Memory,
  type Program,
  type Slot,
} from "../device/index.ts";
import { addToKey, cached, compile } from "./plan-cache.ts";
import type { Operand } from "./solver.ts";

/** Below this, finding a program takes longer than the engine's own copy. */
const smallBytes = 2 ** 18;

/** Whether a typed array's own `set` is the quickest copy. Wasm would take the data into its memory and out again. */
export function suitsEngine({ byteLength }: Memory): boolean {
  return byteLength < smallBytes || !getDevice().sharesHostMemory;
}

export function operandIn(home: Slot, layout: Layout): Operand {
  return { ...layout, slot: home, start: offsetBy(home, layout.offset * bytesOf(layout.dtype)) };
}

/** The gaps in a strided output must survive a trip to the device. */
export function outputSlot(layout: Layout): Slot {
  return slot(isPacked(layout) ? "write" : "update");
}

/** A span, and where the elements lie in it. */
export type Span = readonly [memory: Memory, layout: Layout];

/** Runs on `holder`, which has any device memory among the two, or else on the default device. */
export function copySpan(
  [source, from]: Span,
  [target, to]: Span,
  threads?: number,
  holder?: Device,
): void {
  const isOnHost = !(source instanceof DeviceMemory || target instanceof DeviceMemory);
  const isPlain = from.dtype === to.dtype && isPacked(from) && isPacked(to);
  if (isOnHost && isPlain && suitsEngine(source)) {
    return (target as FloatArray).set(source as FloatArray);
  }
  const device = isOnHost ? getDevice() : holder!;
  const program = copyProgram(device, from, to, threads);
  if (!program.runByShortcut([source, target])) queueJob(device, program.job([source, target]));
}

export function copyProgram(device: Device, from: Layout, to: Layout, threads?: number): Program {
  const limit = threadLimit(device, threads);
  const key = [copyProgram, device, limit, from.dtype, to.dtype, from.offset, to.offset];
  return cached(addToKey(key, [from.shape, from.stride, to.stride]), (charge) => {
    const [a, b] = [operandIn(slot("read"), from), operandIn(outputSlot(to), to)];
    return compile(
      charge,
      device,
      [a.slot, b.slot],
      [copyLaunch(device.target, from.shape, a, b, limit)],
    );
  });
}

export function copyArray(from: CheckedArray, to: CheckedArray, threads?: number): void {
  copySpan([spannedData(from), layoutOf(from)], [spannedData(to), layoutOf(to)], threads);
}

/** A packed copy that shares nothing with `array`. */
export function copyOf(array: CheckedArray, dtype = array.dtype): CheckedArray {
  const { data } = freshArray(getDevice(), dtype, array.shape);
  const copy = { data, dtype, shape: array.shape, stride: packedStride(array.shape), offset: 0 };
  copyArray(array, copy);
  return copy;
}

/** The elements in row-major order: the array's own data if it is packed, or else a copy. */
export function packedData(array: CheckedArray): FloatArray {
  return isPacked(array) ? spannedData(array) : copyOf(array).data;
}
