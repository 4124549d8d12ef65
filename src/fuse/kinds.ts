/** The dtype and shape of each node of a formula, by NumPy's rules. */
import { tabulate } from "../array/arithmetic.ts";
import { complexOf, isComplex, realOf, type RealDType } from "../array/dtype.ts";
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import { commonDType, type InputKind } from "../call/index.ts";
import type { Formula, Node } from "./formula.ts";
import { operators } from "./operators.ts";

type Shape = readonly number[];

/** What numbers and indices take from the call as a whole. */
export interface Frame {
  /** Their precision, until they meet an array's. */
  readonly precision: RealDType;
  /** Broadcast with the operands' shapes, it is the shape of `index`. */
  readonly shape: Shape;
}

/** A node that `isNumber` comes from numbers and indices alone, and widens nothing. */
export function kindsOf(
  formula: Formula,
  operands: readonly InputKind[],
  frame: Frame,
): InputKind[] {
  const kinds: InputKind[] = [];
  const number = (shape: Shape): InputKind => ({ dtype: frame.precision, shape, isNumber: true });
  const broadcast = (shapes: Shape[]): Shape =>
    broadcastShapes(shapes) ?? refuseShapes(shapes, formula, operands);

  const kindOf = (node: Node, args: InputKind[]): InputKind => {
    switch (node.kind) {
      case "operand":
        return operands[node.position].isNumber === true ? number([]) : operands[node.position];
      case "literal":
        return number([]);
      case "length":
        return number([]);
      case "index": {
        const shape = broadcast([frame.shape, ...operands.map((operand) => operand.shape)]);
        axisIn(shape, node.axis, "index or length");
        return number(shape);
      }
      case "roll":
        axisIn(args[0].shape, node.axis, "roll");
        return args[0];
      case "reduce":
        if (node.reducer !== "sum") checkReal(args, node.reducer);
        return { ...args[0], shape: reducedShape(args[0].shape, node) };
      case "apply": {
        const { gives, refusesComplex = false } = operators[node.operator];
        if (refusesComplex) checkReal(args, node.operator);
        const values = node.operator === "select" ? args.slice(1) : args;
        const isNumber = values.every((value) => value.isNumber === true);
        const real = isNumber ? frame.precision : realOf(commonDType(values));
        const hasComplex = values.some(({ dtype }) => isComplex(dtype));
        const dtype =
          gives === "complex" || (hasComplex && gives !== "real") ? complexOf(real) : real;
        return { dtype, shape: broadcast(args.map(({ shape }) => shape)), isNumber };
      }
    }
  };
  for (const node of formula.nodes)
    kinds.push(
      kindOf(
        node,
        node.args.map((arg) => kinds[arg]),
      ),
    );
  return kinds;
}

/** The axis as a position in `shape`. */
export function axisIn(shape: Shape, axis: number, method: string): number {
  const rank = shape.length;
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  const expected = rank === 0 ? "an array with axes" : `one from ${-rank} to ${rank - 1}`;
  const given = `${method} is given axis ${axis} of the shape ${describeValue(shape)}`;
  throw new ArgumentError(`${given}; expected ${expected}`);
}

type Reduction = Extract<Node, { kind: "reduce" }>;

/** In rising order. */
export function reducedAxes(shape: Shape, { axes, reducer }: Reduction): number[] {
  const positions = axes?.map((axis) => axisIn(shape, axis, reducer)) ?? [...shape.keys()];
  if (new Set(positions).size === positions.length) return positions.sort((a, b) => a - b);
  throw unexpected("axes", axes, "each axis once");
}

function reducedShape(shape: Shape, node: Reduction): Shape {
  const axes = reducedAxes(shape, node);
  if (node.reducer !== "sum" && axes.some((axis) => shape[axis] === 0)) {
    const given = `${node.reducer} is taken along an empty axis of ${describeValue(shape)}`;
    throw new ArgumentError(`${given}; expected at least one element`);
  }
  return shape.flatMap((length, axis) => (!axes.includes(axis) ? length : node.keepDims ? 1 : []));
}

function checkReal(args: readonly InputKind[], method: string): void {
  if (!args.some(({ dtype }) => isComplex(dtype))) return;
  throw new ArgumentError(
    `${method} is given complex values; expected real ones, as abs or re give`,
  );
}

function broadcastShapes(shapes: readonly Shape[]): Shape | undefined {
  const rank = Math.max(...shapes.map(({ length }) => length));
  const lengths = tabulate(rank, (axis) => [
    ...new Set(shapes.map((shape) => shape.at(axis - rank) ?? 1).filter((length) => length !== 1)),
  ]);
  return lengths.some(({ length }) => length > 1)
    ? undefined
    : lengths.map(([length = 1]) => length);
}

function refuseShapes(shapes: Shape[], formula: Formula, operands: readonly InputKind[]): never {
  const clashing = shapes.filter(({ length }) => length > 0).map(describeValue);
  const given = operands.flatMap(({ shape, isNumber }, which) =>
    isNumber === true ? [] : `${formula.operandNames[which]} is ${describeValue(shape)}`,
  );
  throw new ArgumentError(
    `the shapes ${clashing.join(" and ")} do not broadcast (${given.join(", ")}); ` +
      "expected lengths that are equal or 1, from the last axis back",
  );
}
