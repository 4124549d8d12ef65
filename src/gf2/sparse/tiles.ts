/**
 * Cuts a matrix into tiles, from which every format is packed. Rows are in order of falling weight.
 *
 *                 ├──────── stripe ────────┼──────── stripe ────────┤
 *     region      │  │  │  │  │  │  │  │  │ bands of its own width   heavy rows, narrow bands
 *     region chunk│    tile   │            │
 *            chunk│           │            │
 *     region chunk│                        │                         light rows, wide bands
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { poolOf, type DeviceMemory } from "../../device/index.ts";
import { buffer, defineKernel, family, index, u32 } from "../../kernel/index.ts";
import type { Buffer, Expr, Index, U32 } from "../../kernel/index.ts";
import type { IndexLists, Page } from "../index-lists.ts";
import { threadsFor, type MachineWithDevice } from "../machine.ts";
import { runOnce } from "./run-once.ts";

/** An entry is a u32: its row in the chunk in these low bits, and above them its column mod 2²⁰. */
export const rowBits = 12;
export const maxChunkRows = 2 ** rowBits;
export const maxBandColumns = 2 ** (32 - rowBits);

export interface TileSize {
  readonly chunkRows: number;
  /** A power of two. */
  readonly bandColumns: number;
}

export interface Region extends TileSize {
  readonly firstRow: number;
  readonly rows: number;
}

/** How a region is cut, as a kernel gets it. */
export const tileParameters = { rows: index, chunkRows: index, bands: index, bandColumns: index };

/** One region of one stripe. Within a tile, entries are in order of column. */
export interface Tiles extends Region {
  readonly columns: number;
  readonly chunks: number;
  readonly bands: number;
  /** The CPU that cut them, in whose memory the entries lie. */
  readonly cpu: MachineWithDevice;
  readonly entries: DeviceMemory;
  /** Where in `entries` tile `chunk · bands + band` starts, and where the last one ends. */
  readonly starts: Uint32Array;
}

export function rangeAt(starts: Buffer<U32>, i: Expr<Index>): [Expr<Index>, Expr<Index>] {
  return [starts.load(i).to(index), starts.load(i.add(1)).to(index)];
}

/** Returns the cursor at `position`, and moves it on by `step`. */
export function advance(cursors: Buffer<U32>, position: Expr<Index>, step = 1): Expr<Index> {
  const cursor = cursors.load(position);
  cursors.store(position, cursor.add(step));
  return cursor.to(index);
}

const parameters = {
  starts: buffer(u32),
  indices: buffer(u32),
  homes: buffer(u32),
  cursors: buffer(u32),
  entries: buffer(u32),
  cursorsPitch: index,
  columns: index,
  firstColumn: index,
  isPlacing: index,
};

/** A workgroup takes a part of the columns. It counts their entries in each chunk, or places them. */
const sortByChunk = family("gf2 sort by chunk", () =>
  defineKernel({ name: "sortByChunk", parameters }, (k, p) => {
    const cursors = p.cursors.at(k.group.mul(p.cursorsPitch));
    const share = p.columns.ceilDiv(k.groups);
    const first = k.group.mul(share);
    const walk = (isPlacing: boolean) => (): void =>
      k.loop(first, first.add(share).min(p.columns), (column) => {
        const columnBits = p.firstColumn.add(column).to(u32).shl(rowBits);
        k.loop(...rangeAt(p.starts, column), (entry) => {
          const home = p.homes.load(p.indices.load(entry).to(index));
          const place = advance(cursors, home.shr(rowBits).to(index));
          if (isPlacing) p.entries.store(place, columnBits.or(home.and(maxChunkRows - 1)));
        });
      });
    k.when(p.isPlacing.ne(0), walk(true), walk(false));
  }),
);

/** Columns of one page and one widest band, which threads share. */
interface Run extends Page {
  /** In the stripe. */
  readonly firstColumn: number;
  /** For each thread's part and each chunk: first its entries, and then where they go. */
  readonly cursors: Uint32Array;
}

/** Keeps the cursors of two threads out of one cache line. */
const cursorsApart = 32;

export class TileCutter {
  /** For each position in a column: its chunk, above its row in the chunk. */
  readonly #homes: DeviceMemory;
  /** The first chunk of each region, and the number of chunks. */
  readonly #firstChunks = [0];
  readonly #cursorsPitch: number;
  #entries: DeviceMemory;

