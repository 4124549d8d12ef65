/**
 * Sliced ELL. The rows of a tile that have entries are sorted by length and cut into slices of equal
 * height, whose entries are interleaved: the first of every row, then the second of every row, …
 *
 * A short row is padded with column 0. The rows of a slice are all of odd or all of even length, so
 * padding comes in pairs and cancels. A slice that lacks rows names the spare row `chunkRows`.
 */
import type { Place } from "../../device/launch.ts";
import { buffer, u16, u32 } from "../../kernel/index.ts";
import { grown } from "../index-lists.ts";
import type { Keep } from "./schedule.ts";
import { maxChunkRows, rowBits, type Tiles } from "./tiles.ts";

/** A kernel's `columns` follow these: those of the band, and then `overrun` zeros to read ahead in. */
export const sliceParameters = {
  /** The first slice of each tile, and the number of slices. */
  tileStarts: buffer(u32),
  /** The first entry of each slice, and the number of entries. */
  sliceStarts: buffer(u32),
  /** For each slice, `height` rows of the chunk. */
  sliceRows: buffer(u16),
};

type Slices = Record<keyof typeof sliceParameters | "columns", Place>;

const overrun = 256;

export function sliceTiles(
  tiles: Tiles,
  height: number,
  ColumnArray: Uint16ArrayConstructor | Uint32ArrayConstructor,
  keep: Keep,
): Slices {
  const slicer = new Slicer(tiles, height, ColumnArray);
  const { starts, entries } = tiles;
  const tileStarts = starts.map((end, tile) =>
    tile === 0 ? 0 : slicer.add(entries.subarray(starts[tile - 1], end)),
  );
  return { tileStarts: keep(tileStarts), ...slicer.finish(keep) };
}

class Slicer {
  /** For each row of the present tile, first its length and then where its next entry goes. */
  readonly #cursors = new Uint32Array(maxChunkRows);
  readonly #sorted = new Uint16Array(maxChunkRows);
  #sliceStarts = new Uint32Array(1024);
  #sliceRows = new Uint16Array(1024);
  #columns: Uint16Array | Uint32Array;
  #slices = 0;

  constructor(
    private readonly tiles: Tiles,
    private readonly height: number,
    ColumnArray: Uint16ArrayConstructor | Uint32ArrayConstructor,
  ) {
    const entries = tiles.starts[tiles.starts.length - 1] - tiles.starts[0];
    this.#columns = new ColumnArray(Math.ceil(1.25 * entries) + overrun);
  }

  /** Appends a tile's slices, and returns how many there are so far. */
  add(entries: Uint32Array): number {
    if (entries.length === 0) return this.#slices;
    const cursors = this.#cursors.fill(0);
    countRows(entries, cursors);
    const [even, odd] = this.#sortRows();
    this.#addSlices(even);
    this.#addSlices(odd);
    this.#columns = withRoom(this.#columns, this.#sliceStarts[this.#slices] + overrun);
    placeColumns(entries, cursors, this.#columns, this.height, this.tiles.bandColumns - 1);
    return this.#slices;
  }

  finish(keep: Keep): Omit<Slices, "tileStarts"> {
    return {
      sliceStarts: keep(this.#sliceStarts.subarray(0, this.#slices + 1)),
      sliceRows: keep(this.#sliceRows.subarray(0, Math.max(1, this.#slices) * this.height)),
      columns: keep(this.#columns.subarray(0, this.#sliceStarts[this.#slices] + overrun)),
    };
  }

  /** The rows of even and of odd length, longest first, by a counting sort. */
  #sortRows(): [Uint16Array, Uint16Array] {
    const [lengths, sorted, rows] = [this.#cursors, this.#sorted, this.tiles.chunkRows];
    let longest = 0;
    for (let row = 0; row < rows; row++) longest = Math.max(longest, lengths[row]);
    const places = new Uint32Array(longest + 2);
    for (let row = 0; row < rows; row++) places[lengths[row]]++;
    let end = 0;
    const ends = [longest & ~1, longest | 1].map((first) => {
      for (let length = first; length > 0; length -= 2) {
        end += places[length];
        places[length] = end - places[length];
      }
      return end;
    });
    places[0] = end;
    for (let row = 0; row < rows; row++) sorted[places[lengths[row]]++] = row;
    return [sorted.subarray(0, ends[0]), sorted.subarray(ends[0], ends[1])];
  }

  #addSlices(rows: Uint16Array): void {
    const { height } = this;
    const end = this.#slices + Math.ceil(rows.length / height);
    const starts = (this.#sliceStarts = withRoom(this.#sliceStarts, end + 1));
    this.#sliceRows = withRoom(this.#sliceRows, end * height);
    this.#sliceRows.set(rows, this.#slices * height);
    this.#sliceRows.fill(this.tiles.chunkRows, this.#slices * height + rows.length, end * height);
    const cursors = this.#cursors;
    for (let slice = this.#slices, first = 0; slice < end; slice++, first += height) {
      starts[slice + 1] = starts[slice] + height * cursors[rows[first]];
      const present = Math.min(height, rows.length - first);
      for (let i = 0; i < present; i++) cursors[rows[first + i]] = starts[slice] + i;
    }
    this.#slices = end;
  }
}

function countRows(entries: Uint32Array, lengths: Uint32Array): void {
  for (let i = 0; i < entries.length; i++) lengths[entries[i] & (maxChunkRows - 1)]++;
}

function placeColumns(
  entries: Uint32Array,
  cursors: Uint32Array,
  columns: Uint16Array | Uint32Array,
  height: number,
  columnMask: number,
): void {
  for (let i = 0; i < entries.length; i++) {
    const row = entries[i] & (maxChunkRows - 1);
    columns[cursors[row]] = (entries[i] >>> rowBits) & columnMask;
    cursors[row] += height;
  }
}

function withRoom<A extends Uint16Array | Uint32Array>(array: A, length: number): A {
  return length <= array.length ? array : grown(array, 2 * length);
}
