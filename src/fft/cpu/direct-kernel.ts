/**
 * Convolution with a small real filter, by the sums of its definition. A tile is a run of outputs
 * along one axis. For each row of the filter it copies the inputs under that row to scratch, which
 * deals with strides and edges, and slides the row's taps over them.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { buffer, defineKernel, family, index, u64, u8 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Staged } from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import { toLaneOrder, toMemoryOrder } from "./lane-order.ts";
import { readSettings, type Values } from "./settings.ts";
import { VectorAccess, type AccessStyle } from "./vector-access.ts";

/** Along one axis, output i is Σ filter[t]·signal[i + t + shift] for t below `taps`. */
export const slideFields = {
  outputs: index,
  taps: index,
  shift: index,
  /** The signal is zero from here on, and below 0. */
  inputs: index,
  /** Strides. The filter may also move with the output, along an axis that nothing slides along. */
  signal: index,
  output: index,
  filter: index,
  filterPerOutput: index,
};

export type Slide = Values<typeof slideFields>;
type StagedSlide = Staged<typeof slideFields>;

/** Vectors of outputs that are summed at once, to hide the latency of each sum. */
export const sumsAtOnce = 8;
export const tileVectors = 16 * sumsAtOnce;

function parametersOf(type: Float) {
  const arrays = { signal: buffer(type), filter: buffer(type), output: buffer(type) };
  // The axis of the tiles is the first of the slides.
  return { ...arrays, slides: buffer(u64), rank: index, tiles: index, filterRows: index };
}

type Styles = Record<"signal" | "output", AccessStyle>;

export const directKernel = family("fft direct", (type: Float, styles: Styles) =>
  defineKernel({ name: "direct_sums", parameters: parametersOf(type) }, (k, p) => {
    const body = new Body(k, p, styles);
    const share = p.tiles.ceilDiv(k.groups);
    const first = k.group.mul(share);
    k.loop(first, first.add(share).min(p.tiles), (tile) => body.sumTile(tile));
  }),
);

class Body {
  readonly #lanes: number;
  readonly #along: StagedSlide;
  /** One tile's outputs, and then the inputs under one row of the filter. */
  readonly #sums: Buffer<Float>;
  readonly #segment: Buffer<Float>;

  constructor(
    private readonly k: Builder,
    private readonly p: Staged<ReturnType<typeof parametersOf>>,
    private readonly styles: Styles,
  ) {
    this.#lanes = k.lanesOf(p.signal.type);
    this.#along = this.#slide(k.constant(index, 0));
    this.#sums = k.scratch(p.signal.type);
    this.#segment = this.#sums.at(tileVectors * this.#lanes);
  }

