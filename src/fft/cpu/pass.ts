/** From the sweeps of one pass to its launch. */
import { product, roundUp } from "../../array/arithmetic.ts";
import { launch, table, type Grid, type Reference } from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import { cacheLineBytes, encodeBatch, type Target } from "../../kernel/index.ts";
import { describeOperation, placeOf } from "../plan/lines.ts";
import { arrayTracks, loopAlong, type ArrayTrack } from "../plan/loops.ts";
import type { Pass } from "../plan/problem.ts";
import type { Fusion } from "./fusion.ts";
import { sweepFields, tileOffsets } from "./locate.ts";
import { passKernel, type SweepShape } from "./pass-kernel.ts";
import { withPrefetching, type PrefetchingSweep } from "./prefetch-plan.ts";
import { packSettings, settingsOf, wordsOf, type Settings } from "./settings.ts";
import { sides, type Side } from "./codelet.ts";
import { tileLoops, tilesIn, type Sweep, type TileLoop } from "./sweep.ts";

/** An item is prefetched whole if it takes at most this share of the second-level cache. */
const itemShare = 0.25;
/** Large passes are cut finer than their threads, so that a slow core holds nobody up, and a lone thread can yield. */
const groupsPerThread = 16;

export function passOf(target: Target, fusion: Fusion, sweeps: readonly Sweep[]): Pass {
  const { batch } = sweeps[0].operation;
  const items =
    sweeps.length > 1 ? product(fusion.shared.map((axis) => batch[axis])) : tilesIn(sweeps[0]);
  const { bytes } = fusion;
  const threads = Math.min(fusion.threads, items);
  const isLarge = bytes > 2 * threads * target.cacheBytes.l2;
  const { offsets, scratchBytes } = scratchOf(fusion, sweeps);

  const isInMemory = ({ operation }: Sweep, side: Side): boolean =>
    !offsets.has(placeOf(operation[side].start));
  const prefetches =
    sweeps.length > 1 && bytes / 2 / items <= itemShare * target.cacheBytes.l2 ? "item" : "tile";
  const scopes = prefetches === "item" ? [sweeps] : sequencesOf(sweeps);
  const looksAhead = isLarge && target.features.has("prefetch");
  const planned = looksAhead
    ? scopes.flatMap((scope) => withPrefetching(scope, prefetches, isInMemory))
    : sweeps;

  const records: Settings[] = [];
  const args: Record<string, Reference | number> = { items };
  const shapeOf = (sweep: PrefetchingSweep): SweepShape => {
    const { codelets, footprints } = sweep;
    const [number, record] = [planned.indexOf(sweep), records.length];
    records.push(
      sweepSettings(fusion, sweep, offsets),
      ...codelets.map(({ settings }) => settings),
    );
    const arrays = arraysOf(sweep).filter(([, start]) => !offsets.has(placeOf(start)));
    for (const [name, start] of arrays) args[`${name}${number}`] = start;
    return {
      number,
      record,
      routines: codelets.map(({ routine }) => routine),
      blocked: [...codelets.keys()].filter((each) => codelets[each].blocks !== undefined),
      arrays: arrays.map(([name]) => name),
      ahead: sides.filter((side) => footprints?.[side] !== undefined),
    };
  };
  const sequences = sequencesOf(planned).map((sequence) => sequence.map(shapeOf));
  const isOneTile = !looksAhead && items === 1 && sweeps.every((sweep) => tilesIn(sweep) === 1);
  const kernel = passKernel({ sequences, prefetches, isOneTile });
  args.table = table(packSettings(records));

  const groups = isLarge ? Math.min(groupsPerThread * threads, items) : threads;
  const balance = groups > threads ? "dynamic" : "static";
  const grid: Grid = { groups, threads, scratchBytes, balance };
  const description = fusion.operations.map(describeOperation).join("; then ");
  return { launch: launch(kernel, grid, args as never), description, bytes };
}

/** The sweeps share one region for their tiles. The fusion's own temporaries come after it. */
function scratchOf(
  { inScratch }: Fusion,
  sweeps: readonly Sweep[],
): { offsets: Map<Place, number>; scratchBytes: number } {
  let scratchBytes = Math.max(...sweeps.map((sweep) => sweep.scratchBytes));
  const offsets = new Map<Place, number>();
  for (const [place, size] of inScratch) {
    offsets.set(place, roundUp(scratchBytes, cacheLineBytes));
    scratchBytes = offsets.get(place)! + size;
  }
  return { offsets, scratchBytes };
}

/** Neighbouring sweeps join if each takes one whole line at a time, in the same order. */
function sequencesOf<S extends Sweep>(sweeps: readonly S[]): S[][] {
  const order = ({ loops, tileLines, columns }: Sweep, side: Side): string | undefined =>
    tileLines === 1 && columns.tiles === 1
      ? loops.map(({ length, strides }) => [length, strides[side]]).join(" ")
      : undefined;
  const sequences: S[][] = [];
  sweeps.forEach((sweep, position) => {
    const before = position > 0 ? order(sweeps[position - 1], "output") : undefined;
    const isAlike =
      before !== undefined &&
      sweep.operation.input.step === sweeps[position - 1].operation.output.step;
    if (isAlike && before === order(sweep, "input")) sequences[sequences.length - 1].push(sweep);
    else sequences.push([sweep]);
  });
  return sequences;
}

function arraysOf({ operation }: Sweep): [ArrayTrack, Reference][] {
  return sides.flatMap((side) => {
    const { start, factor } = operation[side];
    const arrays: [ArrayTrack, Reference][] = [[side, start]];
    return factor === undefined ? arrays : [...arrays, [`${side}Factor`, factor.start]];
  });
}

function sweepSettings(
  fusion: Fusion,
  sweep: PrefetchingSweep,
  offsets: ReadonlyMap<Place, number>,
): Settings {
  const { operation, columns, footprints } = sweep;
  const loops = [...tileLoops(sweep), ...fusion.shared.map((axis) => loopAlong(operation, axis))];
  const inBytes = loops.map(({ length, strides, columnStep = 0 }: TileLoop) => {
    const steps = { ...strides, firstColumn: columnStep };
    for (const track of arrayTracks) steps[track] *= operation.type.bytes;
    return { length, strides: steps };
  });
  const [inputOffset, outputOffset] = sides.map((side) => {
    const { start } = operation[side];
    return (offsets.get(placeOf(start)) ?? 0) + ("place" in start ? start.byteOffset : 0);
  });
  const [inputFootprint, outputFootprint] = sides.map((side) => {
    const { runBytes, runs, strideBytes } = footprints?.[side] ?? {};
    return wordsOf([runBytes, runs, strideBytes]);
  });
  return settingsOf(sweepFields, {
    tilesPerItem: fusion.operations.length > 1 ? tilesIn(sweep) : 1,
    columns: columns.length,
    tileColumns: columns.perTile,
    inputOffset,
    outputOffset,
    lastTileStart: (columns.tiles - 1) * columns.perTile,
    ...encodeBatch(tileOffsets, inBytes),
    blocks: Math.max(...sweep.codelets.map(({ blocks }) => blocks ?? 1)),
    inputFootprint,
    outputFootprint,
  });
}
