export const dtypes = ["float32", "float64", "complex64", "complex128"] as const;
export type DType = (typeof dtypes)[number];
export type RealDType = "float32" | "float64";
export type ComplexDType = "complex64" | "complex128";

export type FloatArray = Float32Array | Float64Array;
/** The typed array that holds each dtype. */
export interface DataOf<Memory extends ArrayBufferLike = ArrayBufferLike> {
  float32: Float32Array<Memory>;
  float64: Float64Array<Memory>;
  complex64: Float32Array<Memory>;
  complex128: Float64Array<Memory>;
}
export type RealOf<D extends DType> = D extends "float32" | "complex64" ? "float32" : "float64";
export type ComplexOf<D extends DType> = D extends "float32" | "complex64"
  ? "complex64"
  : "complex128";

export type TypedArray =
  FloatArray | Uint8Array | Uint16Array | Uint32Array | Int32Array | BigUint64Array;

export interface TypedArrayClass<A extends TypedArray = TypedArray> {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): A;
  readonly BYTES_PER_ELEMENT: number;
}

/** The engine's own name for a typed array's class. Unlike `instanceof`, it holds across realms. */
// eslint-disable-next-line @typescript-eslint/unbound-method
const classNameGetter = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Int8Array.prototype),
  Symbol.toStringTag,
)!.get!;

/** Such as "Float32Array", or `undefined` if the value is no typed array. */
export function typedArrayName(value: unknown): string | undefined {
  return classNameGetter.call(value) as string | undefined;
}

/** The dtype of a Float32Array or a Float64Array, and `undefined` for anything else. */
export function floatTypeOf(value: unknown): RealDType | undefined {
  const name = typedArrayName(value);
  return name === "Float64Array" ? "float64" : name === "Float32Array" ? "float32" : undefined;
}

export function isComplex(dtype: DType): dtype is ComplexDType {
  return dtype === "complex64" || dtype === "complex128";
}

/** The real dtype of the same precision. */
export function realOf(dtype: DType): RealDType {
  return dtype === "float32" || dtype === "complex64" ? "float32" : "float64";
}

/** The complex dtype of the same precision. */
export function complexOf(dtype: DType): ComplexDType {
  return realOf(dtype) === "float32" ? "complex64" : "complex128";
}

/** Floats in one element: two for a complex value, one for a real one. */
export function partsOf(dtype: DType): 1 | 2 {
  return isComplex(dtype) ? 2 : 1;
}

export function arrayClassOf(dtype: DType): Float32ArrayConstructor | Float64ArrayConstructor {
  return realOf(dtype) === "float32" ? Float32Array : Float64Array;
}

export function bytesOf(dtype: DType): number {
  return partsOf(dtype) * arrayClassOf(dtype).BYTES_PER_ELEMENT;
}

export function totalBytes(arrays: readonly { readonly byteLength: number }[]): number {
  return arrays.reduce((sum, { byteLength }) => sum + byteLength, 0);
}

/** `count` elements of a dtype, from element `start` on. */
export function elementsOf(
  data: FloatArray,
  dtype: DType,
  start: number,
  count: number,
): FloatArray {
  return data.subarray(start * partsOf(dtype), (start + count) * partsOf(dtype));
}

/** An array's own memory as bytes: all of it, or `length` from `start` on. */
export function byteView(array: ArrayBufferView, start = 0, length = array.byteLength): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset + start, length);
}

/** The bytes of an array in pieces, since a `Uint8Array` cannot span a large one. */
export function bytePieces(
  array: ArrayBufferView,
  pieceBytes: number,
): { start: number; bytes: Uint8Array }[] {
  const pieces = [];
  for (let start = 0; start < array.byteLength; start += pieceBytes) {
    const length = Math.min(pieceBytes, array.byteLength - start);
    pieces.push({ start, bytes: byteView(array, start, length) });
  }
  return pieces;
}
