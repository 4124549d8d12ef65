/** A sweep runs one operation's steps on one tile after another. */
import { product } from "../../array/arithmetic.ts";
import type { LineOperation } from "../plan/lines.ts";
import { loopOf, type Loop } from "../plan/loops.ts";
import { sides, type Side, type Step } from "./step.ts";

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

/** A loop over tiles, which may also move along the columns. */
export type TileLoop = Loop & { readonly columnStep?: number };

/** The loops that count the tiles of one item, fastest first. */
export function tileLoops(sweep: Sweep): TileLoop[] {
  const { columns, tileColumns, columnTiles, loops, innerLoops = 0 } = sweep;
  const across = loopOf(columnTiles, (track) => tileColumns * columns.strides[track]);
  return [
    ...loops.slice(0, innerLoops),
    { ...across, columnStep: tileColumns },
    ...loops.slice(innerLoops),
  ];
}
