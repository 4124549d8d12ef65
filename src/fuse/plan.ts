/** From a formula's problem and its arrays' places to launches, which any plan may hold. */
import { ceilDiv, clamp, product, roundUp, tabulate } from "../array/arithmetic.ts";
import { realOf } from "../array/dtype.ts";
import { broadcastStride } from "../array/views.ts";
import { temporaryArray, type Launch, type StridedPlace } from "../device/index.ts";
import { groupSizeOf, hasThreadGroups, type Target } from "../kernel/index.ts";
import type { Expression } from "./expression.ts";
import type { Formula, Reducer } from "./formula.ts";
import { launchOf, sizeOf, type Machine, type Walked, type Work } from "./launch.ts";
import { nestOf, type Axis } from "./nest.ts";
import { formulaProblem, type FormulaProblem, type Loop } from "./problem.ts";
import { blockLength } from "./reduce.ts";

export interface PlacedArray extends StridedPlace {
  readonly shape: readonly number[];
  /** Whether it is a plain number, alone in its slot and in the precision of the other operands. */
  readonly isNumber?: boolean;
}

/**
 * The launches of a formula inside another solver's plan. An output has its result's shape, and lies
 * apart from each operand or on it element for element. Indices count through the first output.
 */
export function formulaLaunches(
  machine: Machine,
  formula: Formula,
  operands: Readonly<Record<string, PlacedArray>>,
  outputs: readonly PlacedArray[],
): Launch[] {
  const inputs = formula.operandNames.map((name) => operands[name]);
  const [{ shape, dtype }] = outputs;
  const problem = formulaProblem(
    formula,
    inputs,
    inputs.length === 0 ? { shape, precision: realOf(dtype) } : {},
  );
  return problemLaunches(machine, problem, inputs, outputs);
}

/** An operand that is a plain number is a slot that holds it. */
export function problemLaunches(
  machine: Machine,
  problem: FormulaProblem,
  inputs: readonly PlacedArray[],
  outputs: readonly PlacedArray[],
): Launch[] {
  const temporaries = problem.temporaries.map(({ dtype, shape }) => temporaryArray(dtype, shape));
  const arrays = [...inputs, ...outputs, ...temporaries];
  return problem.loops.flatMap((loop) => loopLaunches(machine, problem, loop, arrays));
}

/** The results are the leaves, in order. */
function identity(count: number): Expression {
  return { terms: tabulate(count, (leaf) => ({ leaf })), results: tabulate(count, Number) };
}

function loopLaunches(
  machine: Machine,
  problem: FormulaProblem,
  loop: Loop,
  arrays: readonly PlacedArray[],
): Launch[] {
  const { shape, expression, reduction } = loop;
  const { precision } = problem;
  const targets = loop.targets.map((target) => arrays[target]);
  if (product(targets[0].shape) === 0) return [];
  if (product(shape) === 0) {
    const zero = { leaves: [{ kind: "literal", value: 0 } as const], expression: identity(1) };
    const emptySums = loop.targets.map((i) => ({ ...zero, shape: arrays[i].shape, targets: [i] }));
    return emptySums.flatMap((each) => loopLaunches(machine, problem, each, arrays));
  }

  const walks: { walked: Walked; strides: readonly number[]; shifts?: readonly number[] }[] = [];
  const leaves = loop.leaves.map((leaf) => {
    if (leaf.kind === "literal") return { literal: leaf.value };
    if (leaf.kind === "number") return { number: arrays[leaf.operand].start };
    const walked = leaf.kind === "array" ? arrays[leaf.array] : { dtype: precision };
    const strides =
      leaf.kind === "array"
        ? broadcastStride(arrays[leaf.array], shape, "an operand")
        : shape.map((_, axis) => Number(axis === leaf.axis));
    return { walked: walks.push({ walked, strides, shifts: leaf.shifts }) - 1 };
  });
  const firstTarget = walks.length;
  const reduced = reduction?.axes ?? [];
  for (const target of targets) {
    const kept = target.stride.filter((_, axis) => target.shape[axis] > 1);
    const strides = shape.map((length, axis) =>
      length === 1 || reduced.includes(axis) ? 0 : kept.shift()!,
    );
    walks.push({ walked: { ...target }, strides });
  }
  const axes = shape.map((length, axis) => ({
    length,
    strides: walks.map(({ strides }) => strides[axis]),
    shifts: walks.map(({ strides, shifts }) => (strides[axis] === 0 ? 0 : (shifts?.[axis] ?? 0))),
    isReduced: reduced.includes(axis),
  }));
  const leaders = reduction === undefined ? [firstTarget] : tabulate(firstTarget, Number);
  const nest = nestOf(machine.target, axes, leaders);
  if (nest.length === 0) {
    nest.push({
      length: 1,
      strides: walks.map(() => 0),
      shifts: walks.map(() => 0),
      isReduced: false,
    });
  }
  const work = { expression, precision, leaves, walked: walks.map(({ walked }) => walked), nest };
  if (!nest.some(({ isReduced }) => isReduced)) return [launchOf(machine, work)];
  return reductionLaunches(machine, work, reduction!.reducers);
}

