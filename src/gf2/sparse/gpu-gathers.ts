/**
 * Banded gathers on a GPU. A workgroup takes one tile of sliced ELL. Neighbouring threads read
 * neighbouring entries, and those of one row share a gathered vector, 16 bytes each. Heavy rows get
 * narrow bands, so that no thread has a long row to itself.
 */
import { launch } from "../../device/index.ts";
import { buffer, defineKernel, family, groupSizeOf, index, u32 } from "../../kernel/index.ts";
import type { Expr, Index } from "../../kernel/index.ts";
import { clear } from "../dense/sum-rows.ts";
import type { Machine } from "../machine.ts";
import { denseFormat } from "./dense-format.ts";
import type { Keep, Piece, Schedule } from "./schedule.ts";
import { sliceParameters, sliceTiles } from "./slices.ts";
import { maxBandColumns, type Tiles } from "./tiles.ts";

const sliceHeight = 32;
const chunkRows = 512;
/** Bands are narrowed as long as a row keeps this many entries in each, to outweigh its atomics. */
const entriesPerBand = 32;

export function gatherSchedule(machine: Machine): Schedule {
  const formats = [2 ** 11, 2 ** 14, 2 ** 17, maxBandColumns].map((bandColumns) => ({
    leastDensity: bandColumns === maxBandColumns ? 0 : entriesPerBand / bandColumns,
    chunkRows,
    bandColumns,
    pack: (tiles: Tiles, keep: Keep) => packGathers(machine, tiles, keep),
  }));
  return [denseFormat(machine), ...formats];
}

/** Blocks are addressed in halves of words here, since atomics work on those. */
const parameters = {
  target: buffer(u32),
  source: buffer(u32),
  halves: index,
  bands: index,
  bandColumns: index,
  tileStarts: buffer(u32),
  ...sliceParameters,
  columns: buffer(u32),
};

/** Only several bands need atomics, and on WebGPU a buffer that has any moves a word at a time. */
const gatherSlices = family(
  "gf2 gather slices",
  (lanes: number, groupSize: number, hasBands: boolean) =>
    defineKernel({ name: "gatherSlices", parameters, groupSize }, (k, p) => {
      const [chunk, band] = [k.group.div(p.bands), k.group.rem(p.bands)];
      const threadsPerRow = p.halves.div(lanes);
      const thread = k.thread.to(index);
      const ownHalf = thread.rem(threadsPerRow).mul(lanes);
      const source = p.source.at(band.mul(p.bandColumns).mul(p.halves)).at(ownHalf);
      const target = p.target.at(chunk.mul(chunkRows).mul(p.halves)).at(ownHalf);

      const multiplyRow = (place: Expr<Index>): void => {
        const row = p.sliceRows.load(place).to(index);
        const slice = p.sliceStarts.at(place.div(sliceHeight));
        const first = slice.load(0).to(index).add(place.rem(sliceHeight));
        const total = k.variable(u32, 0, lanes);
        const gather = (entry: Expr<Index>): void => {
          const column = p.columns.load(entry).to(index);
          total.set(total.get().xor(source.load(column.mul(p.halves), lanes)));
        };
        k.when(row.lt(chunkRows), () => {
          k.loop(first, slice.load(1).to(index), gather, { step: sliceHeight });
          const [sum, ownRow] = [total.get(), target.at(row.mul(p.halves))];
          if (hasBands) sum.unpack().forEach((half, i) => ownRow.atomicXor(i, half));
          else ownRow.store(0, ownRow.load(0, lanes).xor(sum));
        });
      };

      const [start, end] = [0, 1].map((i) => p.tileStarts.at(k.group).load(i).to(index));
      const step = k.constant(index, groupSize).div(threadsPerRow);
      const ownPlace = start.mul(sliceHeight).add(thread.div(threadsPerRow));
      k.loop(ownPlace, end.mul(sliceHeight), multiplyRow, { step });
    }),
);

function packGathers(machine: Machine, tiles: Tiles, keep: Keep): Piece {
  const { chunks, bands, bandColumns } = tiles;
  const sliced = sliceTiles(tiles, sliceHeight, u32, keep);
  const stored = { ...sliced, tileStarts: keep(sliced.tileStarts), bands, bandColumns };
  return (target, source, update) => {
    const halves = 2 * target.words;
    const kernel = gatherSlices(Math.min(4, halves), groupSizeOf(machine.target), bands > 1);
    const args = { ...stored, target: target.start, source: source.start, halves };
    const gather = launch(kernel, { groups: chunks * bands }, args);
    return update === "store" ? [clear(machine, target), gather] : [gather];
  };
}
