/** From the sweeps of one pass to its launch. */
import { ceilDiv, clamp, product, roundUp } from "../../array/arithmetic.ts";
import { launch, table, type Reference } from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import type { Target } from "../../kernel/index.ts";
import { bytesOn, describeOperation, lengthOf, partsIn, placeOf } from "../lines.ts";
import type { Pass } from "../problem.ts";
import { cacheLineBytes, chunkBytes, type Footprint } from "./lookahead.ts";
import { footprintFields, passKernel, sweepFields, type SweepShape } from "./pass-kernel.ts";
import { packSettings, settingsOf, type Settings } from "./settings.ts";
import type { Side, Step } from "./step.ts";
import { countsFloats, loopAlong, tilesIn, tracks, type Loop, type Sweep } from "./sweep.ts";

export interface PassPlan {
  readonly sweeps: readonly Sweep[];
  /** The batch axes that count the items, innermost first. Without any, a tile is an item. */
  readonly shared: readonly number[];
  /** Temporaries that no other pass uses, and the bytes that one item has of each. */
  readonly inScratch: ReadonlyMap<Place, number>;
}

const sides = ["input", "output"] as const;

/** A second thread pays from about this much data on. */
const bytesPerThread = 2 ** 16;
const prefetchedSides = 2;
/** An item is prefetched if the last-level cache holds this many. */
const itemsInCache = 8;

export function passOf(target: Target, threadLimit: number, plan: PassPlan): Pass {
  const { sweeps, shared } = plan;
  const { batch } = sweeps[0].operation;
  const items = sweeps.length > 1 ? product(shared.map((axis) => batch[axis])) : tilesIn(sweeps[0]);
  const touches = firstTouches(plan);
  const bytes = touches.reduce(
    (sum, { sweep, side }) => sum + bytesOn(sweeps[sweep].operation, side),
    0,
  );
  const threads = clamp(Math.floor(bytes / 2 / bytesPerThread), 1, Math.min(threadLimit, items));
  const isLarge = bytes > 2 * threads * target.cacheBytes.l2;

  let scratchBytes = Math.max(...sweeps.map((sweep) => sweep.scratchBytes));
  const homes = new Map<Place, number>();
  for (const [place, size] of plan.inScratch) {
    homes.set(place, (scratchBytes = roundUp(scratchBytes, cacheLineBytes)));
    scratchBytes += size;
  }

  const looksAhead = isLarge && items > threads && target.features.has("prefetch");
  const ahead = looksAhead ? lookaheadsOf(plan, touches, target) : [];
  const paced = pacer(plan, ahead);
  const records = [
    ...sweeps.flatMap((sweep) => [sweepSettings(plan, sweep, homes), ...sweep.steps.map(paced)]),
    ...ahead.map(({ footprint }) => settingsOf(footprintFields, footprint)),
  ];
  const args: Record<string, Reference | number> = { table: table(packSettings(records)), items };
  const shapes = sweeps.map((sweep, position): SweepShape => {
    const arrays = arraysOf(sweep).filter(([, start]) => !homes.has(placeOf(start)));
    for (const [name, start] of arrays) args[`${name}${position}`] = start;
    return {
      isOneTile: items === 1 && tilesIn(sweep) === 1,
      blocked: [...sweep.steps.keys()].filter((step) => sweep.steps[step].blocks !== undefined),
      routines: sweep.steps.map(({ routine }) => routine),
      arrays: arrays.map(([name]) => name),
    };
  });
  const kernel = passKernel({
    sweeps: shapes,
    ahead: Object.fromEntries(ahead.map(({ side, sweep }) => [side, sweep])),
  });
  const groups = isLarge && threads > 1 ? Math.min(16 * threads, items) : threads;
  const grid = {
    groups,
    threads,
    scratchBytes,
    balance: groups > threads ? "dynamic" : "static",
  } as const;
  return {
    launch: launch(kernel, grid, args as never),
    description: sweeps.map(({ operation }) => describeOperation(operation)).join("; then "),
    bytes,
  };
}

function arraysOf({ operation }: Sweep): [SweepShape["arrays"][number], Reference][] {
  return sides.flatMap((side) => {
    const { start, factor } = operation[side];
    const arrays: ReturnType<typeof arraysOf> = [[side, start]];
    return factor === undefined ? arrays : [...arrays, [`${side}Factor`, factor.start]];
  });
}

interface Touch {
  readonly sweep: number;
  readonly side: Side;
}

