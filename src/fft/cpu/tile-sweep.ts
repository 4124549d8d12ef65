/** Plans the sweep that transforms lines side by side, one in each lane. */
import { ceilDiv, clamp } from "../../array/arithmetic.ts";
import { lanesOf, type Target } from "../../kernel/index.ts";
import { lengthOf, partsIn, type Addressing, type Lines, type LineTransform } from "../lines.ts";
import { isSmooth } from "../math/lengths.ts";
import { floatsOf, splitRootTable } from "../math/roots.ts";
import { isRadix } from "./costs.ts";
import { directMove, isTwiddled, moveFields, transposingMove, type Move } from "./movers.ts";
import { portStyle } from "./port.ts";
import { settingsOf, type Values } from "./settings.ts";
import type { Side, Step } from "./step.ts";
import { loopOf, loopsOf, tileCount, type Loop, type Sweep } from "./sweep.ts";
import { TilePlanner, unpaced, type Ends, type Rows } from "./tile.ts";

/** Bytes of memory in one row of a tile. */
const shortestRun = 512;
const longestRun = 1024;
/** The second-level cache also holds this tile's lines in memory, and the next one's. */
const tilesInCache = 4;
/** Bytes. A tile that outgrows the cache is still quicker, and smaller, than a temporary array. */
export const largestTile = 2 ** 23;

/** The loop whose lines go into the lanes, and the others. */
export function chooseColumns(
  transform: LineTransform,
  leftOut: readonly number[],
  lanes: number,
): [columns: Loop, ...others: Loop[]] {
  const { input, output } = transform;
  const loops = loopsOf(transform, leftOut);
  const cost = ({ length, strides }: Loop): number => {
    const sideCost = (lines: Lines, stride: number): number =>
      length >= lanes && stride === partsIn(lines) ? 1 : isContiguous(lines) ? 2 : 6;
    const waste = (ceilDiv(length, lanes) * lanes) / length;
    return waste * (4 + sideCost(input, strides.input) + sideCost(output, strides.output));
  };
  const best = loops.reduce((a, b) => (cost(b) < 0.8 * cost(a) ? b : a), loops[0] ?? loopOf(1));
  return [best, ...loops.filter((loop) => loop !== best)];
}

export function isContiguous(lines: Addressing): boolean {
  return lines.step === partsIn(lines) && (lines.imaginary ?? 1) === 1;
}

/** Bytes of a tile that is one vector wide. */
export function narrowTileBytes(transform: LineTransform, target: Target): number {
  const floats = lengthOf(transform, "input") * partsIn(transform.input);
  return (
    Math.max(floats, transform.length * (transform.kind === "complex" ? 2 : 1)) * target.vectorBytes
  );
}

/** Lines that lie across memory are taken in wide tiles, so that each row is a long run. */
function widthOf(transform: LineTransform, target: Target): number {
  const { input, output } = transform;
  const { l1, l2 } = target.cacheBytes;
  const fitting = (bytes: number): number => bytes / narrowTileBytes(transform, target);
  const forRun = (bytes: number): number => bytes / (2 * target.vectorBytes);
  const most = forRun(longestRun);
  const least = clamp(fitting(largestTile), 1, forRun(shortestRun));
  const width =
    isContiguous(input) && isContiguous(output)
      ? clamp(fitting(l1 / 2), 1, most)
      : clamp(fitting(l2 / tilesInCache), least, most);
  return 2 ** Math.floor(Math.log2(width));
}

