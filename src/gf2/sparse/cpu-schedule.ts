/**
 * The sparse product on a CPU. A gather costs a cache line, so the cost is set by which cache has
 * the line. The heavier a row, the narrower a band in which it still has several entries: the
 * heaviest gather from bands that fit the first cache, the next from the second, the rest from afar.
 */
import { clamp, floorPowerOfTwo } from "../../array/arithmetic.ts";
import { launch } from "../../device/index.ts";
import { Block } from "../dense/block.ts";
import { sumTerms } from "../dense/sum-rows.ts";
import { threadsFor, type Machine } from "../machine.ts";
import { tuningOf, u16 } from "../../kernel/index.ts";
import { multiplySlices, sliceHeight, type Prefetch } from "./cpu-gathers.ts";
import { denseFormat } from "./dense-format.ts";
import type { Format, Keep, Piece, Schedule } from "./schedule.ts";
import { sliceTiles } from "./slices.ts";
import { maxChunkRows, type Tiles } from "./tiles.ts";

/** Columns are stored in 16 bits, since reading the matrix takes much of the memory bandwidth. */
const widestBand = 2 ** 16;
/** A row pays for a band's extra load and store once it has about this many entries there. */
const entriesPerBand = 8;
/** Threads end together if each has this many chunks to take. */
const chunksPerThread = 4;
/** A smaller chunk has too few rows of each length to fill its slices. */
const leastChunkRows = 256;

export function cpuSchedule(machine: Machine, words: number, rows: number): Schedule {
  const { l1, l2 } = machine.target.cacheBytes;
  const cached = (cacheBytes: number): Format => {
    const bandColumns = floorPowerOfTwo(clamp(cacheBytes / (8 * words), 64, widestBand));
    return {
      leastDensity: entriesPerBand / bandColumns,
      chunkRows: maxChunkRows,
      bandColumns,
      pack: (tiles, keep) => packSlices(machine, tiles, keep, "band"),
    };
  };
  // Most rows are light. Splitting them by columns would copy the whole target for each part.
  const share = rows / (2 * chunksPerThread * machine.threads);
  const light: Format = {
    leastDensity: 0,
    chunkRows: floorPowerOfTwo(clamp(share, leastChunkRows, maxChunkRows / 2)),
    bandColumns: widestBand,
    pack: (tiles, keep) => packSlices(machine, tiles, keep, "rows"),
  };
  return [denseFormat(machine), cached(l1), cached(l2 / 2), light];
}

/** A region with few chunks is also split by columns, into parts whose sums are then added. */
function packSlices(machine: Machine, tiles: Tiles, keep: Keep, prefetch: Prefetch): Piece {
  const { rows, chunks, chunkRows, bands, bandColumns, starts } = tiles;
  const slices = sliceTiles(tiles, sliceHeight, u16, keep);
  const threads = threadsFor(machine, starts[starts.length - 1] - starts[0]);
  const parts = chunks >= chunksPerThread * threads ? 1 : Math.min(bands, threads);
  const [tileStarts, partStarts] = [slices.tileStarts, shareBands(tiles, parts)].map(keep);
  const stored = { ...slices, tileStarts, partStarts, parts, rows, chunkRows, bands, bandColumns };
  return (target, source, update) => {
    const { words } = target;
    const scratchBytes = 8 * words * (chunkRows + 1);
    const grid = { groups: chunks * parts, threads, scratchBytes, balance: "dynamic" as const };
    // The bands of a narrow block are small enough for the hardware to manage.
    const prefetches = words >= 4 && machine.target.features.has("prefetch");
    const kernel = multiplySlices(
      words,
      prefetches ? prefetch : "nothing",
      tuningOf(machine.target).gatherLookahead,
    );
    const copies = parts === 1 ? target : Block.temporary(rows, words, parts);
    const accumulates = Number(parts === 1 && update === "accumulate");
    const args = { target: copies.start, source: source.start, accumulates, ...stored };
    const gather = launch(kernel, grid, args);
    if (parts === 1) return [gather];
    return [gather, sumTerms(machine, target, copies, { count: parts }, update)];
  };
}

/** Where each of `parts` runs of bands starts, such that the first chunk's entries are even. */
function shareBands({ starts, bands }: Tiles, parts: number): Uint32Array {
  const before = (band: number): number => starts[band] - starts[0];
  let band = 0;
  return Uint32Array.from({ length: parts + 1 }, (_, part) => {
    while (band < bands && before(band) < (before(bands) * part) / parts) band++;
    return part === parts ? bands : band;
  });
}
