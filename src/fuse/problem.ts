/**
 * A formula on operands of given kinds, cut into loops. Results of one shape share a loop, and so
 * do reductions over the same axes. A reduction that something else uses goes to a temporary first.
 */
import { realOf, type DType, type RealDType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { sameShape, type ArrayKind } from "../array/ndarray.ts";
import { commonDType, type InputKind } from "../call/index.ts";
import type { Expression, Term } from "./expression.ts";
import { maxOperations, type Formula, type Reducer } from "./formula.ts";
import { axisIn, kindsOf, reducedAxes, type Frame } from "./kinds.ts";

/**
 * Where an expression's leaf comes from. Arrays are numbered through the operands, the outputs and
 * the temporaries. Along each axis of the loop, element i reads (i + shift) mod length.
 */
export type Leaf =
  | { readonly kind: "array"; readonly array: number; readonly shifts: readonly number[] }
  | { readonly kind: "index"; readonly axis: number; readonly shifts: readonly number[] }
  | { readonly kind: "number"; readonly operand: number }
  | { readonly kind: "literal"; readonly value: number };

/** One trip through a shape. */
export interface Loop {
  readonly shape: readonly number[];
  readonly leaves: readonly Leaf[];
  readonly expression: Expression;
  /** The array that takes each result. */
  readonly targets: readonly number[];
  readonly reduction?: { readonly axes: readonly number[]; readonly reducers: readonly Reducer[] };
}

export interface FormulaProblem {
  /** Of numbers, literals and indices. */
  readonly precision: RealDType;
  readonly inputDTypes: readonly DType[];
  readonly outputs: readonly ArrayKind[];
  readonly temporaries: readonly ArrayKind[];
  readonly loops: readonly Loop[];
  /** For each operand, whether an output may lie on it, element for element. */
  readonly overwritable: readonly boolean[];
}

/** A node's values, or their reduction, on the way to an array. */
interface Assignment {
  readonly node: number;
  readonly target: number;
  /** Loops of one round need only those of earlier rounds. */
  readonly round: number;
  readonly axes?: readonly number[];
  readonly reducer?: Reducer;
}

export function formulaProblem(
  formula: Formula,
  operands: readonly InputKind[],
  { precision = realOf(commonDType(operands)), shape = [] }: Partial<Frame> = {},
): FormulaProblem {
  const { nodes, results } = formula;
  const kinds = kindsOf(formula, operands, { precision, shape });
  const arrayKind = (node: number): ArrayKind => ({
    dtype: kinds[node].dtype,
    shape: kinds[node].shape,
  });
  const used = new Set(nodes.flatMap(({ args }) => args));
  const temporaries: ArrayKind[] = [];
  const homes = new Map<number, number>();
  const assignments: Assignment[] = [];
  const rounds: number[] = [];
  for (const [position, node] of nodes.entries()) {
    const round = Math.max(0, ...node.args.map((arg) => rounds[arg]));
    rounds.push(node.kind === "reduce" ? round + 1 : round);
    if (node.kind !== "reduce") continue;
    const isOnlyAResult =
      !used.has(position) && results.indexOf(position) === results.lastIndexOf(position);
    const output = isOnlyAResult
      ? results.indexOf(position)
      : results.length + temporaries.push(arrayKind(position)) - 1;
    const [source, target] = [node.args[0], operands.length + output];
    const axes = reducedAxes(kinds[source].shape, node);
    homes.set(position, target);
    assignments.push({ node: source, target, round, axes, reducer: node.reducer });
  }
  for (const [output, node] of results.entries()) {
    const target = operands.length + output;
    if (homes.get(node) !== target) assignments.push({ node, target, round: nodes.length });
  }

  const groups = new Map<string, Assignment[]>();
  for (const each of assignments.sort((a, b) => a.round - b.round)) {
    const key = JSON.stringify([each.round, kinds[each.node].shape, each.axes]);
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  const loops = [...groups.values()].map((group) => loopOf(group, { formula, kinds, homes }));
  const outputs = results.map(arrayKind);
  const overwritable = operands.map(({ shape }, operand) =>
    mayBeOverwritten(loops, operand, (target) => {
      const output = outputs.at(target - operands.length);
      return output !== undefined && sameShape(output.shape, shape);
    }),
  );
  return {
    precision,
    inputDTypes: operands.map(({ dtype, isNumber }) => (isNumber === true ? precision : dtype)),
    outputs,
    temporaries,
    loops,
    overwritable,
  };
}

interface Context {
  readonly formula: Formula;
  readonly kinds: readonly InputKind[];
  /** The array that holds each reduction. */
  readonly homes: ReadonlyMap<number, number>;
}

/** A roll moves down to the leaves, so a node becomes one term for each shift at which it is read. */
function loopOf(group: readonly Assignment[], { formula, kinds, homes }: Context): Loop {
  const [{ node: first, axes }] = group;
  const { shape } = kinds[first];
  const leaves: Leaf[] = [];
  const terms: Term[] = [];
  const known = new Map<string, number>();
  const leafTerm = (leaf: Leaf): number => terms.push({ leaf: leaves.push(leaf) - 1 }) - 1;

  const termOf = (position: number, asked: readonly number[]): number => {
    const own = kinds[position].shape;
    const shifts = asked.map((shift, axis) => ((own.at(axis - shape.length) ?? 1) > 1 ? shift : 0));
    const key = `${position} ${shifts.join()}`;
    if (!known.has(key)) known.set(key, newTerm(position, shifts));
    if (terms.length <= maxOperations) return known.get(key)!;
    const reason = "once each roll has repeated what it rolls";
    throw new ArgumentError(`the formula has over ${maxOperations} operations ${reason}; split it`);
  };

  const newTerm = (position: number, shifts: readonly number[]): number => {
    const [node, kind] = [formula.nodes[position], kinds[position]];
    const loopAxis = (axis: number): number =>
      axisIn(kind.shape, axis, node.kind) + shape.length - kind.shape.length;
    switch (node.kind) {
      case "operand":
        if (kind.isNumber === true) return leafTerm({ kind: "number", operand: node.position });
        return leafTerm({ kind: "array", array: node.position, shifts });
      case "reduce":
        return leafTerm({ kind: "array", array: homes.get(position)!, shifts });
      case "literal":
        return leafTerm({ kind: "literal", value: node.value });
      case "length":
        return leafTerm({ kind: "literal", value: kinds[node.args[0]].shape.at(node.axis)! });
      case "index":
        // Along an axis of length 1 an index broadcasts, as an array does.
        if (kind.shape.at(node.axis) === 1) return leafTerm({ kind: "literal", value: 0 });
        return leafTerm({ kind: "index", axis: loopAxis(node.axis), shifts });
      case "roll": {
        const axis = loopAxis(node.axis);
        const length = Math.max(1, shape[axis]);
        const shift = (shifts[axis] + length - (node.shift % length)) % length;
        return termOf(node.args[0], shifts.with(axis, shift));
      }
      case "apply": {
        const args: number[] = [];
        for (const arg of node.args) args.push(termOf(arg, shifts));
        return terms.push({ operator: node.operator, args, precision: realOf(kind.dtype) }) - 1;
      }
    }
  };

  const results = group.map(({ node }) =>
    termOf(
      node,
      shape.map(() => 0),
    ),
  );
  const reduction =
    axes === undefined ? undefined : { axes, reducers: group.map((each) => each.reducer!) };
  return {
    shape,
    leaves,
    expression: { terms, results },
    targets: group.map(({ target }) => target),
    reduction,
  };
}

/** The first loop that writes an output of the operand's shape must be the last to read it. */
function mayBeOverwritten(
  loops: readonly Loop[],
  operand: number,
  isAlike: (target: number) => boolean,
): boolean {
  const writer = loops.findIndex(({ targets }) => targets.some(isAlike));
  return loops.slice(writer).every(({ leaves, reduction }, later) =>
    leaves.every((leaf) => {
      if (leaf.kind !== "array" || leaf.array !== operand) return true;
      return later === 0 && reduction === undefined && leaf.shifts.every((shift) => shift === 0);
    }),
  );
}
