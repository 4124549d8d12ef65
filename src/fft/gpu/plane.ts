/**
 * A plane as one line of local memory. Its position has the digits of both axes, in this order:
 *
 *     the first digit along a row  |  all digits along a column  |  the other digits along a row
 *
 * So the first stage reads runs of a row and the last one writes runs of a row, while the stages
 * differ from those of a line only in their twiddles, each of which knows just its own axis.
 */
import { product } from "../../array/arithmetic.ts";
import type { LaunchArguments } from "../../device/index.ts";
import { buffer, index } from "../../kernel/index.ts";
import type {
  Buffer,
  BufferParameter,
  Expr,
  Float,
  I32,
  Index,
  Staged,
} from "../../kernel/index.ts";
import { loopOf, tracks, type Track } from "../plan/loops.ts";
import type { LineOffsets } from "./batch.ts";
import type { Plane } from "./fusion.ts";
import type { Size } from "./line-thread.ts";
import { prefixed, type Prefixed } from "./parameters.ts";
import { stagesOf, stageTwiddles, twiddlesOf, type Twiddles } from "./stages.ts";
import { lineRadices } from "./tile.ts";

/** What a kernel knows of its planes when it is generated. */
export interface PlaneShape extends Pick<Plane, "inRows"> {
  readonly alongRow: readonly number[];
  readonly alongColumn: readonly number[];
}

export function planeShapeOf({ rows, columns, inRows }: Plane): PlaneShape {
  return { inRows, alongRow: lineRadices(columns, false), alongColumn: lineRadices(rows, true) };
}

export function planeRadices({ alongRow, alongColumn }: PlaneShape): number[] {
  return alongRow.toSpliced(1, 0, ...alongColumn);
}

type PlaneParameters = Prefixed<"across", Record<Track, Index>> & {
  columnTwiddles: BufferParameter<Float>;
};

export function planeParameters(type: Float): PlaneParameters {
  const strides = Object.fromEntries(tracks.map((track) => [track, index]));
  return { ...prefixed("across", strides as Record<Track, Index>), columnTwiddles: buffer(type) };
}

export function planeArguments(type: Float, plane?: Plane): LaunchArguments<PlaneParameters> {
  const radices = plane === undefined ? [] : planeShapeOf(plane).alongColumn;
  const strides = plane?.across ?? loopOf(1).strides;
  return { ...prefixed("across", strides), columnTwiddles: stageTwiddles(type, radices) };
}

export class StagedPlane {
  readonly #rows: number;
  /** The positions that the last digits, those along a row, count. */
  readonly #tail: number;

  constructor(
    private readonly p: Staged<PlaneParameters> & { twiddles: Buffer<Float> },
    private readonly shape: PlaneShape,
  ) {
    this.#rows = product(shape.alongColumn);
    this.#tail = product(shape.alongRow.slice(1));
  }

  /** For the butterfly of a stage whose later digits make `n`. */
  twiddles(stage: number, n: Expr<I32>): Twiddles {
    const { alongRow, alongColumn } = this.shape;
    if (stage > 0 && stage <= alongColumn.length) {
      return twiddlesOf(stagesOf(alongColumn)[stage - 1], this.p.columnTwiddles, n.div(this.#tail));
    }
    const own = stagesOf(alongRow)[Math.max(0, stage - alongColumn.length)];
    return twiddlesOf(own, this.p.twiddles, n.rem(this.#tail));
  }

  /**
   * Where position or frequency `low + high` lies: the offsets of its line, and its place in that.
   * The two share no digit, so the part of the constant one is worked out as the kernel compiles.
   */
  locate(
    side: "input" | "output",
    plane: LineOffsets,
    low: Expr<I32>,
    high: Size,
  ): { offsets: LineOffsets; position: Expr<Index> } {
    const [own, shared] = [low, low.constant(0).add(high)].map((part) => {
      const [row, column] = this.#coordinates(side, part).map((each) => each.to(index));
      return side === this.shape.inRows ? [row, column] : [column, row];
    });
    const line = own[0].add(shared[0]);
    const entries = tracks.map((track) => [
      track,
      line.mulAdd(this.p[`across_${track}`], plane[track]),
    ]);
    return { offsets: Object.fromEntries(entries) as LineOffsets, position: own[1].add(shared[1]) };
  }

  /** The fastest digits of a position are its last ones, and those of a frequency its first. */
  #coordinates(side: "input" | "output", number: Expr<I32>): [row: Expr<I32>, column: Expr<I32>] {
    const run = side === "input" ? this.#tail : this.shape.alongRow[0];
    const runs = number.div(run);
    return [runs.rem(this.#rows), runs.div(this.#rows).mulAdd(run, number.rem(run))];
  }
}
