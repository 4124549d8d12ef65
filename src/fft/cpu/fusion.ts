/** Groups operations into passes, each of which finishes one item in cache before the next. */
import { ceilDiv, product } from "../../array/arithmetic.ts";
import type { Place } from "../../device/launch.ts";
import { lanesOf, type Target } from "../../kernel/index.ts";
import { bytesOn, lengthOf, partsIn, placeOf, type LineOperation, type Lines } from "../lines.ts";
import type { FftProblem } from "../problem.ts";
import { sides } from "./step.ts";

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

/** Takes the longest run of operations that fuses, then the longest after that. */
export function fuse(operations: readonly LineOperation[], limits: FusionLimits): Group[] {
  const groups: Group[] = [];
  for (
    let start = 0;
    start < operations.length;
    start += groups[groups.length - 1].operations.length
  ) {
    let group: Group | undefined;
    for (let end = operations.length; group === undefined && end > start + 1; end--) {
      const others = operations.toSpliced(start, end - start);
      group = tryGroup(operations.slice(start, end), others, limits);
    }
    groups.push(group ?? { operations: [operations[start]], shared: [], inScratch: new Map() });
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
  const { l2, shared: lastLevel } = target.cacheBytes;
  const isBalanced = ceilDiv(items, threads) * threads <= 1.2 * items || bytes < l2 / 8;
  const needed = [problem, ...others].flatMap((user) => sides.map((side) => user[side].start));
  const elsewhere = new Set(needed.map(placeOf));
  const own = new Set(
    operations.map(({ output }) => placeOf(output.start)).filter((place) => !elsewhere.has(place)),
  );
  // Items that outgrow the cache are still worth it if they spare a temporary of full size.
  const pays =
    bytes / items <= Math.max(l2, lastLevel / (2 * threads)) || (own.size > 0 && items > threads);
  if (!isBalanced || !pays) return undefined;

  const inScratch = new Map<Place, number>();
  const confined = operations.map((operation) => {
    const [input, output] = sides.map((side) => {
      const lines = operation[side];
      const place = placeOf(lines.start);
      if (!own.has(place)) return lines;
      const mine = {
        ...lines,
        strides: lines.strides.map((stride, axis) => (shared.includes(axis) ? 0 : stride)),
      };
      inScratch.set(place, Math.max(inScratch.get(place) ?? 0, reachOf(operation, side, mine)));
      return mine;
    });
    return { ...operation, input, output };
  });
  return { operations: confined, shared, inScratch };
}

/** The axes that every operation merely loops over, but for those that some need for its lanes. */
function sharedAxes(operations: readonly LineOperation[], rank: number, target: Target): number[] {
  const [{ batch, input, type }] = operations;
  const lanes = lanesOf(target, type);
  const isInner = (axis: number, lines: Lines): boolean =>
    Math.abs(lines.strides[axis]) <= Math.abs(lines.step);
  const common = [...batch.keys()]
    .slice(0, rank)
    .filter((axis) => batch[axis] > 1)
    .filter((axis) =>
      operations.every(
        (each) =>
          each.batch[axis] === batch[axis] && sides.every((side) => !isInner(axis, each[side])),
      ),
    )
    .sort((a, b) => Math.abs(input.strides[a]) - Math.abs(input.strides[b]));
  const isStarved = (operation: LineOperation): boolean => {
    const lines = product(operation.batch.filter((_, axis) => !common.includes(axis)));
    return lines < lanes && lines * lengthOf(operation, "input") < (lanes * lanes) / 2;
  };
  while (common.length > 0 && operations.some(isStarved)) common.shift();
  return common;
}

/** Bytes from the start of a temporary to the end of what an operation touches in it. */
function reachOf(operation: LineOperation, side: "input" | "output", lines: Lines): number {
  const across = operation.batch.reduce(
    (sum, length, axis) => sum + (length - 1) * lines.strides[axis],
    0,
  );
  const floats = across + (lengthOf(operation, side) - 1) * lines.step + partsIn(lines);
  return floats * operation.type.bytes;
}
