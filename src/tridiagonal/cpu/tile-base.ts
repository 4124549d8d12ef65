/**
 * A tile of lines, one in each lane of several vectors, for a band of any width. Rows pass through
 * the first-level cache a chunk at a time, in planes, so that every layout looks the same to the sweeps.
 */
import type { DType } from "../../array/dtype.ts";
import { cacheLineBytes, floatOf, index } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Index, Staged } from "../../kernel/index.ts";
import { elementAt, locatorOf, type Share, type Strided } from "../groups.ts";
import { Field, type Num } from "../math/numbers.ts";
import type { Bundle, Locator } from "../math/strip.ts";
import { Lookahead, lookaheadParameters } from "./lookahead.ts";
import type { Sides } from "./transfer.ts";

export const tileParameters = {
  /** The lines of a full tile, rounded up to whole vectors. */
  pitch: index,
  chunkRows: index,
  /** The rows that are written at once, on the way up. */
  writeRows: index,
  ...lookaheadParameters,
  /** The rows whose unknowns are written. */
  keepStart: index,
  keepEnd: index,
};

type Row = Expr<Index> | number;
type ChunkVisitor = (start: Expr<Index>, end: Expr<Index>) => void;

export abstract class TileBase<S extends Share<never>> {
  readonly field: Field;
  readonly rows: Expr<Index>;
  protected readonly lookahead: Lookahead;
  #free: Buffer<Float>;

  /** `fetched` are the operands to fetch ahead. */
  constructor(
    readonly k: Builder,
    dtype: DType,
    protected readonly share: S,
    protected readonly given: Staged<typeof tileParameters>,
    fetched: readonly Strided[],
  ) {
    this.field = new Field(k, dtype, k.lanesOf(floatOf(dtype)));
    this.rows = share.rows;
    this.#free = k.scratch(this.field.type);
    this.lookahead = new Lookahead(k, fetched, { ...given, rows: share.rows });
  }

  eachBundle(body: (bundle: Bundle) => void): void {
    this.k.loop(0, this.given.pitch, body, { step: this.field.lanes });
  }

  locate(bundle: Bundle): Locator {
    return locatorOf(this.share, 0, bundle);
  }

  /** The next part of the scratch memory, with so many numbers for each line. */
  protected take(rows: Row): Buffer<Float> {
    const start = this.#free;
    this.#free = this.rowOf(start, rows);
    return start;
  }

  protected chunksDown(rows: Expr<Index>, body: ChunkVisitor, isFutile?: () => Expr<Bool>): void {
    const { k, given } = this;
    const visit = (start: Expr<Index>): void => {
      this.lookahead.reach(start);
      body(start, start.add(given.chunkRows).min(rows));
      if (isFutile !== undefined) k.when(isFutile(), () => k.break());
    };
    this.lookahead.restart();
    k.loop(0, rows, visit, { step: given.chunkRows });
  }

  /** From the last chunk to the first that is kept. `write` gets the rows of each that are. */
  protected chunksUp(rows: Expr<Index>, body: ChunkVisitor, write: ChunkVisitor): void {
    const { k, share, field } = this;
    const { keepStart, keepEnd, writeRows } = this.given;
    const isAlong = share.out.rowStep.eq(field.parts);
    // Where a line's rows are adjacent, each chunk but the first starts a cache line.
    const lead = elementAt(share.out, keepStart).untilAligned(cacheLineBytes).div(field.parts);
    // A chunk may be shorter than that lead, and the first must still reach the first row.
    const origin = keepStart.add(isAlong.select(lead.min(writeRows), 0)).sub(writeRows);
    // The cache lines at the ends of what is written do not stream, so they must be read first.
    const fetchEnds = (line: Expr<Index>): void => {
      for (const row of [keepStart, keepEnd.sub(1)]) elementAt(share.out, row, line).prefetch(0);
    };
    k.when(isAlong, () => k.loop(0, share.lines, fetchEnds));
    k.loopDown(0, rows.sub(origin).ceilDiv(writeRows), (chunk) => {
      const start = chunk.mulAdd(writeRows, origin).max(keepStart);
      const end = chunk.add(1).mulAdd(writeRows, origin).min(rows);
      body(start, end);
      k.when(end.min(keepEnd).gt(start), () => write(start, end.min(keepEnd)));
    });
  }

  /** The two sides of a transfer that starts at one row of an operand. */
  protected transfer(operand: Strided, row: Expr<Index>, plane: Buffer<Float>): Sides {
    const { rowStep, lineStep } = operand;
    const array = elementAt(operand, row);
    return { array, rowStep, lineStep, plane, pitch: this.given.pitch, lines: this.share.lines };
  }

  protected rowOf(plane: Buffer<Float>, row: Row): Buffer<Float> {
    return plane.at(this.given.pitch.mul(this.field.parts).mul(row));
  }

  protected load(plane: Buffer<Float>, row: Row, bundle: Bundle): Num {
    return this.field.load(this.rowOf(plane, row).at(bundle), this.given.pitch);
  }

  protected store(plane: Buffer<Float>, row: Row, bundle: Bundle, value: Num): void {
    this.field.store(this.rowOf(plane, row).at(bundle), value, this.given.pitch);
  }
}
