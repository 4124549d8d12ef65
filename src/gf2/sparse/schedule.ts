import type { TypedArray } from "../../array/dtype.ts";
import type { Launch, Place } from "../../device/launch.ts";
import type { Block } from "../dense/block.ts";
import type { Update } from "../dense/sum-rows.ts";
import type { Tiles, TileSize } from "./tiles.ts";

/** Puts constant data where kernels can read it. */
export type Keep = (data: TypedArray) => Place;

/** Multiplies one region of one stripe. `target` has the region's rows, `source` the stripe's. */
export type Piece = (target: Block, source: Block, update: Update) => Launch[];

/** One way to store and multiply rows, and which rows it suits. */
export interface Format extends TileSize {
  /** It takes the rows, not yet taken, that have at least this share of ones. */
  readonly leastDensity: number;
  /** It takes a multiple of this many rows. */
  readonly rowMultiple?: number;
  pack(tiles: Tiles, keep: Keep): Piece;
}

/** Formats for ever lighter rows. The last one takes any. */
export type Schedule = readonly Format[];
