/**
 * Cuts a matrix into tiles, from which every format is packed. Rows are in order of falling weight.
 *
 *                 ├──────── stripe ────────┼──────── stripe ────────┤
 *     region      │  │  │  │  │  │  │  │  │ bands of its own width   heavy rows, narrow bands
 *     region chunk│    tile   │            │
 *            chunk│           │            │
 *     region chunk│                        │                         light rows, wide bands
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { index } from "../../kernel/index.ts";
import type { IndexLists } from "../index-lists.ts";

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
  readonly entries: Uint32Array;
  /** Where in `entries` tile `chunk · bands + band` starts, and where the last one ends. */
  readonly starts: Uint32Array;
}

export class TileCutter {
  /** For each position in a column: its chunk, above its row in the chunk. */
  readonly #homes: Uint32Array;
  /** The first chunk of each region, and the number of chunks. */
  readonly #firstChunks = [0];
  #entries = new Uint32Array(0);

  /** `positions[row]` is the position that the columns use for a row. */
  constructor(
    private readonly columns: IndexLists,
    positions: Uint32Array,
    private readonly regions: readonly Region[],
  ) {
    this.#homes = new Uint32Array(columns.width);
    regions.forEach(({ firstRow, rows, chunkRows }, region) => {
      const firstChunk = this.#firstChunks[region];
      for (let row = 0; row < rows; row++) {
        const chunk = firstChunk + Math.floor(row / chunkRows);
        this.#homes[positions[firstRow + row]] = chunk * maxChunkRows + (row % chunkRows);
      }
      this.#firstChunks.push(firstChunk + ceilDiv(rows, chunkRows));
    });
  }

  /** The tiles of each region in a range of columns. They are valid until the next cut. */
  cut(from: number, to: number, weights = this.columns.weights(from, to)): Tiles[] {
    const cursors = this.#chunkStarts(weights);
    const total = cursors[cursors.length - 1];
    if (total > this.#entries.length) this.#entries = new Uint32Array(Math.ceil(1.25 * total));
    const tiles = this.regions.map((region, i): Tiles => {
      const chunks = ceilDiv(region.rows, region.chunkRows);
      const bands = ceilDiv(to - from, region.bandColumns);
      const starts = new Uint32Array(chunks * bands + 1).fill(cursors[this.#firstChunks[i + 1]]);
      return { ...region, columns: to - from, chunks, bands, entries: this.#entries, starts };
    });
    const step = Math.min(...this.regions.map(({ bandColumns }) => bandColumns));
    for (let column = 0; column < to - from; column += step) {
      tiles.forEach(({ chunks, bands, bandColumns, starts }, region) => {
        if (column % bandColumns !== 0) return;
        for (let chunk = 0; chunk < chunks; chunk++) {
          starts[chunk * bands + column / bandColumns] = cursors[this.#firstChunks[region] + chunk];
        }
      });
      this.#scatter(cursors, from, from + column, Math.min(to, from + column + step));
    }
    return tiles;
  }

  #chunkStarts(weights: Uint32Array): Uint32Array {
    const starts = new Uint32Array(this.#firstChunks[this.regions.length] + 1);
    const homes = this.#homes;
    for (let i = 0; i < weights.length; i++) starts[(homes[i] >>> rowBits) + 1] += weights[i];
    for (let chunk = 1; chunk < starts.length; chunk++) starts[chunk] += starts[chunk - 1];
    return starts;
  }

  #scatter(cursors: Uint32Array, origin: number, from: number, to: number): void {
    const [homes, entries] = [this.#homes, this.#entries];
    const place = (column: number, indices: Uint32Array, start: number, end: number): void =>
      scatterColumn(entries, cursors, homes, (column - origin) << rowBits, indices, start, end);
    this.columns.forEach(place, from, to);
  }
}

function scatterColumn(
  entries: Uint32Array,
  cursors: Uint32Array,
  homes: Uint32Array,
  columnBits: number,
  indices: Uint32Array,
  start: number,
  end: number,
): void {
  for (let i = start; i < end; i++) {
    const home = homes[indices[i]];
    entries[cursors[home >>> rowBits]++] = columnBits | (home & (maxChunkRows - 1));
  }
}
