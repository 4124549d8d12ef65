/** The CPU's kernel for sliced ELL. The sums of a slice's rows stay in registers. */
import { clamp, tabulate } from "../../array/arithmetic.ts";
import { buffer, defineKernel, family, index, u16, u32, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Staged, U64 } from "../../kernel/index.ts";
import { rowVectors } from "../machine.ts";
import { sliceParameters } from "./slices.ts";
import { rangeAt, tileParameters } from "./tiles.ts";

export const sliceHeight = 8;

/**
 * What to fetch early, besides the entries. A band that fits a cache is read many times over, so the
 * next one is streamed in; otherwise each gathered row is asked for by itself.
 */
export type Prefetch = "band" | "rows" | "nothing";

const entriesAhead = 1024;
const cacheLineWords = 8;
const mostPrefetchesPerSlice = 16;

const parameters = {
  target: buffer(u64),
  source: buffer(u64),
  accumulates: index,
  tileStarts: buffer(u32),
  ...sliceParameters,
  columns: buffer(u16),
  partStarts: buffer(u32),
  parts: index,
  ...tileParameters,
};

/** Adds tiles to the sums of one chunk, which lie in scratch memory with a spare row after them. */
class ChunkSums {
  readonly #lanes: number;
  /** Where each vector of a row starts. */
  readonly #vectors: number[];
  readonly #rowsAtOnce: number;
  readonly #sums: Buffer<U64>;

  constructor(
    private readonly k: Builder,
    private readonly p: Staged<typeof parameters>,
    private readonly words: number,
    private readonly prefetch: Prefetch,
    private readonly gathersAhead: number,
  ) {
    ({ lanes: this.#lanes, vectors: this.#vectors } = rowVectors(k.target, words));
    this.#rowsAtOnce = clamp(k.target.vectorRegisters / 2 / this.#vectors.length, 1, sliceHeight);
    this.#sums = k.scratch(u64);
  }

  start(target: Buffer<U64>, rows: Expr<Index>): void {
    const [k, lanes, sums] = [this.k, this.#lanes, this.#sums];
    k.when(
      this.p.accumulates.ne(0),
      () => this.#eachVector(rows, (word) => sums.store(word, target.load(word, lanes))),
      () => this.#eachVector(rows, (word) => sums.store(word, k.constant(u64, 0, lanes))),
    );
  }

  /** The old target is in other cores' caches, and bypassing them spares a request per cache line. */
  finish(target: Buffer<U64>, rows: Expr<Index>): void {
    const streaming = this.words >= cacheLineWords;
    this.#eachVector(rows, (word) => {
      target.store(word, this.#sums.load(word, this.#lanes), { streaming });
    });
  }

  addTile(tile: Expr<Index>, band: Buffer<U64>): void {
    const { k, p } = this;
    const [first, end] = rangeAt(p.tileStarts, tile);
    const bandWords = p.bandColumns.mul(this.words);
    const prefetches = bandWords.div(end.sub(first).max(1).mul(cacheLineWords)).add(1);
    const share = prefetches.min(mostPrefetchesPerSlice).mul(cacheLineWords);
    k.loop(first, end, (slice) => {
      if (this.prefetch === "band") {
        const coming = band.at(bandWords).at(slice.sub(first).mul(share));
        k.loop(0, share, (word) => coming.prefetch(word, { level: 2 }), { step: cacheLineWords });
      }
      for (let row = 0; row < sliceHeight; row += this.#rowsAtOnce) this.#addRows(band, slice, row);
    });
  }

  #addRows(band: Buffer<U64>, slice: Expr<Index>, firstRow: number): void {
    const { k, p, words } = this;
    const [lanes, vectors] = [this.#lanes, this.#vectors];
    const totals = tabulate(this.#rowsAtOnce, () => vectors.map(() => k.variable(u64, 0, lanes)));
    const gather = (entry: Expr<Index>): void => {
      const columns = p.columns.at(entry).at(firstRow);
      const gathered = (i: number): Buffer<U64> => band.at(columns.load(i).to(index).mul(words));
      if (firstRow === 0) columns.prefetch(entriesAhead);
      totals.forEach((parts, row) => {
        if (this.prefetch === "rows") gathered(row + this.gathersAhead).prefetch(0);
        const source = gathered(row);
        parts.forEach((total, i) => total.update((sum) => sum.xor(source.load(vectors[i], lanes))));
      });
    };
    k.loop(...rangeAt(p.sliceStarts, slice), gather, { step: sliceHeight });
    const rows = p.sliceRows.at(slice.mul(sliceHeight)).at(firstRow);
    totals.forEach((parts, row) => {
      const sum = this.#sums.at(rows.load(row).to(index).mul(words));
      parts.forEach((total, i) =>
        sum.store(vectors[i], total.get().xor(sum.load(vectors[i], lanes))),
      );
    });
  }

  #eachVector(rows: Expr<Index>, body: (word: Expr<Index>) => void): void {
    this.k.loop(0, rows.mul(this.words), body, { step: this.#lanes });
  }
}

/** A workgroup multiplies one chunk by one part of the bands, into that part's copy of the rows. */
export const multiplySlices = family(
  "gf2 multiply slices",
  (words: number, prefetch: Prefetch, gathersAhead: number) =>
    defineKernel({ name: "multiplySlices", parameters }, (k, p) => {
      const [chunk, part] = [k.group.div(p.parts), k.group.rem(p.parts)];
      const firstRow = chunk.mul(p.chunkRows);
      const rows = p.rows.sub(firstRow).min(p.chunkRows);
      const target = p.target.at(part.mul(p.rows).add(firstRow).mul(words));
      const sums = new ChunkSums(k, p, words, prefetch, gathersAhead);
      sums.start(target, rows);
      k.loop(...rangeAt(p.partStarts, part), (band) => {
        sums.addTile(chunk.mul(p.bands).add(band), p.source.at(band.mul(p.bandColumns).mul(words)));
      });
      sums.finish(target, rows);
    }),
);