/** The reads and writes that go to main memory. Later ones find their item in cache. */
function firstTouches({ sweeps, inScratch }: PassPlan): Touch[] {
  const [read, written] = [new Set<Place>(inScratch.keys()), new Set<Place>(inScratch.keys())];
  const touches: Touch[] = [];
  sweeps.forEach(({ operation }, sweep) => {
    const [from, to] = sides.map((side) => placeOf(operation[side].start));
    if (!read.has(from) && !written.has(from)) touches.push({ sweep, side: "input" });
    if (!written.has(to)) touches.push({ sweep, side: "output" });
    read.add(from);
    written.add(to);
  });
  return touches;
}

function sweepSettings(plan: PassPlan, sweep: Sweep, homes: ReadonlyMap<Place, number>): Settings {
  const { operation, columns, tileColumns, columnTiles } = sweep;
  const loops = [columns, ...sweep.loops, ...plan.shared.map((axis) => loopAlong(operation, axis))];
  const numbers = ({ length, strides }: Loop): number[] => [
    length,
    ...tracks.map(
      (track) => strides[track] * (countsFloats(track) ? operation.type.bytes : 1),
    ),
  ];
  const [inputHome, outputHome] = sides.map((side) => {
    const { start } = operation[side];
    return (homes.get(placeOf(start)) ?? 0) + ("place" in start ? start.byteOffset : 0);
  });
  return settingsOf(sweepFields, {
    tilesPerItem: plan.sweeps.length > 1 ? tilesIn(sweep) : 1,
    ...{ columns: columns.length, tileColumns, columnTiles, inputHome, outputHome },
    loops: BigUint64Array.from(loops.flatMap(numbers), BigInt),
    rank: loops.length - 1,
    blocks: Math.max(...sweep.steps.map(({ blocks }) => blocks ?? 1)),
  });
}

type Lookahead = Touch & { readonly footprint: Footprint };

/** The input, and the output if that is another array. */
function lookaheadsOf(plan: PassPlan, touches: readonly Touch[], target: Target): Lookahead[] {
  const [input, output] = sides.map((side) => touches.find((touch) => touch.side === side));
  const wanted = [input, output].filter((touch) => touch !== undefined);
  const places = wanted.map(({ sweep, side }) => placeOf(plan.sweeps[sweep].operation[side].start));
  return wanted.slice(0, Math.min(prefetchedSides, new Set(places).size)).flatMap((touch) => {
    const footprint = footprintOf(plan.sweeps[touch.sweep], touch.side, plan.sweeps.length > 1);
    const fits =
      footprint !== undefined &&
      footprint.runs * footprint.runBytes <= target.cacheBytes.shared / itemsInCache;
    return fits ? [{ ...touch, footprint }] : [];
  });
}

/** One item's memory, if it is evenly spaced runs. */
function footprintOf(sweep: Sweep, side: Side, isWholeItem: boolean): Footprint | undefined {
  const { operation, columns } = sweep;
  const { step, window } = operation[side];
  if (window !== undefined && (window.first > 0 || window.step !== 1)) return undefined;
  const loops = isWholeItem ? [columns, ...sweep.loops] : [{ ...columns, length: sweep.tileLines }];
  const extents = [
    { length: window?.end ?? lengthOf(operation, side), stride: step },
    ...loops.map(({ length, strides }) => ({ length, stride: strides[side] })),
  ]
    .filter(({ length, stride }) => length > 1 && stride !== 0)
    .sort((a, b) => a.stride - b.stride);
  if (extents.some(({ stride }) => stride < 0)) return undefined;
  const { bytes } = operation.type;
  let run: number = partsIn(operation[side]);
  while (extents.length > 0 && (extents[0].stride - run) * bytes < cacheLineBytes) {
    const { length, stride } = extents.shift()!;
    run += (length - 1) * stride;
  }
  if (extents.length > 1) return undefined;
  const [{ length: runs, stride } = { length: 1, stride: run }] = extents;
  return { runBytes: run * bytes, runs, strideBytes: stride * bytes };
}

/** Shares the prefetching of an item among the steps, by the vectors that they handle. */
function pacer({ sweeps }: PassPlan, ahead: readonly Lookahead[]): (step: Step) => Settings {
  let work = 0;
  for (const sweep of sweeps) {
    const tiles = sweeps.length > 1 ? tilesIn(sweep) : 1;
    for (const { rounds } of sweep.steps)
      work += tiles * (rounds?.count ?? 0) * (rounds?.vectors ?? 0);
  }
  return ({ settings, rounds }) => {
    if (rounds === undefined) return settings;
    const paces = ahead.map(({ side, footprint }): [string, number] => {
      const chunks = footprint.runs * ceilDiv(footprint.runBytes, chunkBytes);
      return [`${side}Pace`, Math.ceil((chunks * rounds.vectors) / work)];
    });
    return { ...settings, values: { ...settings.values, ...Object.fromEntries(paces) } };
  };
}