export function tileSweep(
  target: Target,
  transform: LineTransform,
  leftOut: readonly number[],
): Sweep {
  const lanes = lanesOf(target, transform.type);
  const [columns, ...loops] = chooseColumns(transform, leftOut, lanes);
  const tileColumns = widthOf(transform, target) * lanes;
  const columnTiles = tileCount(columns.length, tileColumns, lanes);
  const lastColumns = columns.length - (columnTiles - 1) * tileColumns;
  const widest = columnTiles > 1 ? Math.max(tileColumns, lastColumns) : lastColumns;
  const tile = new TilePlanner(target, transform.type, ceilDiv(widest, lanes));

  const ends = endsOf(transform, columns, target);
  const program = tile.plan(transform, ends);
  const moves = new MovePlanner(tile, transform, columns);
  const steps = [
    ...(ends.inputStep === undefined ? moves.loads(program.input) : []),
    ...program.steps,
    ...(ends.outputStep === undefined ? moves.stores(program.output) : []),
  ];
  const { scratchBytes } = tile;
  const tileLines = Math.min(tileColumns, columns.length);
  return {
    operation: transform,
    steps,
    scratchBytes,
    columns,
    tileColumns,
    columnTiles,
    loops,
    tileLines,
  };
}

/** Where lines are plain neighbours, the outer stages go to memory themselves. */
function endsOf(transform: LineTransform, columns: Loop, target: Target): Ends {
  const { kind, length, twiddle } = transform;
  const lanes = lanesOf(target, transform.type);
  if (kind !== "complex" || !isSmooth(length) || columns.length < lanes) return {};
  const stepOf = (side: Side): number | undefined => {
    const { window, factor, imaginary, step } = transform[side];
    const isPlain = window === undefined && factor === undefined;
    return isPlain && imaginary === 1 && columns.strides[side] === 2 ? step : undefined;
  };
  const ends = { inputStep: stepOf("input"), outputStep: stepOf("output") };
  // A lone stage that works in place would meet its own output where two vectors overlap.
  const mayRepeat = columns.length % lanes !== 0 && isRadix(length);
  return twiddle === undefined && !mayRepeat ? ends : { inputStep: ends.inputStep };
}

type TwiddleValues = Pick<Values<typeof moveFields>, "twiddles" | "twiddleCount" | "fineBits">;

const noTwiddles: TwiddleValues = { twiddles: new Uint8Array(0), twiddleCount: 0, fineBits: 0 };

class MovePlanner {
  constructor(
    private readonly tile: TilePlanner,
    private readonly transform: LineTransform,
    private readonly columns: Loop,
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
    const { output, twiddle } = this.transform;
    const twiddled = this.columns.strides.twiddle === 0 ? "twiddleAlike" : "twiddleEach";
    return [
      ...(output.factor === undefined
        ? []
        : [this.#move("outputFactor", "output", output.factor, rows)]),
      this.#move(twiddle === undefined ? "store" : twiddled, "output", output, rows),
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

  #move(move: Move, side: Side, lines: Addressing, rows: Rows): Step {
    const { type, lanes, width } = this.tile;
    const { window } = this.transform[side];
    const { strides, length } = this.columns;
    const [first, end] = this.#range(side);
    const columnStride = strides[move === "inputFactor" || move === "outputFactor" ? move : side];
    const values = {
      ...unpaced,
      ...{ first, end, rows: rows.offsets, columnStride },
      ...{ step: lines.step, imaginary: lines.imaginary ?? 0 },
      ...{ windowStep: window?.step ?? 0, windowImaginary: window?.imaginary ?? 0 },
      windowStride: strides[`${side}Window`],
      ...{ windowFirst: window?.first ?? 0, windowEnd: window?.end ?? 0 },
      ...(isTwiddled(move)
        ? twiddlesOf(this.transform, move === "twiddleEach" ? lanes : 1)
        : noTwiddles),
    };
    const style = portStyle(lines, columnStride, length >= lanes, this.#isClipped(side));
    const floats = (end - first) * style.parts;
    if (
      style.spacing !== "scattered" ||
      style.isClipped ||
      !isContiguous(lines) ||
      floats < lanes
    ) {
      const rounds = { count: end - first, vectors: (width * style.parts) / 4 };
      return {
        routine: directMove(type, move, style),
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
    return { routine: transposingMove(type, move), settings, rounds };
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
