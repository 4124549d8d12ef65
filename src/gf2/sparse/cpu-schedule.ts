/**
 * The sparse product on a CPU. A gather costs a cache line, so the cost is set by which cache has
 * the line. The heavier a row, the narrower a band in which it still has several entries: the
 * heaviest gather from bands that fit the first cache, the next from the second, the rest from afar.
 */
import { clamp, tabulate } from "../../array/arithmetic.ts";
import { launch } from "../../device/index.ts";
import { buffer, defineKernel, family, index, u16, u32, u64 } from "../../kernel/index.ts";
import type { Buffer, Expr, Index, U64 } from "../../kernel/index.ts";
import { Block } from "../dense/block.ts";
import { sumTerms } from "../dense/sum-rows.ts";
import { floorPowerOfTwo, threadsFor, vectorWords, type Machine } from "../machine.ts";
import { denseFormat } from "./dense-format.ts";
import type { Format, Keep, Piece, Schedule } from "./schedule.ts";
import { sliceTiles } from "./slices.ts";
import { maxChunkRows, type Tiles } from "./tiles.ts";

const T = (name: string, value: number): number => Number(process.env[name] ?? value);
const sliceHeight = 8;
/** Columns are stored in 16 bits, since reading the matrix takes much of the memory bandwidth. */
const widestBand = 2 ** 16;
/** A row pays for a band's extra load and store once it has about this many entries there. */
const entriesPerBand = 4;

export function cpuSchedule(machine: Machine, words: number): Schedule {
  const { l1, l2 } = machine.target.cacheBytes;
  const banded = (cacheBytes: number, e: number, chunkRows: number, ahead: number): Format => {
    const bandColumns = floorPowerOfTwo(clamp(cacheBytes / (8 * words), 64, widestBand));
    return {
      leastDensity: e / bandColumns,
      chunkRows,
      bandColumns,
      pack: (tiles, keep) => packSlices(machine, tiles, keep, ahead),
    };
  };
  return [
    { ...denseFormat(machine), leastDensity: T("DD", 0.08) },
    banded(l1 * T("B1", 1), T("E1", 4), maxChunkRows, T("A1", 0)),
    banded(l2 * T("B2", 0.5), T("E2", 4), T("C2", 4096), T("A2", 0)),
    { ...banded(Infinity, 0, T("C3", 2048), T("A3", 64)), leastDensity: 0 },
  ];
}

const parameters = {
  ...{ target: buffer(u64), source: buffer(u64), accumulates: index },
  ...{ tileStarts: buffer(u32), sliceStarts: buffer(u32), sliceRows: buffer(u16) },
  ...{ columns: buffer(u16), partStarts: buffer(u32), parts: index },
  ...{ rows: index, chunkRows: index, bands: index, bandColumns: index },
};

