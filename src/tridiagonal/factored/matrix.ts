/** A factorization's own copy of a matrix: the systems that it makes, and its transpose. */
import { product, roundUp, sum, tabulate } from "../../array/arithmetic.ts";
import { checkAxis, checkFlag, checkInteger } from "../../array/checks.ts";
import { arrayClassOf, partsOf } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import {
  bytesIn,
  checkArray,
  isPacked,
  packedStride,
  spannedData,
  type CheckedArray,
} from "../../array/ndarray.ts";
import { copyArray, copyOf } from "../../call/index.ts";
import { DeviceArray, freshArray, getDevice } from "../../device/index.ts";
import { rowsOf } from "../any-band/host-matrix.ts";
import type { TridiagonalOptions } from "../any-band/solver.ts";
import type { Coefficients, Frame } from "../operands.ts";

export interface Matrix {
  /** From the lowest up. */
  readonly diagonals: readonly (CheckedArray | number)[];
  /** What the caller calls each. */
  readonly names?: readonly string[];
  /** How many of them lie below the main one. */
  readonly lower: number;
}

/** Up to this size, allocating a copy takes longer than filling it. */
const smallBytes = 2 ** 15;

/** Checked copies, on the host. Small ones share one allocation. */
export function copiesOf(
  given: readonly Coefficients[],
  names: readonly string[],
): Matrix["diagonals"] {
  const checked = given.map((each, which) => {
    if (typeof each === "number") return each;
    return checkArray(each instanceof DeviceArray ? each.read() : each, names[which]);
  });
  const sizes = checked.map((each) => {
    const bytes = typeof each === "number" ? 0 : bytesIn(each);
    return bytes > smallBytes ? 0 : roundUp(bytes, 8);
  });
  const { buffer } = freshArray(getDevice(), "float64", [sum(sizes) / 8]).data;
  let used = 0;
  return checked.map((array, which) => {
    if (typeof array === "number" || given[which] instanceof DeviceArray) return array;
    if (sizes[which] === 0) return copyOf(array);
    const { dtype, shape } = array;
    const data = new (arrayClassOf(dtype))(buffer, used, product(shape) * partsOf(dtype));
    const copy = { data, dtype, shape, stride: packedStride(shape), offset: 0 };
    used += sizes[which];
    if (isPacked(array)) data.set(spannedData(array));
    else copyArray(array, copy);
    return copy;
  });
}

/** The smallest right side that the matrix can be given. */
export function frameOf(matrix: Matrix, options: TridiagonalOptions & { size?: number }): Frame {
  const { axis: givenAxis = -1, periodic = false, size, cluster } = options;
  checkFlag(periodic, "periodic");
  const shapes = matrix.diagonals.map((each) => (typeof each === "number" ? [] : each.shape));
  const batched = shapes.filter(({ length }) => length > 1);
  const rank = batched.at(0)?.length ?? 1;
  const axis = rank > 1 ? checkAxis(givenAxis, rank) : 0;
  const rows = size ?? rowsShownBy(shapes[matrix.lower], axis, cluster !== undefined);
  const lengthAlong = (which: number): number =>
    batched.find((shape) => shape[which] !== 1)?.[which] ?? 1;
  const shape = tabulate(rank, lengthAlong).with(axis, checkInteger(rows, "size"));
  return { shape, axis, joins: { before: periodic, after: periodic } };
}

/** A length of 1 means a constant, except in a rank's run, which may well be of one row. */
function rowsShownBy(diagonalShape: readonly number[], axis: number, isSplit: boolean): number {
  if (diagonalShape.length === 1) return diagonalShape[0];
  if (diagonalShape.length > 1 && (isSplit || diagonalShape[axis] !== 1))
    return diagonalShape[axis];
  throw new ArgumentError("diagonal is constant along the rows; expected the option size");
}

export function transposeOf({ diagonals, lower }: Matrix, frame: Frame): Matrix {
  const moved = diagonals.map((entries, which) => rolled(entries, which - lower, frame));
  return { diagonals: moved.reverse(), lower: diagonals.length - 1 - lower };
}

/** Moves each entry `by` rows down, round the ring. Only diagonals with corners need it. */
function rolled(entries: CheckedArray | number, by: number, frame: Frame): CheckedArray | number {
  if (typeof entries === "number" || entries.shape.length === 0) return entries;
  const axis = entries.shape.length > 1 ? frame.axis : 0;
  const rows = frame.shape[frame.axis];
  if (entries.shape[axis] !== rows || rows < 2 || by === 0) return entries;
  const result = copyOf(entries);
  const cut = (rows + (by % rows)) % rows;
  copyArray(rowsOf(entries, axis, 0, rows - cut), rowsOf(result, axis, cut, rows - cut));
  copyArray(rowsOf(entries, axis, rows - cut, cut), rowsOf(result, axis, 0, cut));
  return result;
}
