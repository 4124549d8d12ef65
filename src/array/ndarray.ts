import { product } from "./arithmetic.ts";
import { checkChoice, checkInteger, checkNoOptions } from "./checks.ts";
import {
  arrayClassOf,
  bytesOf,
  complexOf,
  dtypes,
  floatTypeOf,
  partsOf,
  realOf,
  typedArrayName,
} from "./dtype.ts";
import type { ComplexOf, DataOf, DType, FloatArray } from "./dtype.ts";
import { ArgumentError, describeValue, unexpected } from "./errors.ts";

/** A row-major array. Complex values are interleaved: real part, then imaginary part. */
export interface NdArray<
  D extends DType = DType,
  Memory extends ArrayBufferLike = ArrayBufferLike,
> {
  data: DataOf<Memory>[D];
  dtype: D;
  shape: readonly number[];
  /** Elements between neighbours along each axis; a complex value is one element. */
  stride?: readonly number[];
  /** Elements before the one whose indices are all zero. */
  offset?: number;
}

/** A dtype and a shape. */
export interface ArrayKind<D extends DType = DType> {
  readonly dtype: D;
  readonly shape: readonly number[];
}

/** The dtype of an array, or the one that bare numbers are read as. */
export type DTypeOf<X> = X extends { dtype: infer D extends DType }
  ? D
  : X extends Float32Array
    ? "float32"
    : X extends Float64Array | readonly number[]
      ? "float64"
      : Float32Array extends X
        ? "float32" | "float64"
        : "float64";

/** What the data of a view of `X` lies in. A copy has an ArrayBuffer of its own. */
export type BufferOf<X> = X extends
  readonly number[] | { buffer: ArrayBuffer } | { data: { buffer: ArrayBuffer } }
  ? ArrayBuffer
  : ArrayBufferLike;

/** An array, or bare numbers that stand for a real 1-D array. */
export type ArrayInput = NdArray | FloatArray | readonly number[];

/** An array whose every element is known to lie inside its data. */
export type CheckedArray = Readonly<Required<NdArray>>;

export const maxRank = 32;

/** A real array. A float typed array is viewed; other numbers are copied to float64. */
export function realArray<X extends ArrayLike<number>>(
  data: X,
  shape?: readonly number[],
): NdArray<DTypeOf<X>, BufferOf<X>>;
export function realArray(data: ArrayLike<number>, shape?: readonly number[]): NdArray {
  checkNoOptions(arguments, 2);
  const floats = asFloats(data, "data");
  return packedArray(floats, floatTypeOf(floats)!, shape);
}

/** The real and the imaginary parts of complex values. */
export interface SplitParts {
  re: ArrayLike<number>;
  im: ArrayLike<number>;
}

type SplitDType<X extends SplitParts> =
  "float64" extends DTypeOf<X["re" | "im"]>
    ? "float32" extends DTypeOf<X["re"]> & DTypeOf<X["im"]>
      ? DType
      : "float64"
    : "float32";

/** A complex array: a view of interleaved parts, or an interleaved copy of `{ re, im }`. */
export function complexArray<X extends ArrayLike<number> | SplitParts>(
  data: X,
  shape?: readonly number[],
): X extends SplitParts
  ? NdArray<ComplexOf<SplitDType<X>>, ArrayBuffer>
  : NdArray<ComplexOf<DTypeOf<X>>, BufferOf<X>>;
export function complexArray(
  data: ArrayLike<number> | SplitParts,
  shape?: readonly number[],
): NdArray {
  checkNoOptions(arguments, 2);
  const isSplit = typeof data === "object" && data !== null && "re" in data;
  const floats = isSplit ? interleave(data.re, data.im) : asFloats(data, "data");
  if (floats.length % 2 !== 0) {
    throw new ArgumentError(`data has ${floats.length} numbers; expected an even count`);
  }
  return packedArray(floats, complexOf(floatTypeOf(floats)!), shape);
}

/** Checks a caller's array, so that a kernel may touch every element that it names. */
export function checkArray(input: ArrayInput, name: string): CheckedArray {
  if (typeof input !== "object" || input === null || !("shape" in input)) {
    const data = asFloats(input, name);
    return { data, dtype: floatTypeOf(data)!, shape: [data.length], stride: [1], offset: 0 };
  }
  const { data } = input;
  const dtype = checkChoice(input.dtype, `${name}.dtype`, dtypes);
  if (floatTypeOf(data) !== realOf(dtype)) {
    const expected = `a ${arrayClassOf(dtype).name} for dtype ${dtype}`;
    throw unexpected(`${name}.data`, data, expected);
  }
  const shape = checkShape(input.shape, `${name}.shape`);
  const stride =
    input.stride === undefined ? packedStride(shape) : checkStride(input.stride, shape, name);
  const offset = input.offset === undefined ? 0 : checkInteger(input.offset, `${name}.offset`);
  const { strides } = input as { strides?: unknown };
  if (input.stride === undefined && Array.isArray(strides) && !sameShape(strides, stride)) {
    throw new ArgumentError(
      `${name} has strides ${describeValue(strides)}; expected them as stride`,
    );
  }
  const array = { data, dtype, shape, stride, offset };
  const [start, end] = spanOf(array);
  const available = Math.floor(data.length / partsOf(dtype));
  if (start < 0 || end > available) {
    const reach = `reaches elements ${start} to ${end - 1}`;
    throw new ArgumentError(
      `${name} of shape ${formatShape(shape)} ${reach}, but its data holds ${available}`,
    );
  }
  return array;
}

