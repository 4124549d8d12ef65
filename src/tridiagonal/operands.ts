/** A caller's coefficients and right side: checked, brought to one dtype, and broadcast. */
import {
  complexOf,
  isComplex,
  realOf,
  arrayClassOf,
  partsOf,
  type DType,
  type FloatArray,
} from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import {
  checkArray,
  formatShape,
  mayOverlap,
  packedStride,
  sameShape,
  spanOf,
} from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray, NdArray } from "../array/ndarray.ts";
import {
  checkInput,
  copyArray,
  DeviceArray,
  freshArray,
  getDevice,
  packedData,
} from "../device/index.ts";
import type { Checked } from "../device/index.ts";
import type { Systems, View } from "./systems.ts";

/**
 * One diagonal. A number is constant. A 1-D array lies along `axis` and serves every system. Any
 * other array has the rank of the right side, and repeats along its axes of length 1.
 */
export type Coefficients = number | ArrayInput | DeviceArray;

/**
 * Row i is lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1]. With n entries, lower[0] and
 * upper[n−1] are unused, or are the corners of a periodic system. They may also be left out.
 */
export interface TridiagonalMatrix {
  readonly lower: Coefficients;
  readonly diagonal: Coefficients;
  readonly upper: Coefficients;
}

export const diagonalNames = ["lower", "diagonal", "upper"] as const;
export type DiagonalName = (typeof diagonalNames)[number];

/** What `out` may be. */
export type Output = NdArray | FloatArray | DeviceArray;

export type Diagonals<T = Checked> = Readonly<Record<DiagonalName, T>>;

export function mapDiagonals<T, U>(
  { lower, diagonal, upper }: Diagonals<T>,
  change: (each: T, name: DiagonalName) => U,
): Diagonals<U> {
  return {
    lower: change(lower, "lower"),
    diagonal: change(diagonal, "diagonal"),
    upper: change(upper, "upper"),
  };
}

export function checkMatrix(matrix: TridiagonalMatrix): Diagonals<Checked | number> {
  if (typeof matrix !== "object" || matrix === null) {
    const expected = "expected { lower, diagonal, upper }";
    throw new ArgumentError(`the matrix is ${describeValue(matrix)}; ${expected}`);
  }
  return mapDiagonals(matrix, checkCoefficients);
}

function checkCoefficients(given: Coefficients, name: string): Checked | number {
  return typeof given === "number" ? given : checkInput(given, name);
}

/** The narrowest dtype that holds `least` and every array. Plain numbers take whichever it is. */
export function commonDType(matrix: Diagonals<Checked | number>, least: DType): DType {
  return widened(widened(widened(least, matrix.lower), matrix.diagonal), matrix.upper);
}

function widened(dtype: DType, operand: Checked | number): DType {
  if (typeof operand === "number" || operand.dtype === dtype) return dtype;
  const real = realOf(operand.dtype) === "float64" ? "float64" : realOf(dtype);
  return isComplex(dtype) || isComplex(operand.dtype) ? complexOf(real) : real;
}

export function converted(operand: Checked | number, dtype: DType, name: string): Checked {
  if (typeof operand === "number") {
    const data = new (arrayClassOf(dtype))(partsOf(dtype));
    data[0] = operand;
    return { data, dtype, shape: [], stride: [], offset: 0 };
  }
  if (operand.dtype === dtype) return operand;
  if (operand instanceof DeviceArray) {
    const given = `${name} is a device array of ${operand.dtype}`;
    throw new ArgumentError(`${given}; expected ${dtype}, which the other arrays need`);
  }
  return checkArray({ data: packedData(operand, dtype), dtype, shape: operand.shape }, name);
}

/** A packed copy that shares nothing with `array`. */
export function copyOf(array: CheckedArray): CheckedArray {
  const copy = checkArray(freshArray(getDevice(), array.dtype, array.shape), "copy");
  copyArray(array, copy);
  return copy;
}

export function onHost(operand: Checked): CheckedArray {
  return operand instanceof DeviceArray ? checkArray(operand.read(), "array") : operand;
}

/** The input, or a copy if writing `out` would change it. An `rhs` that is `out` becomes that. */
export function apartFrom(out: Checked, input: Checked, name: string): Checked {
  if (out instanceof DeviceArray || input instanceof DeviceArray) {
    if (out !== input || name === "rhs") return input;
    throw new ArgumentError(`out is the device array ${name}; expected another`);
  }
  const isOut =
    input.data === out.data && input.offset === out.offset && sameShape(input.stride, out.stride);
  if (isOut && name === "rhs") return out;
  return mayOverlap(out, input) ? copyOf(input) : input;
}

/** Where the elements lie in `bindingOf(operand)`. */
export function viewOf(operand: Checked): View {
  if (operand instanceof DeviceArray) return { offset: 0, stride: packedStride(operand.shape) };
  return { offset: operand.offset - spanOf(operand)[0], stride: operand.stride };
}

/** The systems of one call. */
export interface Frame {
  readonly shape: readonly number[];
  readonly axis: number;
  readonly joins: Systems["joins"];
}

/** Checks a diagonal's shape, and returns its length along each axis of the frame. */
export function checkFit(own: readonly number[], name: DiagonalName, frame: Frame): number[] {
  const { shape, axis, joins } = frame;
  const n = shape[axis];
  const mayBeShort = (name === "lower" && !joins.before) || (name === "upper" && !joins.after);
  const lengths = own.length > 1 ? [...own] : shape.map(() => 1).with(axis, own.at(0) ?? 1);
  // A 1-D diagonal of one entry is more likely a mistake than a constant.
  const repeats = (which: number): boolean =>
    lengths[which] === 1 && (which !== axis || own.length !== 1);
  const fits = (length: number, which: number): boolean =>
    length === shape[which] || repeats(which) || (which === axis && mayBeShort && length === n - 1);
  if (lengths.length === shape.length && lengths.every(fits)) return lengths;
  const entries = mayBeShort && n > 0 ? `${n - 1} or ${n}` : `${n}`;
  const others =
    shape.length > 1
      ? `, alone or along axis ${axis} of a shape that repeats to ${formatShape(shape)}`
      : "";
  throw new ArgumentError(
    `${name} has shape ${formatShape(own)}; expected ${entries} entries${others}`,
  );
}

/** A diagonal over the whole frame, such that the entry of row i has index i. */
export function broadcastView(operand: Checked, name: DiagonalName, frame: Frame): View {
  const { shape, axis } = frame;
  const { offset, stride } = viewOf(operand);
  const lengths = checkFit(operand.shape, name, frame);
  const steps = lengths.map((length, which) =>
    length === 1 ? 0 : stride[stride.length > 1 ? which : 0],
  );
  const startsAtRow1 = name === "lower" && lengths[axis] === shape[axis] - 1;
  return { offset: startsAtRow1 ? offset - steps[axis] : offset, stride: steps };
}
