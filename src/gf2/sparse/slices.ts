/**
 * Sliced ELL. The rows of a tile that have entries are sorted by length and cut into slices of equal
 * height, whose entries are interleaved: the first of every row, then the second of every row, …
 *
 * A short row is padded with column 0. The rows of a slice are all of odd or all of even length, so
 * padding comes in pairs and cancels. A slice that lacks rows names the spare row `chunkRows`.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { TypedArray } from "../../array/dtype.ts";
import type { Place } from "../../device/launch.ts";
import { buffer, defineKernel, family, index, u16, u32 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, U16, U32 } from "../../kernel/index.ts";
import { runOnce } from "./run-once.ts";
import type { Keep } from "./schedule.ts";
import { advance, maxChunkRows, rangeAt, rowBits, type Tiles } from "./tiles.ts";

/** A kernel's `columns` follow these: those of the band, and then `overrun` zeros to read ahead in. */
export const sliceParameters = {
  /** The first entry of each slice, and the number of entries. */
  sliceStarts: buffer(u32),
  /** For each slice, `height` rows of the chunk. */
  sliceRows: buffer(u16),
};

type SliceArray = keyof typeof sliceParameters | "columns";

type Slices = Record<SliceArray, Place> & {
  /** The first slice of each tile, and the number of slices. */
  readonly tileStarts: Uint32Array;
};

const overrun = 256;
/** Longer rows are rare, and are sorted by their parity alone. */
const longestSorted = 4096;

/** The first run of the kernel measures each tile, and the second fills in its slices. */
export function sliceTiles(
  tiles: Tiles,
  height: number,
  columnType: U16 | U32,
  keep: Keep,
): Slices {
  const { cpu, starts, entries, chunkRows, bandColumns } = tiles;
  const groups = starts.length - 1;
  const [tileStarts, tileEntries] = tabulate(2, () => new Uint32Array(groups + 1));
  const run = (isPlacing: number): Record<SliceArray, TypedArray> => {
    const sliced = {
      sliceStarts: new Uint32Array(tileStarts[groups] + 1).fill(tileEntries[groups]),
      sliceRows: new Uint16Array(Math.max(1, tileStarts[groups]) * height),
      columns: new (columnType === u16 ? Uint16Array : Uint32Array)(tileEntries[groups] + overrun),
    };
    const work = { groups, entries: starts[groups] - starts[0] };
    const arrays = { read: { starts }, update: { tileStarts, tileEntries, ...sliced } };
    const others = { entries, chunkRows, bandColumns, isPlacing };
    runOnce(cpu, sliceTile(height, columnType), work, arrays, others);
    return sliced;
  };
  run(0);
  for (const counts of [tileStarts, tileEntries]) {
    for (let tile = 0; tile < groups; tile++) counts[tile + 1] += counts[tile];
  }
  const { sliceStarts, sliceRows, columns } = run(1);
  return {
    tileStarts,
    sliceStarts: keep(sliceStarts),
    sliceRows: keep(sliceRows),
    columns: keep(columns),
  };
}

const sliceTile = family("gf2 slice tile", (height: number, columnType: U16 | U32) => {
  const parameters = {
    starts: buffer(u32),
    entries: buffer(u32),
    tileStarts: buffer(u32),
    tileEntries: buffer(u32),
    ...sliceParameters,
    columns: buffer(columnType),
    chunkRows: index,
    bandColumns: index,
    isPlacing: index,
  };
  return defineKernel({ name: "sliceTile", parameters }, (k, p) => {
    // For each row and the spare one, first its length and then where its next entry goes.
    const cursors = k.local(u32, maxChunkRows + 1, "cursors");
    const eachEntry = (visit: (row: Expr<Index>, entry: Expr<U32>) => void): void =>
      k.loop(...rangeAt(p.starts, k.group), (i) => {
        const entry = p.entries.load(i);
        visit(entry.and(maxChunkRows - 1).to(index), entry);
      });
    k.loop(0, p.chunkRows.add(1), (row) => cursors.store(row, 0));
    eachEntry((row) => advance(cursors, row));
    const { rows, slices } = sortRows(k, cursors, p.chunkRows, height);
    const eachRowOf = (
      slice: Expr<Index>,
      visit: (row: Expr<Index>, i: Expr<Index>) => void,
    ): void => k.loop(0, height, (i) => visit(rows.load(slice.mul(height).add(i)).to(index), i));
    const entriesOf = (slice: Expr<Index>): Expr<U32> => {
      const longest = k.variable(u32, 0);
      eachRowOf(slice, (row) => longest.update((most) => most.max(cursors.load(row))));
      return longest.get().mul(height);
    };

    const measure = (): void => {
      const total = k.variable(u32, 0);
      k.loop(0, slices, (slice) => total.set(total.get().add(entriesOf(slice))));
      p.tileStarts.store(k.group.add(1), slices.to(u32));
      p.tileEntries.store(k.group.add(1), total.get());
    };
    const place = (): void => {
      const next = k.variable(p.tileEntries.load(k.group));
      k.loop(0, slices, (slice) => {
        const [number, start] = [p.tileStarts.load(k.group).to(index).add(slice), next.get()];
        next.set(start.add(entriesOf(slice)));
        p.sliceStarts.store(number, start);
        eachRowOf(slice, (row, i) => {
          p.sliceRows.store(number.mul(height).add(i), row.to(u16));
          k.when(row.lt(p.chunkRows), () => cursors.store(row, start.add(i.to(u32))));
        });
      });
      const columnMask = p.bandColumns.sub(1).to(u32);
      eachEntry((row, entry) => {
        const column = entry.shr(rowBits).and(columnMask);
        p.columns.store(advance(cursors, row, height), column.to(columnType));
      });
    };
    k.when(p.isPlacing.ne(0), place, measure);
  });
});

/** A counting sort: the rows of even length and then those of odd, longest first, in whole slices. */
function sortRows(
  k: Builder,
  lengths: Buffer<U32>,
  count: Expr<Index>,
  height: number,
): { rows: Buffer<U16>; slices: Expr<Index> } {
  const rows = k.local(u16, maxChunkRows + 2 * height, "rows");
  const places = k.local(u32, longestSorted + 2, "places");
  const keyOf = (row: Expr<Index>): Expr<Index> => {
    const length = lengths.load(row);
    return length.min(length.and(1).add(longestSorted)).to(index);
  };
  const longest = k.variable(index, 0);
  k.loop(0, count, (row) => longest.update((most) => most.max(keyOf(row))));
  const pairs = longest.get().shr(1).add(1);
  k.loop(0, pairs.mul(2), (key) => places.store(key, 0));
  k.loop(0, count, (row) => advance(places, keyOf(row)));

  const end = k.variable(index, 0);
  for (const parity of [0, 1]) {
    k.loopDown(1 - parity, pairs, (pair) => {
      const [key, start] = [pair.mul(2).add(parity), end.get()];
      end.set(start.add(places.load(key).to(index)));
      places.store(key, start.to(u32));
    });
    const whole = end.get().ceilDiv(height).mul(height);
    k.loop(end.get(), whole, (place) => rows.store(place, count.to(u16)));
    end.set(whole);
  }
  // Empty rows follow the last slice.
  places.store(0, end.get().to(u32));
  k.loop(0, count, (row) => rows.store(advance(places, keyOf(row)), row.to(u16)));
  return { rows, slices: end.get().div(height) };
}
