/** Finds a tile from its number. */
import { buffer, defineRoutine, index, u64, u8 } from "../../kernel/index.ts";
import type { Expr, Index } from "../../kernel/index.ts";
import { tracks } from "../plan/loops.ts";
import { readSettings } from "./settings.ts";
import { TileState } from "./codelet.ts";

export const sweepFields = {
  tilesPerItem: index,
  columns: index,
  tileColumns: index,
  /** The first column of the last tile, which takes all that are left. */
  lastTileStart: index,
  /** For each of `rank` loops: a length, a stride for each track, and a step in columns. */
  loops: buffer(u64),
  rank: index,
  blocks: index,
  /** Where in scratch the input and the output lie, if they do. */
  inputOffset: index,
  outputOffset: index,
  /** What is prefetched of each side: the bytes in a run, the runs, and their stride. */
  inputFootprint: buffer(u64),
  outputFootprint: buffer(u64),
};

const words = [...tracks, "firstColumn"] as const;

const locateParameters = { settings: buffer(u8), scratch: buffer(u8), tile: index };

/** Writes a tile's offsets and extent to the state. */
export const locateTile = defineRoutine(
  { name: "fft_locate", parameters: locateParameters },
  (k, args) => {
    const sweep = readSettings(args.settings, sweepFields);
    const state = new TileState(args.scratch);
    const offsets = words.map(() => k.variable(index, 0));
    const rest = k.variable(args.tile);
    const takeDigit = (radix: Expr<Index>): Expr<Index> => {
      const digit = k.variable(rest.get());
      rest.set(0);
      k.when(digit.get().ge(radix), () => {
        rest.set(digit.get().div(radix));
        digit.update((whole) => whole.rem(radix));
      });
      return digit.get();
    };

    k.loop(0, sweep.rank, (level) => {
      const loop = sweep.loops.at(level.mul(words.length + 1));
      const digit = takeDigit(loop.load(0).to(index));
      offsets.forEach((offset, track) => {
        offset.update((sum) => digit.mulAdd(loop.load(track + 1).to(index), sum));
      });
    });
    words.forEach((track, position) => state.set(track, offsets[position].get()));
    const firstColumn = offsets[tracks.length].get();
    const isLast = firstColumn.eq(sweep.lastTileStart);
    state.set("columns", isLast.select(sweep.columns.sub(firstColumn), sweep.tileColumns));
  },
);