  sumTile(tile: Expr<Index>): void {
    const { k, p } = this;
    const along = this.#along;
    const tileLength = tileVectors * this.#lanes;
    const tilesAlong = along.outputs.ceilDiv(tileLength);
    const [line, start] = [tile.div(tilesAlong), tile.rem(tilesAlong).mul(tileLength)];
    const count = along.outputs.sub(start).min(tileLength);
    this.#clear(this.#sums, count.add(sumsAtOnce * this.#lanes - 1).and(-sumsAtOnce * this.#lanes));
    const output = k.variable(index, 0);
    k.loop(0, p.filterRows, (row) => {
      const offsets = this.#locate(line, row);
      output.set(offsets.output);
      k.when(offsets.misses.eq(0), () => {
        this.#gather(
          p.signal.at(offsets.signal),
          start.add(along.shift),
          count.add(along.taps).sub(1),
        );
        this.#addRow(p.filter.at(offsets.filter), count);
      });
    });
    this.#scatter(p.output.at(start.mulAdd(along.output, output.get())), count);
  }

  /** Where a line of outputs and a row of the filter lie, and the line of the signal that joins them. */
  #locate(
    line: Expr<Index>,
    row: Expr<Index>,
  ): Record<"signal" | "filter" | "output" | "misses", Expr<Index>> {
    const { k } = this;
    const [lines, rows] = [k.variable(line), k.variable(row)];
    const [signal, filter, output, misses] = tabulate(4, () => k.variable(index, 0));
    k.loop(1, this.p.rank, (axis) => {
      const slide = this.#slide(axis);
      const [i, tap] = [lines.get().rem(slide.outputs), rows.get().rem(slide.taps)];
      lines.update((rest) => rest.div(slide.outputs));
      rows.update((rest) => rest.div(slide.taps));
      const j = i.add(tap).add(slide.shift);
      misses.update((count) => j.lt(0).or(j.ge(slide.inputs)).select(count.add(1), count));
      signal.update((sum) => j.mulAdd(slide.signal, sum));
      filter.update((sum) => tap.mulAdd(slide.filter, i.mulAdd(slide.filterPerOutput, sum)));
      output.update((sum) => i.mulAdd(slide.output, sum));
    });
    return {
      signal: signal.get(),
      filter: filter.get(),
      output: output.get(),
      misses: misses.get(),
    };
  }

  /** Fills the segment with `count` elements of a line, from `first` on, and zeros where it has none. */
  #gather(line: Buffer<Float>, first: Expr<Index>, count: Expr<Index>): void {
    const { inputs, signal: step } = this.#along;
    const from = first.neg().max(0).min(count);
    const to = inputs.sub(first).min(count).max(from);
    this.#clear(this.#segment, from);
    this.#moveRun("signal", from, to, (i, access) => {
      const memory = line.at(first.add(i).mul(step));
      this.#segment.store(i, toMemoryOrder(access.load(memory).re));
    });
    this.#clear(this.#segment.at(to), count.sub(to).add(sumsAtOnce * this.#lanes));
  }

  #addRow(taps: Buffer<Float>, count: Expr<Index>): void {
    const { k } = this;
    const lanes = this.#lanes;
    const addBlock = (first: Expr<Index>): void => {
      const block = this.#sums.at(first);
      const sums = tabulate(sumsAtOnce, (i) => k.variable(block.load(i * lanes, lanes)));
      k.loop(0, this.#along.taps, (tap) => {
        const weight = taps.load(tap.mul(this.#along.filter)).broadcast(lanes);
        const inputs = this.#segment.at(first).at(tap);
        sums.forEach((sum, i) =>
          sum.update((old) => inputs.load(i * lanes, lanes).mulAdd(weight, old)),
        );
      });
      sums.forEach((sum, i) => block.store(i * lanes, sum.get()));
    };
    k.loop(0, count, addBlock, { step: sumsAtOnce * lanes });
  }

  #scatter(line: Buffer<Float>, count: Expr<Index>): void {
    this.#moveRun("output", count.constant(0), count, (i, access) => {
      access.store(
        line.at(i.mul(this.#along.output)),
        Complex.real(toLaneOrder(this.#sums.load(i, access.lanes))),
      );
    });
  }

  /** Visits whole vectors, and then what is left one by one. */
  #moveRun(
    array: keyof Styles,
    from: Expr<Index>,
    to: Expr<Index>,
    move: (i: Expr<Index>, access: VectorAccess) => void,
  ): void {
    const distances = { lane: this.#along[array], imaginary: from.constant(0) };
    const [wide, narrow] = [this.#lanes, 1].map(
      (lanes) => new VectorAccess(this.styles[array], lanes, distances),
    );
    const tail = to.sub(to.sub(from).and(wide.lanes - 1));
    this.k.loop(from, tail, (i) => move(i, wide), { step: wide.lanes });
    this.k.loop(tail, to, (i) => move(i, narrow));
  }

  /** Clears whole vectors, and so may go past `count`. */
  #clear(floats: Buffer<Float>, count: Expr<Index>): void {
    const zeros = this.k.constant(floats.type, 0, this.#lanes);
    this.k.loop(0, count, (i) => floats.store(i, zeros), { step: this.#lanes });
  }

  #slide(axis: Expr<Index>): StagedSlide {
    const record = this.p.slides.at(axis.mul(Object.keys(slideFields).length));
    return readSettings(record.as(u8), slideFields);
  }
}
