/** From the sweeps of one pass to its launch. */
import { product, roundUp, tabulate } from "../../array/arithmetic.ts";
import {
  byteOffsetOf,
  launch,
  placeOf,
  table,
  type Grid,
  type Launch,
  type Reference,
} from "../../device/index.ts";
import type { Place } from "../../device/launch.ts";
import { cacheLineBytes, encodeBatch, type Target } from "../../kernel/index.ts";
import { describeOperation } from "../plan/lines.ts";
import { arrayTracks, loopAlong } from "../plan/loops.ts";
import type { Pass } from "../plan/problem.ts";
import type { Fusion } from "./fusion.ts";
import { passKernel, prefetchUnits, sweepFields, tileOffsets } from "./pass-kernel.ts";
import { mayPrefetch, withPrefetching, type PrefetchingSweep } from "./prefetch-plan.ts";
import { packSettings, settingsOf, wordsOf, type Values } from "./settings.ts";
import { sides, type Codelet, type Side } from "./codelet.ts";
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
  const looksAhead = isLarge && mayPrefetch(target);
  const planned: readonly PrefetchingSweep[] = looksAhead
    ? scopes.flatMap((scope) => withPrefetching(scope, prefetches, isInMemory))
    : sweeps;

  const codelets = planned.flatMap((sweep) => sweep.codelets);
  const rest: Launch["rest"][number][] = codelets.map(({ routine }) => routine);
  const positionOf = (array?: Reference): number => {
    if (array === undefined || offsets.has(placeOf(array))) return -1;
    return rest.includes(array) ? rest.indexOf(array) : rest.push(array) - 1;
  };
  const records = sequencesOf(planned).flatMap((sequence) =>
    sequence.map((sweep) => {
      const { input, output } = sweep.operation;
      const starts = [input, output, input.factor, output.factor].map((lines) => lines?.start);
      const arrays = [...starts, sweep.twiddles, ...sides.map((side) => sweep.prefetched?.[side])];
      const calls = callsOf(sweep.codelets, codelets.indexOf(sweep.codelets[0]));
      return settingsOf(sweepFields, {
        ...tilingOf(fusion, sweep, offsets),
        calls: Int32Array.from(calls.flat()),
        callCount: calls.length,
        arrays: Int32Array.from(arrays, positionOf),
        sequenceEnd: planned.indexOf(sequence[0]) + sequence.length,
      });
    }),
  );
  const args = {
    table: table(packSettings([...records, ...codelets.map(({ settings }) => settings)])),
    items,
    sweeps: sweeps.length,
    prefetchUnit: prefetchUnits.indexOf(looksAhead ? prefetches : "nothing"),
  };

  const groups = isLarge ? Math.min(groupsPerThread * threads, items) : threads;
  const balance = groups > threads ? "dynamic" : "static";
  const grid: Grid = { groups, threads, scratchBytes, balance };
  const description = fusion.operations.map(describeOperation).join("; then ");
  return { launch: launch(passKernel(), grid, args, rest), description, bytes };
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

/** Each codelet by its number and, where neighbours have blocks, all of those for each block in turn. */
function callsOf(codelets: readonly Codelet[], first: number): [codelet: number, block: number][] {
  const blocked = [...codelets.keys()].filter((each) => codelets[each].blocks !== undefined);
  return codelets.flatMap(({ blocks }, each): [number, number][] => {
    if (blocks === undefined) return [[first + each, 0]];
    const turns = each === blocked[0] ? tabulate(blocks, Number) : [];
    return turns.flatMap((block) => blocked.map((one): [number, number] => [first + one, block]));
  });
}

function tilingOf(
  fusion: Fusion,
  sweep: PrefetchingSweep,
  offsets: ReadonlyMap<Place, number>,
): Omit<Values<typeof sweepFields>, "calls" | "callCount" | "arrays" | "sequenceEnd"> {
  const { operation, columns, footprints } = sweep;
  const loops = [...tileLoops(sweep), ...fusion.shared.map((axis) => loopAlong(operation, axis))];
  const inBytes = loops.map(({ length, strides, columnStep = 0 }: TileLoop) => {
    const steps = { ...strides, firstColumn: columnStep };
    for (const track of arrayTracks) steps[track] *= operation.type.bytes;
    return { length, strides: steps };
  });
  const [inputOffset, outputOffset] = sides.map((side) => {
    const { start } = operation[side];
    return (offsets.get(placeOf(start)) ?? 0) + byteOffsetOf(start);
  });
  const [inputFootprint, outputFootprint] = sides.map((side) => {
    const { runBytes, runs, strideBytes } = footprints?.[side] ?? {};
    return wordsOf([runBytes, runs, strideBytes]);
  });
  return {
    tilesPerItem: fusion.operations.length > 1 ? tilesIn(sweep) : 1,
    columns: columns.length,
    tileColumns: columns.perTile,
    inputOffset,
    outputOffset,
    lastTileStart: (columns.tiles - 1) * columns.perTile,
    ...encodeBatch(
      tileOffsets,
      inBytes.filter(({ length }) => length > 1),
    ),
    inputFootprint,
    outputFootprint,
  };
}
