/** The heaviest rows, stored as bits and multiplied as a dense matrix. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { Block } from "../dense/block.ts";
import { multiplyLong } from "../dense/multiply.ts";
import type { Machine } from "../machine.ts";
import type { Format } from "./schedule.ts";
import { maxBandColumns, maxChunkRows, rowBits, type Tiles } from "./tiles.ts";

export function denseFormat(machine: Machine): Format {
  return {
    // Four Russians take one lookup for four columns, so they beat gathers only on heavier rows.
    leastDensity: machine.target.features.has("gfni") ? 0.08 : 0.25,
    rowMultiple: 64,
    chunkRows: maxChunkRows,
    bandColumns: maxBandColumns,
    pack(tiles, keep) {
      const words = ceilDiv(tiles.columns, 64);
      const bits = new Block(keep(bitsOf(tiles, words)), tiles.rows, words);
      return (target, source, update) => multiplyLong(machine, target, bits, source, update);
    },
  };
}

function bitsOf(tiles: Tiles, words: number): Uint32Array {
  const { rows, chunks, bands, starts } = tiles;
  const entries = tiles.entries.view(Uint32Array);
  const halves = 2 * words;
  const bits = new Uint32Array(rows * halves);
  for (let tile = 0; tile < chunks * bands; tile++) {
    const firstRow = Math.floor(tile / bands) * maxChunkRows;
    const corner = bits.subarray(firstRow * halves + ((tile % bands) * maxBandColumns) / 32);
    for (let i = starts[tile], end = starts[tile + 1]; i < end; i++) {
      const [row, column] = [entries[i] & (maxChunkRows - 1), entries[i] >>> rowBits];
      corner[row * halves + (column >>> 5)] ^= 1 << column;
    }
  }
  return bits;
}
