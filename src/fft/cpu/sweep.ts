/** A sweep runs one operation's steps on one tile after another. */
import { product } from "../../array/arithmetic.ts";
import type { Addressing, LineOperation } from "../lines.ts";
import { sides, type Side, type Step } from "./step.ts";

const arrayTracks = ["input", "output", "inputFactor", "outputFactor"] as const;
export type ArrayTrack = (typeof arrayTracks)[number];

/** Everything that has an offset at each line: arrays, positions in windows, and two indices. */
export const tracks = [
  ...arrayTracks,
  "inputWindow",
  "outputWindow",
  "twiddle",
  "firstColumn",
] as const;
export type Track = (typeof tracks)[number];

export function countsFloats(track: Track): boolean {
  return tracks.indexOf(track) < arrayTracks.length;
}

/** One loop over lines. */
export interface Loop {
  readonly length: number;
  readonly strides: Readonly<Record<Track, number>>;
}

export interface Sweep {
  readonly operation: LineOperation;
  readonly steps: readonly Step[];
  readonly scratchBytes: number;
  /** The loop that tiles cut up. All but the last have `tileColumns`; it takes what is left. */
  readonly columns: Loop;
  readonly tileColumns: number;
  readonly columnTiles: number;
  /** The other loops inside one item, innermost first. */
  readonly loops: readonly Loop[];
  /** How many of those turn faster than the tiles of `columns`, because they share cache lines. */
  readonly innerLoops?: number;
  /** How many of the batch's lines one tile holds: 1 if its columns are parts of a line. */
  readonly tileLines: number;
}

export function loopOf(length: number, strideOf: (track: Track) => number = () => 0): Loop {
  const strides = {} as Record<Track, number>;
  for (const track of tracks) strides[track] = strideOf(track);
  return { length, strides };
}

export function loopAlong(operation: LineOperation, axis: number): Loop {
  const { input, output } = operation;
  const addressings: Partial<Record<Track, Addressing>> = {
    ...{ input, inputFactor: input.factor, inputWindow: input.window },
    ...{ output, outputFactor: output.factor, outputWindow: output.window },
  };
  const isTwiddled = operation.kind !== "map" && operation.twiddle?.axis === axis;
  return loopOf(operation.batch[axis], (track) =>
    track === "twiddle" ? Number(isTwiddled) : (addressings[track]?.strides[axis] ?? 0),
  );
}

/** The batch but for the axes left out, in the fewest loops, innermost first. */
export function loopsOf(operation: LineOperation, leftOut: readonly number[]): Loop[] {
  const reach = ({ strides }: Loop): number => Math.abs(strides.input) + Math.abs(strides.output);
  const axes = [...operation.batch.keys()];
  const sorted = axes
    .filter((axis) => operation.batch[axis] > 1 && !leftOut.includes(axis))
    .map((axis) => loopAlong(operation, axis))
    .sort((a, b) => reach(a) - reach(b));
  const merged: Loop[] = [];
  for (const outer of sorted) {
    const inner = merged.at(-1);
    const continues = (track: Track): boolean =>
      outer.strides[track] === inner!.strides[track] * inner!.length;
    if (inner === undefined || !tracks.every(continues)) merged.push(outer);
    else merged[merged.length - 1] = { ...inner, length: inner.length * outer.length };
  }
  return merged;
}

/** Tiles of `tileColumns`, of which the last has at least `least` columns and so may be wider. */
export function tileCount(columns: number, tileColumns: number, least: number): number {
  return Math.floor(Math.max(0, columns - least) / tileColumns) + 1;
}

/** How many of `loops` step through memory more finely than these strides do, on either side. */
export function finerLoops(loops: readonly Loop[], than: Readonly<Record<Side, number>>): number {
  const isFiner = ({ strides }: Loop): boolean =>
    sides.some((side) => Math.abs(strides[side]) < Math.abs(than[side]));
  return loops.findLastIndex(isFiner) + 1;
}

export function tilesIn({ columnTiles, loops }: Sweep): number {
  return columnTiles * product(loops.map(({ length }) => length));
}

/** The loops that count the tiles of one item, fastest first. */
export function tileLoops(sweep: Sweep): Loop[] {
  const { columns, tileColumns, columnTiles, loops, innerLoops = 0 } = sweep;
  const strideOf = (track: Track): number =>
    tileColumns * (track === "firstColumn" ? 1 : columns.strides[track]);
  return loops.toSpliced(innerLoops, 0, loopOf(columnTiles, strideOf));
}
