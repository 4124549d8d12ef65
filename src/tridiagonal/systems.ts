/** Where a batch of systems lies in memory, as planners describe it. */
import { product } from "../array/arithmetic.ts";
import type { DType } from "../array/dtype.ts";
import type { Reference } from "../device/index.ts";
import { recordOf, type Row } from "./math/strip.ts";

/** The operands that make the matrix. `shift` is added to the diagonal and is constant along a system. */
export const matrixNames = ["lower", "diagonal", "upper", "shift"] as const;
export type MatrixName = (typeof matrixNames)[number];

/** `nodes` is the merge tree. Here and below, a banded matrix gives its own names for `M`. */
export type OperandName<M extends string = MatrixName> = M | "rhs" | "out" | "nodes";

/** A position is a number for a row of a system, by which kernels mark it. It has no memory. */
export type StrideName<M extends string> = OperandName<M> | "position";

export function operandNamesOf<M extends string>(matrix: readonly M[]): OperandName<M>[] {
  return [...matrix, "rhs", "out", "nodes"];
}

export function strideNamesOf<M extends string>(matrix: readonly M[]): StrideName<M>[] {
  return [...operandNamesOf(matrix), "position"];
}

/** A distance in each operand, in elements, and in positions. */
export type Strides<M extends string = MatrixName> = Readonly<Record<StrideName<M>, number>>;

export function stridesOf<M extends string>(
  matrix: readonly M[],
  distance: (name: StrideName<M>) => number,
): Strides<M> {
  return recordOf(strideNamesOf(matrix), distance);
}

export function namesIn<M extends string>(strides: Strides<M>): StrideName<M>[] {
  return Object.keys(strides) as StrideName<M>[];
}

export interface Axis<M extends string = MatrixName> {
  readonly length: number;
  readonly step: Strides<M>;
}

export interface Axes<M extends string = MatrixName> {
  /** Where row 0 of the first system is, or would be. */
  readonly origin: Strides<M>;
  readonly rows: Axis<M>;
  /** Outermost first. Their steps in `nodes` number the systems from 0. */
  readonly batch: readonly Axis<M>[];
}

export interface Systems extends Axes {
  readonly dtype: DType;
  /** Whether the first `lower` and the last `upper` count. If not, they are never read. */
  readonly joins: { readonly before: boolean; readonly after: boolean };
  readonly hasShift: boolean;
  /** Whether `out` is `rhs`. */
  readonly isInPlace: boolean;
}

/** The memory of a solve. */
export type Places<M extends string = MatrixName> = Readonly<
  Record<M | "rhs" | "out" | "findings", Reference>
>;

/** The elements of one operand, over the whole shape of the right side. */
export interface Spacing {
  readonly offset: number;
  readonly stride: readonly number[];
}

/** Without a view of positions, every row has position 0. */
export type Spacings = Readonly<
  Record<keyof Row | "out", Spacing> & Partial<Record<"shift" | "position", Spacing>>
>;

export const noAxis: Axis = { length: 1, step: stridesOf(matrixNames, () => 0) };

/** The systems that run along `axis` of arrays of one shape. */
export function systemsAlong(
  axis: number,
  shape: readonly number[],
  views: Spacings,
): Axes & Pick<Systems, "hasShift"> {
  return { ...axesAlong(matrixNames, axis, shape, views), hasShift: views.shift !== undefined };
}

/** Batch axes that continue each other in every operand become one. */
export function axesAlong<M extends string>(
  matrix: readonly M[],
  axis: number,
  shape: readonly number[],
  views: Partial<Record<StrideName<M>, Spacing>>,
): Axes<M> {
  const axes = shape.map((length, which) => ({
    length,
    step: stridesOf(matrix, (name) => views[name]?.stride[which] ?? 0),
  }));
  const [rows] = axes.splice(axis, 1);
  const batch: Axis<M>[] = [];
  for (const { length, step } of axes.filter(({ length }) => length !== 1).reverse()) {
    const outer: Axis<M> = { length, step: { ...step, nodes: countOf(batch) } };
    const inner = batch.at(0);
    const continues = (name: StrideName<M>): boolean =>
      outer.step[name] === inner!.step[name] * inner!.length;
    if (inner === undefined || !namesIn(step).every(continues)) batch.unshift(outer);
    else batch[0] = { ...inner, length: inner.length * length };
  }
  return { origin: stridesOf(matrix, (name) => views[name]?.offset ?? 0), rows, batch };
}

export function countOf(axes: readonly Pick<Axis, "length">[]): number {
  return product(axes.map(({ length }) => length));
}

/** `from`, moved `times` steps. */
export function advanced<M extends string = MatrixName>(
  from: Strides<M>,
  step: Strides<M>,
  times: number,
): Strides<M> {
  return recordOf(namesIn(from), (name) => from[name] + times * step[name]);
}

/** The batch, with each system's nodes `nodesPerSystem` elements after those of the one before. */
export function withNodeSpacing<M extends string>(
  batch: readonly Axis<M>[],
  nodesPerSystem: number,
): Axis<M>[] {
  return batch.map(({ length, step }) => ({
    length,
    step: { ...step, nodes: step.nodes * nodesPerSystem },
  }));
}
