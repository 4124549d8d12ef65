/** Finds a tile from its number. */
import {
  batchOffsets,
  batchParameters,
  buffer,
  defineRoutine,
  index,
  u64,
  u8,
} from "../../kernel/index.ts";
import { tracks } from "../plan/loops.ts";
import { readSettings } from "./settings.ts";
import { TileState } from "./codelet.ts";

export const sweepFields = {
  tilesPerItem: index,
  columns: index,
  tileColumns: index,
  /** The first column of the last tile, which takes all that are left. */
  lastTileStart: index,
  /** The loops that count the tiles, with a stride for each of `tileOffsets`. */
  ...batchParameters,
  blocks: index,
  /** Where in scratch the input and the output lie, if they do. */
  inputOffset: index,
  outputOffset: index,
  /** What is prefetched of each side: the bytes in a run, the runs, and their stride. */
  inputFootprint: buffer(u64),
  outputFootprint: buffer(u64),
};

export const tileOffsets = [...tracks, "firstColumn"] as const;

const locateParameters = { settings: buffer(u8), scratch: buffer(u8), tile: index };

/** Writes a tile's offsets and extent to the state. */
export const locateTile = defineRoutine(
  { name: "fft_locate", parameters: locateParameters },
  (k, args) => {
    const sweep = readSettings(args.settings, sweepFields);
    const state = new TileState(args.scratch);
    // What is prefetched after the last tile is the first.
    const offsets = batchOffsets(k, sweep, tileOffsets, args.tile);
    for (const name of tileOffsets) state.set(name, offsets[name]);
    const { firstColumn } = offsets;
    const isLast = firstColumn.eq(sweep.lastTileStart);
    state.set("columns", isLast.select(sweep.columns.sub(firstColumn), sweep.tileColumns));
  },
);
