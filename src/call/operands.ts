/** Callers' arrays, on the host or on a device: their types, their layouts and their memory. */
import {
  arrayClassOf,
  complexOf,
  floatTypeOf,
  isComplex,
  partsOf,
  realOf,
} from "../array/dtype.ts";
import type { DType, FloatArray, RealDType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { layoutOf, packedLayout, type Layout } from "../array/layout.ts";
import { checkArray, checkKind, checkOutput, sameShape, spannedData } from "../array/ndarray.ts";
import type { ArrayInput, ArrayKind, BufferOf, DTypeOf, NdArray } from "../array/ndarray.ts";
import { DeviceArray, type Memory } from "../device/index.ts";
import type { InputKind } from "./solver.ts";

/** An array on the host or on a device. */
export type AnyArray = ArrayInput | DeviceArray;

/** What a call returns: `out` if there is one, or else a fresh array where the input lies. */
export type Result<X, Out = undefined, D extends DType = DType> = Out extends DeviceArray
  ? DeviceArray<D>
  : Out extends ArrayInput
    ? NdArray<D, BufferOf<Out>>
    : X extends DeviceArray
      ? DeviceArray<D>
      : NdArray<D, ArrayBuffer>;

/** The narrowest dtype that holds `D` and every element of `X`. A plain number widens nothing. */
export type Widened<D extends DType, X> = X extends number ? D : Wider<D, DTypeOf<X>>;

type Wider<A extends DType, B extends DType> = A extends "float32" | B
  ? B
  : B extends "float32"
    ? A
    : "complex128";

/** An input once lists of numbers have become typed arrays. */
export type Given = NdArray | FloatArray | DeviceArray | number;

/** The narrowest dtype that holds every array among the inputs; float64 if there is none. */
export function commonDType(inputs: readonly InputKind[]): DType {
  const dtypes = inputs.filter(({ isNumber }) => isNumber !== true).map(({ dtype }) => dtype);
  const isSingle = dtypes.length > 0 && dtypes.every((dtype) => realOf(dtype) === "float32");
  const real: RealDType = isSingle ? "float32" : "float64";
  return dtypes.some(isComplex) ? complexOf(real) : real;
}

/** Checks an input in full. */
export function inputLayout(x: AnyArray, name: string): Layout {
  return x instanceof DeviceArray ? x.layout : layoutOf(checkArray(x, name));
}

/** Checks in full that `out` can take a result of this kind. */
export function outputLayout(out: AnyArray | undefined, kind: ArrayKind): Layout {
  if (out === undefined) return packedLayout(kind);
  if (!(out instanceof DeviceArray)) return layoutOf(checkOutput(out, kind.dtype, kind.shape));
  checkKind(out, "out", kind.dtype, kind.shape);
  return out.layout;
}

/** The span of an array whose dtype, shape and strides are known to be those of `layout`. */
export function memoryOf(x: Exclude<Given, number>, layout: Layout, name: string): Memory {
  if (ArrayBuffer.isView(x)) return x;
  if (x instanceof DeviceArray) return x.memory;
  const { data, offset = 0 } = x;
  const parts = partsOf(layout.dtype);
  const start = Number.isInteger(offset) ? (offset - layout.offset) * parts : -1;
  const end = start + layout.span * parts;
  const fits = floatTypeOf(data) === realOf(layout.dtype) && start >= 0 && end <= data.length;
  if (!fits) return spannedData(checkArray(x, name));
  return end - start === data.length ? data : data.subarray(start, end);
}

/** Whether `out` is plainly of this kind. Whatever is not gets the full checks. */
export function isOfKind(
  out: AnyArray,
  { dtype, shape }: ArrayKind,
): out is Exclude<Given, number> {
  if (ArrayBuffer.isView(out)) {
    return floatTypeOf(out) === dtype && shape.length === 1 && shape[0] === out.length;
  }
  const given = (out as NdArray | null)?.shape as unknown;
  return Array.isArray(given) && sameShape(given, shape) && (out as NdArray).dtype === dtype;
}

const leastNormalFloat32 = 2 ** -126;

/** A plain number as the data of a 0-D array. */
export function storeNumber(
  value: number,
  name: string,
  dtype: DType,
  data?: FloatArray,
): FloatArray {
  data ??= new (arrayClassOf(dtype))(partsOf(dtype));
  data[0] = value;
  if (Number.isFinite(value) && !Number.isFinite(data[0])) throw outOfRange(value, name, dtype);
  return data;
}

/** A number that is too small for its dtype is harmless beside larger ones, but may explain a failure. */
export function checkNotTiny(value: number, name: string, dtype: DType): void {
  const isLost = Math.abs(value) < leastNormalFloat32 && Math.fround(value) !== value;
  if (isLost && realOf(dtype) === "float32") throw outOfRange(value, name, dtype);
}

function outOfRange(value: number, name: string, dtype: DType): ArgumentError {
  const expected = "expected a size from 1.2e-38 to 3.4e38, or arrays of double precision";
  return new ArgumentError(`${name} is ${value}, which ${dtype} cannot hold; ${expected}`);
}
