/** Plans the steps that bring a transform's lines into a tile and take them out. */
import { ceilDiv, clamp } from "../../array/arithmetic.ts";
import {
  factorWindow,
  isContiguous,
  lengthOf,
  partsIn,
  type Addressing,
  type LineTransform,
} from "../plan/lines.ts";
import type { Loop } from "../plan/loops.ts";
import { floatsOf, splitRootTable } from "../math/roots.ts";
import { directMove, moveFields, transposingMove, type Move, type Twiddling } from "./movers.ts";
import { isDense, portStyle } from "./port.ts";
import { settingsOf, type Values } from "./settings.ts";
import { unpaced, type Side, type Step } from "./step.ts";
import type { Rows, Tile } from "./tile.ts";

type TwiddleValues = Pick<Values<typeof moveFields>, "twiddles" | "twiddleCount" | "fineBits">;

const noTwiddles: TwiddleValues = { twiddles: new Uint8Array(0), twiddleCount: 0, fineBits: 0 };

export class MovePlanner {
  constructor(
    private readonly tile: Tile,
    private readonly transform: LineTransform,
    private readonly columns: Loop,
    private readonly streams: boolean,
  ) {}

  loads(rows: Rows): Step[] {
    const { tile } = this;
    const { input } = this.transform;
    const [first, end] = this.#range("input");
    const floats = tile.floatRows(rows).offsets;
    const absent = floats.filter(
      (_, float) => float < first * rows.parts || float >= end * rows.parts,
    );
    return [
      ...tile.clearAbsent(rows, partsIn(input)),
      ...tile.clear(absent),
      this.#move("load", "input", input, rows),
      ...(input.factor === undefined
        ? []
        : [this.#move("inputFactor", "input", input.factor, rows)]),
    ];
  }

  stores(rows: Rows): Step[] {
    const { output } = this.transform;
    return [
      ...(output.factor === undefined
        ? []
        : [this.#move("outputFactor", "output", output.factor, rows)]),
      this.#move("store", "output", output, rows),
    ];
  }

  /** A window that is the same for every line, and splits no element, needs no checks. */
  #isClipped(side: Side): boolean {
    const { window } = this.transform[side];
    if (window === undefined) return false;
    return window.step !== 1 || window.strides.some((stride) => stride !== 0);
  }

  #range(side: Side): [first: number, end: number] {
    const { window } = this.transform[side];
    const isWhole = window === undefined || this.#isClipped(side);
    return isWhole ? [0, lengthOf(this.transform, side)] : [window.first, window.end];
  }

  #twiddling(move: Move): Twiddling {
    const { twiddle, twiddledSide } = this.transform;
    if (twiddle === undefined || move !== (twiddledSide === "input" ? "load" : "store"))
      return false;
    return this.columns.strides.twiddle === 0 ? "twiddleAlike" : "twiddleEach";
  }

  #move(move: Move, side: Side, lines: Addressing, rows: Rows): Step {
    const { type, lanes, width } = this.tile;
    const isFactor = move === "inputFactor" || move === "outputFactor";
    const { window: own } = this.transform[side];
    const window = own !== undefined && isFactor ? factorWindow(own) : own;
    const { strides, length } = this.columns;
    const [first, end] = this.#range(side);
    const columnStride = strides[isFactor ? move : side];
    const twiddling = this.#twiddling(move);
    const values = {
      ...unpaced,
      ...{ first, end, rows: rows.offsets, columnStride },
      ...{ step: lines.step, imaginary: lines.imaginary ?? 0 },
      ...{ windowStep: window?.step ?? 0, windowImaginary: window?.imaginary ?? 0 },
      windowStride: strides[`${side}Window`],
      ...{ windowFirst: window?.first ?? 0, windowEnd: window?.end ?? 0 },
      ...(twiddling === false
        ? noTwiddles
        : twiddlesOf(this.transform, twiddling === "twiddleEach" ? lanes : 1)),
    };
    const style = portStyle(lines, columnStride, length >= lanes, this.#isClipped(side));
    const floats = (end - first) * style.parts;
    const hasSquares = !style.isClipped && isContiguous(lines) && floats >= lanes;
    if (isDense(style) || !hasSquares || (move === "load" && twiddling !== false)) {
      const rounds = { count: end - first, vectors: (width * style.parts) / 4 };
      return {
        routine: directMove(type, move, twiddling, style),
        settings: settingsOf(moveFields, values),
        rounds,
      };
    }
    const settings = settingsOf(moveFields, {
      ...values,
      ...{ first: first * style.parts, end: end * style.parts },
      rows: this.tile.floatRows({ offsets: rows.offsets, parts: style.parts }).offsets,
    });
    const rounds = { count: width * ceilDiv(floats, lanes), vectors: lanes / 2 };
    const isAlignedAlike = [...this.transform.output.strides, first * style.parts].every(
      (floats) => floats % lanes === 0,
    );
    const streams = this.streams && twiddling !== false && isAlignedAlike;
    return { routine: transposingMove(type, move, twiddling, streams), settings, rounds, streams };
  }
}

/** w^(k·c) as a fine and a coarse factor in k, which take 2·√n entries for each line c. */
function twiddlesOf(
  { length, sign, twiddle, batch, type }: LineTransform,
  lanes: number,
): TwiddleValues {
  const { axis, offset, total } = twiddle!;
  const columns = batch[axis];
  const fineBits = Math.ceil(Math.log2(length) / 2);
  const fineCount = 2 ** fineBits;
  const twiddleCount = fineCount + ceilDiv(length, fineCount);
  const vectors = ceilDiv(columns, lanes) * twiddleCount;
  const twiddles = splitRootTable(vectors, lanes, total, (vector, lane) => {
    const entry = vector % twiddleCount;
    const start = clamp(Math.floor(vector / twiddleCount) * lanes, 0, columns - lanes);
    const element = entry < fineCount ? entry : (entry - fineCount) * fineCount;
    return sign * element * (Math.min(start + lane, columns - 1) + offset);
  });
  return { twiddles: floatsOf(type, twiddles), twiddleCount, fineBits };
}