/** A workgroup multiplies one chunk by one part of the bands, into that part's copy of the rows. */
const multiplySlices = family((words: number, entriesAhead: number) =>
  defineKernel({ name: "multiplySlices", parameters }, (k, p) => {
    const lanes = Math.min(words, vectorWords(k.target));
    const vectors = tabulate(words / lanes, (vector) => vector * lanes);
    const rowsAtOnce = clamp(k.target.vectorRegisters / 2 / vectors.length, 1, sliceHeight);
    const sums = k.scratch(u64);
    const [chunk, part] = [k.group.div(p.parts), k.group.rem(p.parts)];
    const firstRow = chunk.mul(p.chunkRows);
    const target = p.target.at(part.mul(p.rows).add(firstRow).mul(words));
    const chunkWords = p.rows.sub(firstRow).min(p.chunkRows).mul(words);
    const eachVector = (body: (word: Expr<Index>) => void) => (): void =>
      k.loop(0, chunkWords, body, { step: lanes });
    const range = (starts: typeof p.tileStarts, i: Expr<Index>): [Expr<Index>, Expr<Index>] => [
      starts.load(i).to(index),
      starts.load(i.add(1)).to(index),
    ];

    const multiplyRows = (band: Buffer<U64>, slice: Expr<Index>, first: number): void => {
      const totals = tabulate(rowsAtOnce, () => vectors.map(() => k.variable(u64, 0, lanes)));
      const gather = (entry: Expr<Index>): void => {
        const columns = p.columns.at(entry);
        const gathered = (i: number): Buffer<U64> => band.at(columns.load(i).to(index).mul(words));
        if (first === 0) columns.prefetch(T("IA", 1024));
        totals.forEach((rowTotals, row) => {
          if (entriesAhead > 0)
            gathered(first + row + entriesAhead).prefetch(0, { level: T("PL", 1) as 1 });
          const source = gathered(first + row);
          rowTotals.forEach((total, i) =>
            total.set(total.get().xor(source.load(vectors[i], lanes))),
          );
        });
      };
      k.loop(...range(p.sliceStarts, slice), gather, { step: sliceHeight });
      totals.forEach((rowTotals, row) => {
        const named = p.sliceRows.at(slice.mul(sliceHeight)).load(first + row);
        const sum = sums.at(named.to(index).mul(words));
        rowTotals.forEach((total, i) => {
          sum.store(vectors[i], sum.load(vectors[i], lanes).xor(total.get()));
        });
      });
    };

    k.when(
      p.accumulates.ne(0),
      eachVector((word) => sums.store(word, target.load(word, lanes))),
      eachVector((word) => sums.store(word, k.constant(u64, 0, lanes))),
    );
    k.loop(...range(p.partStarts, part), (band) => {
      const source = p.source.at(band.mul(p.bandColumns).mul(words));
      k.loop(...range(p.tileStarts, chunk.mul(p.bands).add(band)), (slice) => {
        for (let row = 0; row < sliceHeight; row += rowsAtOnce) multiplyRows(source, slice, row);
      });
    });
    eachVector((word) => target.store(word, sums.load(word, lanes)))();
  }),
);

function packSlices(machine: Machine, tiles: Tiles, keep: Keep, ahead: number): Piece {
  const { rows, chunks, chunkRows, bands, bandColumns } = tiles;
  const slices = sliceTiles(tiles, sliceHeight, Uint16Array);
  const threads = threadsFor(machine, slices.columns.length);
  const parts = chunks >= 8 * threads ? 1 : Math.min(bands, threads);
  const stored = {
    ...{ tileStarts: keep(slices.tileStarts), sliceStarts: keep(slices.sliceStarts) },
    ...{ sliceRows: keep(slices.sliceRows), columns: keep(slices.columns) },
    ...{ partStarts: keep(shareBands(tiles, parts)), parts, rows, chunkRows, bands, bandColumns },
  };
  return (target, source, update) => {
    const { words } = target;
    const scratchBytes = 8 * words * (chunkRows + 1);
    const grid = { groups: chunks * parts, threads, scratchBytes, balance: "dynamic" as const };
    const kernel = multiplySlices(words, words < 4 ? Math.min(ahead, T("AN", 0)) : ahead);
    const copies = parts === 1 ? target : Block.temporary(rows, words, parts);
    const accumulates = Number(parts === 1 && update === "accumulate");
    const args = { ...stored, target: copies.start, source: source.start, accumulates };
    const gather = launch(kernel, grid, args);
    if (parts === 1) return [gather];
    return [gather, sumTerms(machine, target, copies, { count: parts }, update)];
  };
}

/** Where each of `parts` runs of bands starts, such that they have about equally many entries. */
function shareBands({ starts, bands }: Tiles, parts: number): Uint32Array {
  const before = (band: number): number => starts[band] - starts[0];
  let band = 0;
  return Uint32Array.from({ length: parts + 1 }, (_, part) => {
    while (band < bands && before(band) < (before(bands) * part) / parts) band++;
    return part === parts ? bands : band;
  });
}
