/** A caller's coefficients and right side: checked, brought to one dtype, and broadcast. */
import { complexOf, isComplex, realOf, arrayClassOf, partsOf, type DType } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { checkArray, formatShape, packedStride, spannedData, spanOf } from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray } from "../array/ndarray.ts";
import { copyArray, DeviceArray, freshArray, getDevice, packedData } from "../device/index.ts";
import type { Memory } from "../device/index.ts";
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

export type Operand = CheckedArray | DeviceArray;
export type Diagonals<T = Operand> = Readonly<Record<DiagonalName, T>>;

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

export function checkOperand(given: ArrayInput | DeviceArray, name: string): Operand {
  return given instanceof DeviceArray ? given : checkArray(given, name);
}

export function checkMatrix(matrix: TridiagonalMatrix): Diagonals<Operand | number> {
  if (typeof matrix !== "object" || matrix === null) {
    const expected = "expected { lower, diagonal, upper }";
    throw new ArgumentError(`the matrix is ${describeValue(matrix)}; ${expected}`);
  }
  return mapDiagonals(matrix, checkCoefficients);
}

function checkCoefficients(given: Coefficients, name: string): Operand | number {
  return typeof given === "number" ? given : checkOperand(given, name);
}

/** The narrowest dtype that holds `least` and every array. Plain numbers take whichever it is. */
export function commonDType(matrix: Diagonals<Operand | number>, least: DType): DType {
  return widened(widened(widened(least, matrix.lower), matrix.diagonal), matrix.upper);
}

function widened(dtype: DType, operand: Operand | number): DType {
  if (typeof operand === "number" || operand.dtype === dtype) return dtype;
  const real = realOf(operand.dtype) === "float64" ? "float64" : realOf(dtype);
  return isComplex(dtype) || isComplex(operand.dtype) ? complexOf(real) : real;
}

export function converted(operand: Operand | number, dtype: DType, name: string): Operand {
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

export function onHost(operand: Operand): CheckedArray {
  return operand instanceof DeviceArray ? checkArray(operand.read(), "array") : operand;
}

export function memoryOf(operand: Operand): Memory {
  return operand instanceof DeviceArray ? operand.memory : spannedData(operand);
}

/** Where the elements lie in `memoryOf(operand)`. */
export function viewOf(operand: Operand): View {
  if (operand instanceof DeviceArray) return { offset: 0, stride: packedStride(operand.shape) };
  return { offset: operand.offset - spanOf(operand)[0], stride: operand.stride };
}

/** The systems of one call. */
export interface Frame {
  readonly shape: readonly number[];
  readonly axis: number;
  readonly joins: Systems["joins"];
}

/** A diagonal over the whole frame, such that the entry of row i has index i. */
export function broadcastView(operand: Operand, name: DiagonalName, frame: Frame): View {
  const { shape, axis, joins } = frame;
  const { offset, stride } = viewOf(operand);
  const rank = operand.shape.length;
  const n = shape[axis];
  const mayBeShort = (name === "lower" && !joins.before) || (name === "upper" && !joins.after);
  const ownAxes = shape.map((_, which) =>
    rank > 1 ? which : rank === 1 && which === axis ? 0 : -1,
  );
  const lengths = ownAxes.map((own) => operand.shape[own] ?? 1);
  const isShort = mayBeShort && lengths[axis] === n - 1;
  // One entry along the rows of a 1-D diagonal is more likely a mistake than a constant.
  const fits = (length: number, which: number): boolean =>
    length === shape[which] ||
    (which === axis ? isShort || (length === 1 && rank !== 1) : length === 1);
  if ((rank > 1 && rank !== shape.length) || !lengths.every(fits)) {
    const entries = mayBeShort && n > 0 ? `${n - 1} or ${n}` : `${n}`;
    const others = shape.length > 1 ? `, in one axis or in a shape that repeats to fit that` : "";
    const given = `${name} has shape ${formatShape(operand.shape)}`;
    const expected = `expected ${entries} entries along axis ${axis} of ${formatShape(shape)}`;
    throw new ArgumentError(`${given}; ${expected}${others}`);
  }
  const steps = ownAxes.map((own, which) => (lengths[which] === 1 ? 0 : stride[own]));
  return { offset: isShort && name === "lower" ? offset - steps[axis] : offset, stride: steps };
}
