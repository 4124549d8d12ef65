/**
 * Where the constant mode's lines and their blocks' sums lie, and how threads share them. A thread
 * takes a bundle of lines, one in each lane.
 */
import { tabulate } from "../array/arithmetic.ts";
import type { RealDType } from "../array/dtype.ts";
import { buffer, floatOf, forEachElement, i32, index } from "../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Real, Staged } from "../kernel/index.ts";
import { transferParameters } from "../tridiagonal/cpu/transfer.ts";
import { recordOf } from "../tridiagonal/math/strip.ts";

/** What a block adds to the state when it starts from zeros, with its own `mean` taken from f. */
export const sumFields = ["mean", "flux", "rise", "moment"] as const;
/** How a block starts. `excess` is its mean less that of the line. */
export const startFields = ["excess", "flux", "value"] as const;
/** A block's sum of widths, and what it adds to the state for a first flux of 1 and for f = 1. */
export const responseFields = [
  "width",
  "riseByFlux",
  "momentByFlux",
  "riseBySource",
  "momentBySource",
] as const;

/** Bundles, or blocks of them, for a CPU's workgroup. */
export const leastPerGroup = 16;

/** Each kernel uses only some of them. */
export function parametersOf(dtype: RealDType) {
  const [float, floats] = [floatOf(dtype), buffer(floatOf(dtype))];
  return {
    /** This rank's rows of each line: f at first, and u in the end. */
    lines: floats,
    /** For those rows. Lengths are in multiples of `unit`. */
    widths: floats,
    gaps: floats,
    unit: float,
    /** The sum of a whole line's widths, and on a ring of its gaps too. */
    length: float,
    /** By rank, block, field and line. `reduce` is given only its own rank's part. */
    sums: floats,
    /** By block, field and line. */
    starts: floats,
    /** By rank, then block. */
    responses: floats,
    offsets: floats,
    words: buffer(i32),
    lineCount: index,
    rows: index,
    blocks: index,
    blockRows: index,
    ranks: index,
    rank: index,
    isRing: index,
  };
}

export type Signature = ReturnType<typeof parametersOf>;
export type Given = Staged<Signature>;

/** Some neighbouring lines. Lanes past the last line repeat it. */
class Bundle {
  readonly count: Expr<Index>;

  constructor(
    private readonly k: Builder,
    private readonly lanes: number,
    readonly firstLine: Expr<Index>,
    private readonly lineCount: Expr<Index>,
  ) {
    this.count = lineCount.sub(firstLine).min(lanes);
  }

  load<Name extends string>(
    names: readonly Name[],
    records: Buffer<Float>,
    block: Expr<Index>,
  ): Record<Name, Real> {
    const { k, lanes, count } = this;
    return recordOf(names, (_, field) => {
      const place = this.#place(records, block.mulAdd(names.length, field));
      if (lanes === 1) return place.load(0);
      const exists = k.constant(place.type, tabulate(lanes, Number)).lt(count.to(place.type));
      return exists.select(place.load(0, lanes, { count }), place.load(count.sub(1)));
    });
  }

  store<Name extends string>(
    names: readonly Name[],
    records: Buffer<Float>,
    block: Expr<Index> | number,
    record: Record<Name, Real>,
  ): void {
    const access = this.lanes === 1 ? {} : { count: this.count };
    const first = this.count.constant(names.length).mul(block);
    names.forEach((name, field) =>
      this.#place(records, first.add(field)).store(0, record[name], access),
    );
  }

  #place(records: Buffer<Float>, field: Expr<Index>): Buffer<Float> {
    return records.at(field.mulAdd(this.lineCount, this.firstLine));
  }
}

type Row = Readonly<Record<"width" | "gap" | "f", Real>>;

interface Block {
  readonly bundle: Bundle;
  /** Among this rank's. */
  readonly block: Expr<Index>;
  readonly eachRow: (visit: (row: Row) => void) => void;
  readonly replaceRows: (change: (row: Row) => Real) => void;
}

/** With several lanes, the launch's two routines move a block to and from scratch memory. */
export class ConstantLines {
  readonly zero: Real;

  constructor(
    private readonly k: Builder,
    private readonly dtype: RealDType,
    private readonly lanes: number,
    private readonly given: Given,
  ) {
    this.zero = k.constant(floatOf(dtype), 0, lanes);
  }

  response(rank: Expr<Index>, block: Expr<Index>): Record<(typeof responseFields)[number], Real> {
    const { responses, blocks } = this.given;
    const record = responses.at(rank.mulAdd(blocks, block).mul(responseFields.length));
    return recordOf(responseFields, (_, field) => record.load(field).broadcast(this.lanes));
  }

  eachBundle(visit: (bundle: Bundle) => void): void {
    this.#share(1, (number) => visit(this.#bundle(number)));
  }

  /** A rank with few rows has empty blocks. */
  eachBlock(visit: (block: Block) => void): void {
    const { k, lanes, given } = this;
    const { blocks, blockRows, rows } = given;
    this.#share(blocks, (number) => {
      const [bundle, block] = [this.#bundle(number.div(blocks)), number.rem(blocks)];
      const first = block.mul(blockRows).min(rows);
      const length = rows.sub(first).min(blockRows);
      const array = given.lines.at(bundle.firstLine.mulAdd(rows, first));
      const plane = lanes === 1 ? array : k.scratch(array.type);
      const move = (routine: number): void => {
        if (lanes === 1) return;
        const sides = {
          array,
          rowStep: 1,
          lineStep: rows,
          plane,
          pitch: lanes,
          lines: bundle.count,
        };
        k.call(routine, transferParameters(this.dtype), { ...sides, rows: length });
      };
      const rowAt = (row: Expr<Index>): Row => ({
        width: given.widths.load(first.add(row)).broadcast(lanes),
        gap: given.gaps.load(first.add(row)).broadcast(lanes),
        f: plane.load(row.mul(lanes), lanes),
      });
      move(0);
      visit({
        bundle,
        block,
        eachRow: (visitRow) => k.loop(0, length, (row) => visitRow(rowAt(row))),
        replaceRows(change) {
          k.loop(0, length, (row) => plane.store(row.mul(lanes), change(rowAt(row))));
          move(1);
        },
      });
    });
  }

  #bundle(number: Expr<Index>): Bundle {
    return new Bundle(this.k, this.lanes, number.mul(this.lanes), this.given.lineCount);
  }

  #share(itemsPerBundle: Expr<Index> | number, visit: (item: Expr<Index>) => void): void {
    const items = this.given.lineCount.ceilDiv(this.lanes).mul(itemsPerBundle);
    forEachElement(this.k, items, { perGroup: Math.max(leastPerGroup, this.k.groupSize) }, visit);
  }
}