  /** `positions[row]` is the position that the columns use for a row. Call `free` at the end. */
  constructor(
    private readonly cpu: MachineWithDevice,
    private readonly columns: IndexLists,
    positions: Uint32Array,
    private readonly regions: readonly Region[],
  ) {
    this.#entries = poolOf(cpu.device).allocate(4);
    this.#homes = poolOf(cpu.device).allocate(4 * columns.width);
    const homes = this.#homes.view(Uint32Array);
    regions.forEach(({ firstRow, rows, chunkRows }, region) => {
      const firstChunk = this.#firstChunks[region];
      for (let row = 0; row < rows; row++) {
        const chunk = firstChunk + Math.floor(row / chunkRows);
        homes[positions[firstRow + row]] = chunk * maxChunkRows + (row % chunkRows);
      }
      this.#firstChunks.push(firstChunk + ceilDiv(rows, chunkRows));
    });
    this.#cursorsPitch = this.#firstChunks[regions.length] + cursorsApart;
  }

  /** The tiles of each region in a range of columns. They are valid until the next cut. */
  cut(from: number, to: number): Tiles[] {
    const runsByBand = tabulate(ceilDiv(to - from, maxBandColumns), (band) => {
      const first = from + band * maxBandColumns;
      return this.#runsOf(first, Math.min(to, first + maxBandColumns), from);
    });
    for (const run of runsByBand.flat()) this.#sort(run, "count");
    const widestStarts = this.#setCursors(runsByBand);
    this.#reserve(widestStarts[widestStarts.length - 1]);
    for (const run of runsByBand.flat()) this.#sort(run, "place");

    const [cpu, entries, columns] = [this.cpu, this.#entries, to - from];
    const sorted = entries.view(Uint32Array);
    return this.regions.map((region, i): Tiles => {
      const chunks = ceilDiv(region.rows, region.chunkRows);
      const bands = ceilDiv(columns, region.bandColumns);
      const starts = new Uint32Array(chunks * bands + 1).map((_, tile) => {
        const chunk = this.#firstChunks[i] + Math.floor(tile / bands);
        const column = (tile % bands) * region.bandColumns;
        const widest = chunk * runsByBand.length + Math.floor(column / maxBandColumns);
        const [start, end] = [widestStarts[widest], widestStarts[widest + 1]];
        return firstFrom(column % maxBandColumns, sorted, start, end);
      });
      return { ...region, columns, chunks, bands, cpu, entries, starts };
    });
  }

  free(): void {
    for (const memory of [this.#homes, this.#entries]) memory.allocation.free();
  }

  #runsOf(from: number, to: number, origin: number): Run[] {
    return this.columns.spans().flatMap(({ first, count, indices, ...page }) => {
      const [start, end] = [Math.max(from, first), Math.min(to, first + count)];
      if (start >= end) return [];
      const starts = page.starts.subarray(start - first, end - first + 1);
      const parts = threadsFor(this.cpu, starts[end - start] - starts[0]);
      const cursors = new Uint32Array(parts * this.#cursorsPitch);
      return [{ starts, indices, firstColumn: start - origin, cursors }];
    });
  }

  #sort({ starts, indices, firstColumn, cursors }: Run, task: "count" | "place"): void {
    const [columns, cursorsPitch] = [starts.length - 1, this.#cursorsPitch];
    const work = { groups: cursors.length / cursorsPitch, entries: starts[columns] - starts[0] };
    const arrays = { read: { starts, indices }, update: { cursors } };
    runOnce(this.cpu, sortByChunk(), work, arrays, {
      homes: this.#homes,
      entries: this.#entries,
      cursorsPitch,
      columns,
      firstColumn,
      isPlacing: Number(task === "place"),
    });
  }

  /** Turns counts into cursors. Returns the starts that tiles would have with the widest bands. */
  #setCursors(runsByBand: Run[][]): Uint32Array {
    const tiles = this.#firstChunks[this.regions.length] * runsByBand.length;
    const starts = new Uint32Array(tiles + 1);
    for (let tile = 0, end = 0; tile < tiles; starts[++tile] = end) {
      const chunk = Math.floor(tile / runsByBand.length);
      for (const { cursors } of runsByBand[tile % runsByBand.length]) {
        for (let i = chunk; i < cursors.length; i += this.#cursorsPitch) {
          end += cursors[i];
          cursors[i] = end - cursors[i];
        }
      }
    }
    return starts;
  }

  #reserve(entries: number): void {
    if (4 * entries <= this.#entries.byteLength) return;
    const larger = poolOf(this.cpu.device).allocate(4 * Math.ceil(1.25 * entries));
    this.#entries.allocation.free();
    this.#entries = larger;
  }
}

/** The first of `entries[start … end)` whose column is at least `column`, by bisection. */
function firstFrom(column: number, entries: Uint32Array, start: number, end: number): number {
  while (column > 0 && start < end) {
    const middle = (start + end) >>> 1;
    if (entries[middle] >>> rowBits < column) start = middle + 1;
    else end = middle;
  }
  return start;
}
