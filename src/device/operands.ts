/** Callers' arrays, on the host or on a device, and where a call's result goes. */
import type { DType } from "../array/dtype.ts";
import { checkArray, checkKind, checkOutput, mayOverlap, spannedData } from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray, NdArray } from "../array/ndarray.ts";
import { DeviceArray } from "./device-array.ts";
import type { Device, Memory } from "./device.ts";
import { freshArray } from "./fresh-array.ts";

/** An array on the host or on a device. */
export type AnyArray = ArrayInput | DeviceArray;

/** What a call returns: `out` if there is one, or else a fresh array where the input lies. */
export type Result<X, Out = undefined> = Out extends DeviceArray
  ? DeviceArray
  : Out extends ArrayInput
    ? NdArray
    : X extends DeviceArray
      ? DeviceArray
      : NdArray;

export type Checked = CheckedArray | DeviceArray;

export function checkInput(x: AnyArray, name: string): Checked {
  return x instanceof DeviceArray ? x : checkArray(x, name);
}

/** The result as the caller gets it, and as a program does. */
export function resultFor(
  device: Device,
  { dtype, shape }: { readonly dtype: DType; readonly shape: readonly number[] },
  out: AnyArray | undefined,
  staysOnDevice: boolean,
): [result: NdArray | DeviceArray, checked: Checked] {
  const result =
    out ??
    (staysOnDevice ? new DeviceArray(device, dtype, shape) : freshArray(device, dtype, shape));
  if (result instanceof DeviceArray) {
    checkKind(result, "out", dtype, shape);
    return [result, result];
  }
  const checked = checkOutput(result, dtype, shape);
  return ["shape" in result ? result : { data: checked.data, dtype, shape: [...shape] }, checked];
}

export function overlaps(a: Checked, b: Checked): boolean {
  return a instanceof DeviceArray || b instanceof DeviceArray ? a === b : mayOverlap(a, b);
}

export function bindingOf(array: Checked): Memory {
  return array instanceof DeviceArray ? array.memory : spannedData(array);
}