/** Each launch reduces the pieces of one axis, and the next one goes on from those partial results. */
function reductionLaunches(machine: Machine, work: Work, reducers: readonly Reducer[]): Launch[] {
  const { nest, walked } = work;
  const axis = axisToReduce(nest);
  const pieces = piecesOf(machine.target, work, axis);
  const levels = reducers.includes("sum") ? pieces.levels : 0;
  const reducing = { ...work, reduction: { axis, reducers, levels }, pieceLength: pieces.length };
  const shape = nest.map(({ length }, i) => (i === axis ? ceilDiv(length, pieces.length) : length));
  if (nest.every(({ isReduced }, i) => !isReduced || shape[i] === 1)) {
    return [launchOf(machine, reducing)];
  }

  const count = reducers.length;
  const targets = walked.slice(-count);
  const partials = targets.map(({ dtype }) => temporaryArray(dtype, shape));
  const partialStrides = (i: number): number[] => partials.map(({ stride }) => stride[i]);
  const first = {
    ...reducing,
    walked: [...walked.slice(0, -count), ...partials],
    nest: nest.map((each, i) => ({
      ...each,
      strides: [...each.strides.slice(0, -count), ...partialStrides(i)],
    })),
  };
  const axes = nest.map(({ strides, isReduced }, i): Axis => ({
    length: shape[i],
    strides: [...partialStrides(i), ...strides.slice(-count)],
    shifts: tabulate(2 * count, () => 0),
    isReduced,
  }));
  const rest = {
    expression: identity(count),
    precision: work.precision,
    leaves: tabulate(count, (i) => ({ walked: i })),
    walked: [...partials, ...targets],
    nest: nestOf(machine.target, axes, [0]),
  };
  return [launchOf(machine, first), ...reductionLaunches(machine, rest, reducers)];
}

/**
 * Operands that broadcast against each other make many more terms than they have elements. With
 * pieces of this length, the partial results do not outgrow them.
 */
function leastPieceLength(nest: readonly Axis[]): number {
  const sizes = nest[0].strides.map((_, i) =>
    sizeOf(nest.filter(({ strides }) => strides[i] !== 0)),
  );
  return sizeOf(nest) / Math.max(2 ** 20, ...sizes);
}

/** The columns, if they are reduced and make a piece, and else the longest reduced axis. */
function axisToReduce(nest: readonly Axis[]): number {
  const lengths = nest.map(({ length, isReduced }) => (isReduced ? length : 0));
  if (lengths.at(-1)! >= leastPieceLength(nest)) return nest.length - 1;
  return lengths.indexOf(Math.max(...lengths));
}

/** How to cut a reduced axis. The number of threads has no say, so it cannot change a sum. */
function piecesOf(
  target: Target,
  { nest }: Work,
  axis: number,
): { length: number; levels: number } {
  if (axis === nest.length - 1) {
    if (hasThreadGroups(target))
      return { length: blockLength * groupSizeOf(target, { setsRounding: true }), levels: 0 };
    return { length: 4096, levels: 8 };
  }
  // Short pieces keep to few rows at a time.
  const length = clamp(roundUp(leastPieceLength(nest), blockLength), blockLength, 2 ** 19);
  return { length, levels: length > blockLength ? 16 : 0 };
}
