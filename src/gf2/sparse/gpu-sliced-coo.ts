/**
 * Sliced COO, after Schmidt, Aribowo and Dang (doi 10.1002/cpe.2896). A workgroup walks the entries
 * of a slice of rows in order of column, so that gathers are nearly sequential, and accumulates in
 * local memory. The heavier the rows, the more threads would meet at one, so the more copies of the
 * sums there are, and the fewer rows fit:
 *
 *     small slices    a copy for each thread, so no atomics
 *     medium slices   a copy for each subgroup
 *     large slices    one copy for the workgroup
 */
import { clamp, floorPowerOfTwo } from "../../array/arithmetic.ts";
import { launch } from "../../device/index.ts";
import { buffer, defineKernel, family, groupSizeOf, index, u32 } from "../../kernel/index.ts";
import type { Expr, Index, Architecture } from "../../kernel/index.ts";
import { clear } from "../dense/sum-rows.ts";
import type { Machine } from "../machine.ts";
import { denseFormat } from "./dense-format.ts";
import type { Format, Keep, Piece, Schedule } from "./schedule.ts";
import {
  maxBandColumns,
  maxChunkRows,
  rangeAt,
  rowBits,
  tileParameters,
  type Tiles,
} from "./tiles.ts";

type SliceSize = "small" | "medium" | "large";

/** Local memory for one workgroup's sums. More would leave a multiprocessor too few workgroups. */
function sumBytes({ localBytes }: Architecture): number {
  return Math.min(2 ** 15, localBytes - (localBytes % 2 ** 10));
}

export function slicedCooSchedule(machine: Machine, words: number): Schedule {
  const format = (size: SliceSize): Format => {
    const fitting = sumBytes(machine.target) / (8 * words * copiesOf(machine, size, words));
    const chunkRows = clamp(Math.floor(fitting), 1, maxChunkRows);
    return {
      // A slice should have an entry for about every other column, to read its band in order.
      leastDensity: size === "large" ? 0 : 0.5 / chunkRows,
      chunkRows,
      bandColumns: size === "large" ? maxBandColumns : 2 ** 14,
      pack: (tiles, keep) => packEntries(machine, size, tiles, keep),
    };
  };
  return [denseFormat(machine), format("small"), format("medium"), format("large")];
}

/** A thread handles half a word of each entry that it visits. */
function copiesOf({ target }: Machine, size: SliceSize, words: number): number {
  const groupSize = groupSizeOf(target);
  if (size === "small") return groupSize / (2 * words);
  const subgroups = floorPowerOfTwo(groupSize / Math.max(target.subgroupSize, 32));
  return size === "medium" ? Math.max(1, subgroups) : 1;
}

/** Blocks are addressed in halves of words here, since atomics work on those. */
const parameters = {
  target: buffer(u32),
  source: buffer(u32),
  halves: index,
  copies: index,
  tileStarts: buffer(u32),
  entries: buffer(u32),
  ...tileParameters,
};

const accumulateEntries = family("gf2 accumulate entries", (isShared: boolean, groupSize: number) =>
  defineKernel({ name: "accumulateEntries", parameters, groupSize }, (k, p) => {
    const [chunk, band] = [k.group.div(p.bands), k.group.rem(p.bands)];
    const firstRow = chunk.mul(p.chunkRows);
    const rows = p.rows.sub(firstRow).min(p.chunkRows);
    const thread = k.thread.to(index);
    const ownHalf = thread.rem(p.halves);
    const source = p.source.at(band.mul(p.bandColumns).mul(p.halves)).at(ownHalf);
    // Sums lie by row, then copy, then half, so that private ones each have a bank of their own.
    const sums = k.local(u32, sumBytes(k.target) / 4, "sums");
    const rowHalves = p.copies.mul(p.halves);
    const ownCopy = thread.mul(p.copies).div(groupSize);
    const ownSums = sums.at(ownCopy.mul(p.halves).add(ownHalf));
    const entriesAtOnce = k.constant(index, groupSize).div(p.halves);
    const eachOwn = (start: Expr<Index>, end: Expr<Index>, body: (i: Expr<Index>) => void): void =>
      k.loop(start.add(thread.div(p.halves)), end, body, { step: entriesAtOnce });

    k.loop(thread, rows.mul(rowHalves), (i) => sums.store(i, 0), { step: groupSize });
    k.barrier();
    const [start, end] = rangeAt(p.tileStarts, k.group);
    eachOwn(start, end, (i) => {
      const entry = p.entries.load(i);
      const column = entry.shr(rowBits).to(index).and(p.bandColumns.sub(1));
      const place = rowHalves.mul(entry.and(maxChunkRows - 1).to(index));
      const gathered = source.load(column.mul(p.halves));
      if (isShared) ownSums.atomicXor(place, gathered);
      else ownSums.store(place, ownSums.load(place).xor(gathered));
    });
    k.barrier();
    eachOwn(k.constant(index, 0), rows, (row) => {
      const total = k.variable(u32, 0);
      const copies = sums.at(row.mul(rowHalves).add(ownHalf));
      k.loop(0, rowHalves, (i) => total.set(total.get().xor(copies.load(i))), { step: p.halves });
      const place = firstRow.add(row).mul(p.halves).add(ownHalf);
      k.when(total.get().ne(0), () => p.target.atomicXor(place, total.get()));
    });
  }),
);

function packEntries(machine: Machine, size: SliceSize, tiles: Tiles, keep: Keep): Piece {
  const { rows, chunks, chunkRows, bands, bandColumns, starts } = tiles;
  const tileStarts = keep(starts.map((start) => start - starts[0]));
  const entries = keep(tiles.entries.view(Uint32Array).slice(starts[0], starts[starts.length - 1]));
  const stored = { tileStarts, entries, rows, chunkRows, bands, bandColumns };
  const kernel = accumulateEntries(size !== "small", groupSizeOf(machine.target));
  return (target, source, update) => {
    const sums = { halves: 2 * target.words, copies: copiesOf(machine, size, target.words) };
    const args = { ...stored, ...sums, target: target.start, source: source.start };
    const accumulate = launch(kernel, { groups: chunks * bands }, args);
    return update === "store" ? [clear(machine, target), accumulate] : [accumulate];
  };
}
