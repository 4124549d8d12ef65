/** A caller's coefficients and right side, and how they make systems. */
import { product } from "../array/arithmetic.ts";
import type { DType, FloatArray } from "../array/dtype.ts";
import { ArgumentError, unexpected } from "../array/errors.ts";
import { formatShape } from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray, NdArray } from "../array/ndarray.ts";
import type { Planner, Widened } from "../call/index.ts";
import type { DeviceArray } from "../device/index.ts";
import { systemsAlong, type Places, type Systems, type Spacing } from "./systems.ts";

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

export type Diagonals<T = CheckedArray> = Readonly<Record<DiagonalName, T>>;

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

/** The narrowest dtype that holds `D` and the arrays of a matrix. */
export type DTypeWith<D extends DType, M extends TridiagonalMatrix> = Widened<
  Widened<Widened<D, M["lower"]>, M["diagonal"]>,
  M["upper"]
>;

/** A matrix may carry other data, as a file's carries `rhs`, but an option there would be ignored. */
const misplaced = new Set([
  "periodic",
  "cyclic",
  "axis",
  "axes",
  "transposed",
  "out",
  "device",
  "threads",
  "cluster",
]);

export function checkMatrix(matrix: Diagonals<unknown>): void {
  const expected = "{ lower, diagonal, upper }";
  if (typeof matrix !== "object" || matrix === null)
    throw unexpected("the matrix", matrix, expected);
  for (const name in matrix) {
    if (name === "lower" || name === "diagonal" || name === "upper") continue;
    if (!misplaced.has(name) || matrix[name as keyof object] === undefined) continue;
    throw new ArgumentError(
      `the matrix has ${name}; expected ${expected}, and ${name} among the options`,
    );
  }
}

/** The first inputs of a call, in order. The solution is its first output. */
export const inputNames = [...diagonalNames, "rhs"] as const;

export function placesOf({ inputs, outputs: [out], report }: Planner): Places {
  const [lower, diagonal, upper, rhs] = inputs.map(({ slot }) => slot);
  return { lower, diagonal, upper, rhs, out: out.slot, findings: report, shift: diagonal };
}

export function systemsOfCall(
  { inputs, outputs: [out] }: Pick<Planner, "inputs" | "outputs">,
  frame: Frame,
  position?: Spacing,
): Systems {
  const [lower, diagonal, upper, rhs] = inputs;
  const matrix = mapDiagonals({ lower, diagonal, upper }, (each, name) =>
    broadcastView(each, name, frame),
  );
  const systems = systemsAlong(frame.axis, frame.shape, { ...matrix, rhs, out, position });
  return { ...systems, dtype: rhs.dtype, joins: frame.joins, isInPlace: out.slot === rhs.slot };
}

/** The systems of one call. */
export interface Frame {
  readonly shape: readonly number[];
  readonly axis: number;
  readonly joins: Systems["joins"];
}

export function systemCount({ shape, axis }: Omit<Frame, "joins">): number {
  return product(shape.with(axis, 1));
}

/** The rows at the start and at the end in which a diagonal has left the matrix. */
export type Overhang = readonly [before: number, after: number];

export function overhangOf(name: DiagonalName, { joins }: Frame): Overhang {
  return [Number(name === "lower" && !joins.before), Number(name === "upper" && !joins.after)];
}

/** Checks a diagonal's shape, and returns its length along each axis of the frame. */
export function checkFit(
  own: readonly number[],
  name: string,
  { shape, axis }: Omit<Frame, "joins">,
  [before, after]: Overhang,
): number[] {
  const n = shape[axis];
  const fewest = Math.max(0, n - before - after);
  const lengths = own.length > 1 ? [...own] : shape.map(() => 1).with(axis, own.at(0) ?? 1);
  // A 1-D diagonal of one entry is more likely a mistake than a constant.
  const repeats = (which: number): boolean =>
    lengths[which] === 1 && (which !== axis || own.length !== 1);
  const fits = (length: number, which: number): boolean =>
    length === shape[which] || repeats(which) || (which === axis && length === fewest);
  if (lengths.length === shape.length && lengths.every(fits)) return lengths;
  const entries = fewest < n ? `${fewest} or ${n}` : `${n}`;
  const others =
    shape.length > 1
      ? `, alone or along axis ${axis} of a shape that repeats to ${formatShape(shape)}`
      : "";
  throw new ArgumentError(
    `${name} has shape ${formatShape(own)}; expected ${entries} entries${others}`,
  );
}

/** A diagonal over the whole frame, such that the entry of row i has index i. */
export function diagonalView(
  operand: Pick<CheckedArray, "shape" | "stride" | "offset">,
  name: string,
  frame: Omit<Frame, "joins">,
  overhang: Overhang,
): Spacing {
  const { shape, axis } = frame;
  const { offset, stride } = operand;
  const lengths = checkFit(operand.shape, name, frame, overhang);
  const steps = lengths.map((length, which) =>
    length === 1 ? 0 : stride[stride.length > 1 ? which : 0],
  );
  const firstRow = lengths[axis] < shape[axis] ? overhang[0] : 0;
  return { offset: offset - firstRow * steps[axis], stride: steps };
}

export function broadcastView(
  operand: Omit<CheckedArray, "data">,
  name: DiagonalName,
  frame: Frame,
): Spacing {
  return diagonalView(operand, name, frame, overhangOf(name, frame));
}
