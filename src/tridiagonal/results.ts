/** Where a solution goes, and how it is kept from overwriting what it is computed from. */
import type { FloatArray } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkKind, checkOutput, mayOverlap, sameShape, type NdArray } from "../array/ndarray.ts";
import { DeviceArray, freshArray, type Device } from "../device/index.ts";
import { copyOf, type Operand } from "./operands.ts";

export type Output = NdArray | FloatArray | DeviceArray;

/** The result is `out`, if that is given, and otherwise lies where `rhs` does. */
export type Solution<Rhs, Out> = Out extends DeviceArray
  ? DeviceArray
  : Out extends Output
    ? NdArray
    : Rhs extends DeviceArray
      ? DeviceArray
      : NdArray;

/** The array to write, both as the caller gets it back and as it is checked. */
export function outputFor(
  device: Device,
  rhs: Operand,
  given: Output | undefined,
): { result: NdArray | DeviceArray; out: Operand } {
  const { dtype, shape } = rhs;
  const result =
    given ??
    (rhs instanceof DeviceArray
      ? new DeviceArray(device, dtype, shape)
      : freshArray(device, dtype, shape));
  if (result instanceof DeviceArray) {
    checkKind(result, "out", dtype, shape);
    return { result, out: result };
  }
  const out = checkOutput(result, dtype, shape);
  return {
    result: ArrayBuffer.isView(result) ? { data: result, dtype, shape: [...shape] } : result,
    out,
  };
}

/** The input, or a copy if writing `out` would change it. An `rhs` that is `out` becomes that. */
export function apartFrom(out: Operand, input: Operand, name: string): Operand {
  if (out instanceof DeviceArray || input instanceof DeviceArray) {
    if (out !== input || name === "rhs") return input;
    throw new ArgumentError(`out is the device array ${name}; expected another`);
  }
  const isOut =
    input.data === out.data && input.offset === out.offset && sameShape(input.stride, out.stride);
  if (isOut && name === "rhs") return out;
  return mayOverlap(out, input) ? copyOf(input) : input;
}
