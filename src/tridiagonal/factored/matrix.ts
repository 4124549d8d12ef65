/** A factorization's own copy of a matrix: the systems that it makes, and its transpose. */
import { tabulate } from "../../array/arithmetic.ts";
import { checkAxis, checkChoice, checkInteger } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import type { CheckedArray } from "../../array/ndarray.ts";
import { copyArray, copyOf } from "../../call/index.ts";
import { mapDiagonals, type Diagonals, type Frame } from "../operands.ts";
import type { TridiagonalOptions } from "../solver.ts";

export type Matrix = Diagonals<CheckedArray | number>;

/** The smallest right side that the matrix can be given. */
export function frameOf(matrix: Matrix, options: TridiagonalOptions & { size?: number }): Frame {
  const { axis: givenAxis = -1, periodic = false, size, cluster } = options;
  checkChoice(periodic, "periodic", [false, true]);
  const shapes = mapDiagonals(matrix, (each) => (typeof each === "number" ? [] : each.shape));
  const batched = Object.values(shapes).filter(({ length }) => length > 1);
  const rank = batched.at(0)?.length ?? 1;
  const axis = rank > 1 ? checkAxis(givenAxis, rank) : 0;
  const rows = size ?? rowsShownBy(shapes.diagonal, axis, cluster !== undefined);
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

export function transposeOf({ lower, diagonal, upper }: Matrix, frame: Frame): Matrix {
  return { lower: rolled(upper, 1, frame), diagonal, upper: rolled(lower, -1, frame) };
}

/** Moves each entry `by` rows down, round the ring. Only diagonals with corners need it. */
function rolled(entries: CheckedArray | number, by: 1 | -1, frame: Frame): CheckedArray | number {
  if (typeof entries === "number" || entries.shape.length === 0) return entries;
  const axis = entries.shape.length > 1 ? frame.axis : 0;
  const rows = frame.shape[frame.axis];
  if (entries.shape[axis] !== rows || rows < 2) return entries;
  const result = copyOf(entries);
  const part = (array: CheckedArray, start: number, length: number): CheckedArray => {
    return { ...array, shape: array.shape.with(axis, length), offset: start * array.stride[axis] };
  };
  const cut = (rows + by) % rows;
  copyArray(part(entries, 0, rows - cut), part(result, cut, rows - cut));
  copyArray(part(entries, rows - cut, cut), part(result, 0, cut));
  return result;
}
