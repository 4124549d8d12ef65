/** Groups operations into passes, each of which finishes one item in cache before the next. */
import { product } from "../../array/arithmetic.ts";
import { placeOf } from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import type { Target } from "../../kernel/index.ts";
import { bytesOn, lengthOf, partsIn } from "../plan/lines.ts";
import type { LineOperation, Lines } from "../plan/lines.ts";
import type { Extent } from "../plan/problem.ts";
import { sides, type Side } from "./codelet.ts";
import { isEven, threadsWorth } from "./threads.ts";

export interface Fusion {
  readonly operations: readonly LineOperation[];
  /** The batch axes that count the items, innermost first. */
  readonly shared: readonly number[];
  /** Temporaries that no other fusion uses, and the bytes that one item has of each. */
  readonly inScratch: ReadonlyMap<Place, number>;
  /** What it reads from and writes to memory. */
  readonly bytes: number;
  /** As many as its work pays for. */
  readonly threads: number;
}

type Candidate = Pick<Fusion, "operations" | "shared" | "inScratch">;

export interface FusionLimits {
  readonly target: Target;
  readonly threads: number;
  readonly problem: Extent;
  /** An operation's work, if the axes `leftOut` cannot go into its lanes. */
  cyclesOf(operation: LineOperation, leftOut: readonly number[]): number;
  /** Whether threads cannot share one of its lines. */
  isFolded(operation: LineOperation): boolean;
}

/** Lets fusion add this factor to the work, by leaving lanes empty. */
const emptyLaneFactor = 1.25;
/** Cycles for a byte that one pass leaves in another core's cache. */
const transferCycles = 0.14;

/** Takes the longest run of operations that fuses, then the longest after that. */
export function fusionsOf(operations: readonly LineOperation[], limits: FusionLimits): Fusion[] {
  const longestFrom = (start: number): Candidate => {
    for (let end = operations.length; end > start + 1; end--) {
      const others = operations.toSpliced(start, end - start);
      const fusion = tryFusion(operations.slice(start, end), others, limits);
      if (fusion !== undefined) return fusion;
    }
    return { operations: [operations[start]], shared: [], inScratch: new Map() };
  };
  const fusions: Fusion[] = [];
  for (let done = 0; done < operations.length; done += fusions.at(-1)!.operations.length) {
    const candidate = longestFrom(done);
    const bytes = trafficOf(candidate);
    const cycles = workOf(candidate.operations, candidate.shared, limits);
    const threads = Math.min(limits.threads, threadsWorth(bytes, cycles));
    fusions.push({ ...candidate, bytes, threads });
  }
  return fusions;
}

function tryFusion(
  operations: readonly LineOperation[],
  others: readonly LineOperation[],
  limits: FusionLimits,
): Candidate | undefined {
  const { target, threads, problem } = limits;
  const shared = sharedAxes(operations, limits);
  const items = product(shared.map((axis) => operations[0].batch[axis]));
  const bytes = Math.max(...operations.map((each) => bytesOn(each, "output")));
  const own = new Set(operations.map(({ output }) => placeOf(output.start)));
  for (const user of [problem, ...others]) {
    for (const side of sides) own.delete(placeOf(user[side].start));
  }
  for (const { factor } of operations.flatMap(({ input, output }) => [input, output])) {
    if (factor !== undefined) own.delete(placeOf(factor.start));
  }

  const { l2, shared: lastLevel } = target.cacheBytes;
  const fitsCache = bytes / items <= Math.max(l2, lastLevel / (2 * threads));
  const savesMemory = own.size > 0 && items > threads;
  const keepsThreadsBusy =
    isEven(items, threads) ||
    operations.some((each) => limits.isFolded(each) && product(each.batch) === items) ||
    suitsOneThread(operations, bytes, others.length === 0, limits);
  return keepsThreadsBusy && (fitsCache || savesMemory)
    ? confine(operations, shared, own)
    : undefined;
}

/** Whether the operations are too small to share, or lighter than moving their line between cores. */
function suitsOneThread(
  operations: readonly LineOperation[],
  bytes: number,
  isWholePlan: boolean,
  limits: FusionLimits,
): boolean {
  const { l2 } = limits.target.cacheBytes;
  const cycles = workOf(operations, [], limits);
  if (bytes < l2 / 8 && threadsWorth(0, cycles / operations.length) === 1) return true;
  const isLoneLine = isWholePlan && product(operations[0].batch) === 1;
  const transferring = transferCycles * bytes * (operations.length - 1);
  return isLoneLine && bytes <= 2 * l2 && cycles * (limits.threads - 1) < transferring;
}

/** Makes every item use the same part of the fusion's own temporaries. */
function confine(
  operations: readonly LineOperation[],
  shared: readonly number[],
  own: ReadonlySet<Place>,
): Candidate {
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
function sharedAxes(operations: readonly LineOperation[], limits: FusionLimits): number[] {
  const [{ batch, input }] = operations;
  const isOuter = (axis: number, { step, strides }: Lines): boolean =>
    Math.abs(strides[axis]) > Math.abs(step);
  const loopsOver = (axis: number) => (operation: LineOperation) =>
    operation.batch[axis] === batch[axis] && sides.every((side) => isOuter(axis, operation[side]));
  // An axis that splitting adds means the same to operations only if they step along it alike.
  const isAlike = (axis: number): boolean =>
    axis < limits.problem.shape.length ||
    operations.every((each) =>
      sides.every((side) => each[side].strides[axis] === input.strides[axis]),
    );
  const common = [...batch.keys()]
    .filter((axis) => batch[axis] > 1 && isAlike(axis) && operations.every(loopsOver(axis)))
    .sort((a, b) => Math.abs(input.strides[a]) - Math.abs(input.strides[b]));
  const tolerable = emptyLaneFactor * workOf(operations, [], limits);
  while (workOf(operations, common, limits) > tolerable) common.shift();
  return common;
}

function workOf(
  operations: readonly LineOperation[],
  shared: readonly number[],
  limits: FusionLimits,
): number {
  return operations.reduce((sum, operation) => sum + limits.cyclesOf(operation, shared), 0);
}

/** The first read and the first write of each array go to memory. Later ones hit the cache. */
function trafficOf({ operations, inScratch }: Candidate): number {
  const [read, written] = sides.map(() => new Set<Place>(inScratch.keys()));
  let bytes = 0;
  for (const operation of operations) {
    const [from, to] = sides.map((side) => placeOf(operation[side].start));
    if (!read.has(from) && !written.has(from)) bytes += bytesOn(operation, "input");
    if (!written.has(to)) bytes += bytesOn(operation, "output");
    read.add(from);
    written.add(to);
  }
  return bytes;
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
