/** Groups operations into passes, each of which finishes one item in cache before the next. */
import { product, roundUp, tabulate } from "../../array/arithmetic.ts";
import type { Place } from "../../device/launch.ts";
import { lanesOf, type Target } from "../../kernel/index.ts";
import { bytesOn, lengthOf, partsIn, placeOf, type LineOperation, type Lines } from "../lines.ts";
import type { FftProblem } from "../problem.ts";
import { sides, type Side } from "./step.ts";

export interface Group {
  readonly operations: readonly LineOperation[];
  /** The batch axes that count the items, innermost first. */
  readonly shared: readonly number[];
  /** Temporaries that no other group uses, and the bytes that one item has of each. */
  readonly inScratch: ReadonlyMap<Place, number>;
}

export interface FusionLimits {
  readonly target: Target;
  readonly threads: number;
  readonly problem: FftProblem;
}

/** Lets threads' shares of the items differ by this factor. */
const imbalance = 1.2;

/** Takes the longest run of operations that fuses, then the longest after that. */
export function fuse(operations: readonly LineOperation[], limits: FusionLimits): Group[] {
  const longestFrom = (start: number): Group => {
    for (let end = operations.length; end > start + 1; end--) {
      const others = operations.toSpliced(start, end - start);
      const group = tryGroup(operations.slice(start, end), others, limits);
      if (group !== undefined) return group;
    }
    return { operations: [operations[start]], shared: [], inScratch: new Map() };
  };
  const groups: Group[] = [];
  for (let done = 0; done < operations.length; done += groups.at(-1)!.operations.length) {
    groups.push(longestFrom(done));
  }
  return groups;
}

function tryGroup(
  operations: readonly LineOperation[],
  others: readonly LineOperation[],
  { target, threads, problem }: FusionLimits,
): Group | undefined {
  // The axes that splitting adds differ from one operation to the next.
  const shared = sharedAxes(operations, problem.shape.length, target);
  const items = product(shared.map((axis) => operations[0].batch[axis]));
  const bytes = Math.max(...operations.map((each) => bytesOn(each, "output")));
  const own = new Set(operations.map(({ output }) => placeOf(output.start)));
  for (const user of [problem, ...others]) {
    for (const side of sides) own.delete(placeOf(user[side].start));
  }

  const { l2, shared: lastLevel } = target.cacheBytes;
  const isTooSmallToShare = bytes < l2 / 8;
  const isBalanced = isTooSmallToShare || roundUp(items, threads) <= imbalance * items;
  const fitsCache = bytes / items <= Math.max(l2, lastLevel / (2 * threads));
  const savesMemory = own.size > 0 && items > threads;
  return isBalanced && (fitsCache || savesMemory) ? confine(operations, shared, own) : undefined;
}

/** Makes every item use the same part of the group's own temporaries. */
function confine(
  operations: readonly LineOperation[],
  shared: readonly number[],
  own: ReadonlySet<Place>,
): Group {
  const inScratch = new Map<Place, number>();
  const confined = (operation: LineOperation, side: Side): Lines => {
    const place = placeOf(operation[side].start);
    if (!own.has(place)) return operation[side];
    const strides = operation[side].strides.map((stride, axis) =>
      shared.includes(axis) ? 0 : stride,
    );
    const lines = { ...operation[side], strides };
    inScratch.set(place, Math.max(inScratch.get(place) ?? 0, reachOf(operation, side, lines)));
    return lines;
  };
  const each = operations.map((operation) => ({
    ...operation,
    input: confined(operation, "input"),
    output: confined(operation, "output"),
  }));
  return { operations: each, shared, inScratch };
}

/** The axes that every operation merely loops over, but for those that some need for its lanes. */
function sharedAxes(operations: readonly LineOperation[], rank: number, target: Target): number[] {
  const [{ batch, input, type }] = operations;
  const lanes = lanesOf(target, type);
  const isOuter = (axis: number, { step, strides }: Lines): boolean =>
    Math.abs(strides[axis]) > Math.abs(step);
  const loopsOver = (axis: number) => (operation: LineOperation) =>
    operation.batch[axis] === batch[axis] && sides.every((side) => isOuter(axis, operation[side]));
  const common = tabulate(rank, Number)
    .filter((axis) => batch[axis] > 1 && operations.every(loopsOver(axis)))
    .sort((a, b) => Math.abs(input.strides[a]) - Math.abs(input.strides[b]));
  const isStarved = (operation: LineOperation): boolean => {
    const lines = product(operation.batch.filter((_, axis) => !common.includes(axis)));
    return lines < lanes && lines * lengthOf(operation, "input") < (lanes * lanes) / 2;
  };
  while (common.length > 0 && operations.some(isStarved)) common.shift();
  return common;
}

/** Bytes from the start of a temporary to the end of what an operation touches in it. */
function reachOf(operation: LineOperation, side: Side, lines: Lines): number {
  const across = operation.batch.reduce(
    (sum, length, axis) => sum + (length - 1) * lines.strides[axis],
    0,
  );
  const floats = across + (lengthOf(operation, side) - 1) * lines.step + partsIn(lines);
  return floats * operation.type.bytes;
}
