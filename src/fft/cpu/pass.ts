/** From the sweeps of one pass to its launch. */
import { product, roundUp } from "../../array/arithmetic.ts";
import { launch, table, type Grid, type Reference } from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import { cacheLineBytes, type Target } from "../../kernel/index.ts";
import { describeOperation, placeOf } from "../plan/lines.ts";
import { arrayTracks, loopAlong, tracks, type ArrayTrack } from "../plan/loops.ts";
import type { Pass } from "../plan/problem.ts";
import type { Group } from "./fusion.ts";
import { sweepFields } from "./locate.ts";
import { passKernel, type SweepShape } from "./pass-kernel.ts";
import { withPrefetching, type PacedSweep } from "./prefetch-plan.ts";
import { packSettings, settingsOf, type Settings } from "./settings.ts";
import { sides, type Side } from "./step.ts";
import { tileLoops, tilesIn, type Sweep, type TileLoop } from "./sweep.ts";

/** An item is prefetched whole if it takes at most this share of the second-level cache. */
const itemShare = 0.25;
/** Large passes are cut finer than their threads, so that a slow core holds nobody up, and a lone thread can yield. */
const groupsPerThread = 16;

export function passOf(target: Target, group: Group, sweeps: readonly Sweep[]): Pass {
  const { batch } = sweeps[0].operation;
  const items =
    sweeps.length > 1 ? product(group.shared.map((axis) => batch[axis])) : tilesIn(sweeps[0]);
  const { bytes } = group;
  const threads = Math.min(group.threads, items);
  const isLarge = bytes > 2 * threads * target.cacheBytes.l2;
  const { homes, scratchBytes } = scratchOf(group, sweeps);

  const isInMemory = ({ operation }: Sweep, side: Side): boolean =>
    !homes.has(placeOf(operation[side].start));
  const prefetches =
    sweeps.length > 1 && bytes / 2 / items <= itemShare * target.cacheBytes.l2 ? "item" : "tile";
  const scopes = prefetches === "item" ? [sweeps] : chainsOf(sweeps);
  const looksAhead = isLarge && target.features.has("prefetch");
  const paced = looksAhead
    ? scopes.flatMap((scope) => withPrefetching(scope, prefetches, isInMemory))
    : sweeps;

  const records: Settings[] = [];
  const args: Record<string, Reference | number> = { items };
  const shapeOf = (sweep: PacedSweep): SweepShape => {
    const { steps, footprints } = sweep;
    const [number, record] = [paced.indexOf(sweep), records.length];
    records.push(sweepSettings(group, sweep, homes), ...steps.map(({ settings }) => settings));
    const arrays = arraysOf(sweep).filter(([, start]) => !homes.has(placeOf(start)));
    for (const [name, start] of arrays) args[`${name}${number}`] = start;
    return {
      ...{ number, record, routines: steps.map(({ routine }) => routine) },
      blocked: [...steps.keys()].filter((step) => steps[step].blocks !== undefined),
      arrays: arrays.map(([name]) => name),
      ahead: sides.filter((side) => footprints?.[side] !== undefined),
    };
  };
  const chains = chainsOf(paced).map((chain) => chain.map(shapeOf));
  const isOneTile = !looksAhead && items === 1 && sweeps.every((sweep) => tilesIn(sweep) === 1);
  const kernel = passKernel({ chains, prefetches, isOneTile });
  args.table = table(packSettings(records));

  const groups = isLarge ? Math.min(groupsPerThread * threads, items) : threads;
  const grid: Grid = {
    groups,
    threads,
    scratchBytes,
    balance: groups > threads ? "dynamic" : "static",
  };
  const description = group.operations.map(describeOperation).join("; then ");
  return { launch: launch(kernel, grid, args as never), description, bytes };
}

/** The sweeps share one region for their tiles. The group's own temporaries come after it. */
function scratchOf(
  { inScratch }: Group,
  sweeps: readonly Sweep[],
): { homes: Map<Place, number>; scratchBytes: number } {
  let scratchBytes = Math.max(...sweeps.map((sweep) => sweep.scratchBytes));
  const homes = new Map<Place, number>();
  for (const [place, size] of inScratch) {
    homes.set(place, roundUp(scratchBytes, cacheLineBytes));
    scratchBytes = homes.get(place)! + size;
  }
  return { homes, scratchBytes };
}

/** Neighbouring sweeps join if each takes one whole line at a time, in the same order. */
function chainsOf<S extends Sweep>(sweeps: readonly S[]): S[][] {
  const order = ({ loops, tileLines, columnTiles }: Sweep, side: Side): string | undefined =>
    tileLines === 1 && columnTiles === 1
      ? loops.map(({ length, strides }) => [length, strides[side]]).join(" ")
      : undefined;
  const chains: S[][] = [];
  sweeps.forEach((sweep, position) => {
    const before = position > 0 ? order(sweeps[position - 1], "output") : undefined;
    const isAlike =
      before !== undefined &&
      sweep.operation.input.step === sweeps[position - 1].operation.output.step;
    if (isAlike && before === order(sweep, "input")) chains[chains.length - 1].push(sweep);
    else chains.push([sweep]);
  });
  return chains;
}

function arraysOf({ operation }: Sweep): [ArrayTrack, Reference][] {
  return sides.flatMap((side) => {
    const { start, factor } = operation[side];
    const arrays: [ArrayTrack, Reference][] = [[side, start]];
    return factor === undefined ? arrays : [...arrays, [`${side}Factor`, factor.start]];
  });
}

function sweepSettings(
  group: Group,
  sweep: PacedSweep,
  homes: ReadonlyMap<Place, number>,
): Settings {
  const { operation, columns, tileColumns, columnTiles, footprints } = sweep;
  const loops = [...tileLoops(sweep), ...group.shared.map((axis) => loopAlong(operation, axis))];
  const numbers = ({ length, strides, columnStep = 0 }: TileLoop): number[] => [
    length,
    ...tracks.map(
      (track, i) => strides[track] * (i < arrayTracks.length ? operation.type.bytes : 1),
    ),
    columnStep,
  ];
  const [inputHome, outputHome] = sides.map((side) => {
    const { start } = operation[side];
    return (homes.get(placeOf(start)) ?? 0) + ("place" in start ? start.byteOffset : 0);
  });
  const [inputFootprint, outputFootprint] = sides.map((side) => {
    const { runBytes = 0, runs = 0, strideBytes = 0 } = footprints?.[side] ?? {};
    return BigUint64Array.from([runBytes, runs, strideBytes], BigInt);
  });
  return settingsOf(sweepFields, {
    tilesPerItem: group.operations.length > 1 ? tilesIn(sweep) : 1,
    ...{ columns: columns.length, tileColumns, inputHome, outputHome },
    lastTileStart: (columnTiles - 1) * tileColumns,
    loops: BigUint64Array.from(loops.flatMap(numbers), BigInt),
    rank: loops.length,
    blocks: Math.max(...sweep.steps.map(({ blocks }) => blocks ?? 1)),
    ...{ inputFootprint, outputFootprint },
  });
}
