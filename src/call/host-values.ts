/** What `copy` takes besides arrays of floats: numbers, nested lists and arrays of integers. */
import { product } from "../array/arithmetic.ts";
import {
  arrayClassOf,
  floatTypeOf,
  isComplex,
  typedArrayName,
  type DType,
  type RealDType,
} from "../array/dtype.ts";
import { ArgumentError, unexpected } from "../array/errors.ts";
import {
  asFloats,
  checkArray,
  formatShape,
  maxRank,
  type CheckedArray,
  type NdArray,
} from "../array/ndarray.ts";
import { freshArray, getDevice } from "../device/index.ts";

export type IntegerArray =
  Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array;

/** Such as an image or a recording. */
export interface IntegerNdArray extends Pick<NdArray, "shape" | "stride" | "offset"> {
  data: IntegerArray;
}

/** Lists of equal lengths. The innermost may be typed arrays. */
export type NestedList = number | ArrayLike<number> | readonly NestedList[];

/**
 * Such numbers in new memory, as `precision` if that is given, and otherwise float64. Nothing, if `x`
 * is none of these.
 */
export function convertedArray(x: unknown, precision?: RealDType): CheckedArray | undefined {
  if (typeof x === "number" || Array.isArray(x)) return flattened(x, precision);
  const described = (typedArrayName(x) === undefined ? x : { data: x }) as
    Partial<IntegerNdArray & { dtype: DType; strides: unknown }> | undefined;
  const integers = described?.data;
  if (!/^(Int|Uint)/.test(typedArrayName(integers) ?? "")) return undefined;
  const {
    shape = [integers!.length],
    stride,
    strides,
    offset,
    dtype: named = "float64",
  } = described!;
  if (isComplex(named)) {
    const expected = "expected real values; complexArray(data, shape) takes pairs";
    throw new ArgumentError(`x has integers of dtype ${named}; ${expected}`);
  }
  const dtype = precision ?? "float64";
  if (integers !== x && described!.shape === undefined) {
    throw new ArgumentError("x has data but no shape; expected { data, shape }");
  }
  const { data } = freshArray(getDevice(), dtype, [integers!.length]);
  data.set(integers!);
  return checkArray({ data, dtype, shape, stride, offset, strides } as NdArray, "x");
}

function flattened(list: unknown, precision?: RealDType): CheckedArray {
  const shape: number[] = [];
  for (let item = list; isList(item) && shape.length <= maxRank; item = item[0])
    shape.push(item.length);
  const rows: ArrayLike<number>[] = [];
  const collect = (item: unknown, axis: number, name: string): void => {
    if (!isList(item) || item.length !== shape[axis]) {
      const expected = `a list of ${shape[axis]}, since the first entries give shape ${formatShape(shape)}`;
      throw unexpected(name, item, expected);
    }
    if (axis === shape.length - 1) rows.push(asFloats(item, name));
    else for (let i = 0; i < item.length; i++) collect(item[i], axis + 1, `${name}[${i}]`);
  };
  if (shape.length === 0) rows.push([list as number]);
  else collect(list, 0, "x");

  const isSingle = rows.every((row) => floatTypeOf(row) === "float32");
  const dtype = precision ?? (isSingle ? "float32" : "float64");
  const data = new (arrayClassOf(dtype))(product(shape));
  rows.forEach((row, i) => data.set(row, i * row.length));
  return checkArray({ data, dtype, shape }, "x");
}

function isList(item: unknown): item is ArrayLike<unknown> {
  return Array.isArray(item) || typedArrayName(item) !== undefined;
}