/** Returns a copy of `shape` if it is a list of lengths. */
export function checkShape(shape: unknown, name: string): number[] {
  if (!Array.isArray(shape) || shape.length > maxRank) {
    const expected = `a list of at most ${maxRank} lengths`;
    throw unexpected(name, shape, expected);
  }
  const lengths: number[] = [];
  for (const length of shape) lengths.push(checkInteger(length, `a length in ${name}`));
  return lengths;
}

/** The size of a packed array. */
export function bytesIn({ dtype, shape }: ArrayKind): number {
  return product(shape) * bytesOf(dtype);
}

export function packedStride(shape: readonly number[]): number[] {
  const stride = shape.slice();
  for (let axis = shape.length - 1, step = 1; axis >= 0; step *= shape[axis--]) stride[axis] = step;
  return stride;
}

/** Whether the elements lie in row-major order with no gaps. */
export function isPacked({ shape, stride }: Pick<CheckedArray, "shape" | "stride">): boolean {
  for (let axis = shape.length - 1, step = 1; axis >= 0; step *= shape[axis--]) {
    if (shape[axis] !== 1 && stride[axis] !== step) return shape.includes(0);
  }
  return true;
}

/** The first element that the array touches and the one after its last. */
export function spanOf(array: Omit<CheckedArray, "data" | "dtype">): [start: number, end: number] {
  const { shape, stride, offset } = array;
  let [start, end] = [offset, offset + 1];
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return [0, 0];
    const reach = (shape[axis] - 1) * stride[axis];
    if (reach < 0) start += reach;
    else end += reach;
  }
  return [start, end];
}

/** The part of the data that the array spans. */
export function spannedData(array: CheckedArray): FloatArray {
  const [start, end] = spanOf(array);
  const { data } = array;
  const parts = partsOf(array.dtype);
  return (end - start) * parts === data.length ? data : data.subarray(start * parts, end * parts);
}

/** Checks that `out` can take a result of this dtype and shape, each element in its own place. */
export function checkOutput(out: ArrayInput, dtype: DType, shape: readonly number[]): CheckedArray {
  const array = checkArray(out, "out");
  if (array.data !== out && array.data !== (out as NdArray).data) {
    const expected = "an NdArray, a Float32Array or a Float64Array";
    throw unexpected("out", out, expected);
  }
  checkKind(array, "out", dtype, shape);
  if (!isPacked(array) && mayRepeatElements(array)) {
    const given = describeValue(array.stride);
    throw new ArgumentError(`out has stride ${given}, under which its axes overlap`);
  }
  return array;
}

/** Checks that an array has exactly this dtype and shape. */
export function checkKind(
  array: ArrayKind,
  name: string,
  dtype: DType,
  shape: readonly number[],
): void {
  if (array.dtype === dtype && sameShape(array.shape, shape)) return;
  const given = `${array.dtype} of shape ${formatShape(array.shape)}`;
  throw new ArgumentError(`${name} is ${given}; expected ${dtype} of shape ${formatShape(shape)}`);
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function formatShape(shape: readonly number[]): string {
  return `[${shape.join(", ")}]`;
}

/** False only if every element surely has a place of its own. */
export function mayRepeatElements({
  shape,
  stride,
}: Pick<CheckedArray, "shape" | "stride">): boolean {
  const axes = shape.map((length, axis) => ({ length, step: Math.abs(stride[axis]) }));
  let reach = 0;
  for (const { length, step } of axes.sort((a, b) => a.step - b.step)) {
    if (length > 1 && step <= reach) return true;
    reach += (length - 1) * step;
  }
  return false;
}

function checkStride(stride: unknown, shape: readonly number[], name: string): number[] {
  if (Array.isArray(stride) && stride.length === shape.length) {
    const copy = Array.from(stride as number[]);
    if (copy.every(Number.isSafeInteger)) return copy;
  }
  const expected = `${shape.length} whole numbers, one for each axis`;
  throw unexpected(`${name}.stride`, stride, expected);
}

function packedArray(data: FloatArray, dtype: DType, shape?: readonly number[]): NdArray {
  const count = data.length / partsOf(dtype);
  const lengths = checkShape(shape ?? [count], "shape");
  if (product(lengths) !== count) {
    const needed = `shape ${formatShape(lengths)} has ${product(lengths)}`;
    throw new ArgumentError(`data has ${count} ${dtype} values, but ${needed}`);
  }
  return { data, dtype, shape: lengths };
}

/** A float typed array as it is, or other numbers copied to float64. */
export function asFloats(data: unknown, name: string): FloatArray {
  if (floatTypeOf(data) !== undefined) return data as FloatArray;
  if (!Array.isArray(data) && typedArrayName(data) === undefined) {
    throw unexpected(name, data, "an array of numbers");
  }
  const values = data as ArrayLike<unknown>;
  const floats = new Float64Array(values.length);
  for (let i = 0; i < floats.length; i++) {
    const value = values[i];
    if (typeof value !== "number") {
      throw unexpected(`${name}[${i}]`, value, "a number");
    }
    floats[i] = value;
  }
  return floats;
}

function interleave(realPart: unknown, imaginaryPart: unknown): FloatArray {
  const [re, im] = [asFloats(realPart, "re"), asFloats(imaginaryPart, "im")];
  if (re.length !== im.length) {
    throw new ArgumentError(`im has ${im.length} entries; expected ${re.length}, as re has`);
  }
  const isSingle = floatTypeOf(re) === "float32" && floatTypeOf(im) === "float32";
  const data = new (isSingle ? Float32Array : Float64Array)(2 * re.length);
  for (let i = 0; i < re.length; i++) {
    data[2 * i] = re[i];
    data[2 * i + 1] = im[i];
  }
  return data;
}
