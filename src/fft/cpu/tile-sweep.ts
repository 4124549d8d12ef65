/** Plans the sweep that transforms lines side by side, one in each lane. */
import { ceilDiv, clamp, floorPowerOfTwo, product, roundUp } from "../../array/arithmetic.ts";
import { placeOf } from "../../device/index.ts";
import { outgrowsCaches, tuningOf, lanesOf, type Target } from "../../kernel/index.ts";
import { chainOf } from "../plan/chain.ts";
import type { TableTransform } from "../plan/chirp.ts";
import { bytesOn, isBare, isContiguous, partsIn } from "../plan/lines.ts";
import type { Lines, LineTransform } from "../plan/lines.ts";
import { loopOf, loopsOf, type Loop } from "../plan/loops.ts";
import { isSmooth } from "../math/lengths.ts";
import { isRadix, stagedLength } from "./costs.ts";
import type { Fusion } from "./fusion.ts";
import { MovePlanner, scaleOfTwiddles } from "./move-plan.ts";
import { mayPrefetch } from "./prefetch-plan.ts";
import { planRoundTrip, type Ends } from "./stage-plan.ts";
import type { Side } from "./codelet.ts";
import { finerLoops, inTiles, type Sweep } from "./sweep.ts";
import { evenWidth } from "./threads.ts";
import { tileProgram } from "./tile-program.ts";
import { Tile } from "./tile.ts";
import { withUntanglingStore } from "./untangling-store.ts";

/** Bytes of memory in one row of a tile, where the lines lie across memory. */
const shortRun = 512;
const longRun = 1024;
/** Bytes. A tile that outgrows the cache is still quicker, and smaller, than a temporary array. */
export const largestTile = 2 ** 23;
/** An output that would take this share of the last-level cache is not worth keeping there. */
const streamedShare = 0.75;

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
    const waste = roundUp(length, lanes) / length;
    return waste * (4 + sideCost(input, strides.input) + sideCost(output, strides.output));
  };
  const best = loops.reduce((a, b) => (cost(b) < 0.8 * cost(a) ? b : a), loops[0] ?? loopOf(1));
  return [best, ...loops.filter((loop) => loop !== best)];
}

/** Bytes of a tile that is one vector wide. */
export function narrowTileBytes(transform: LineTransform, target: Target): number {
  const { length } = chainOf(transform).core;
  return 2 * stagedLength(length, target) * target.vectorBytes;
}

/**
 * Vectors in a row. The second-level cache should hold the tile, its lines in memory and the next
 * ones. Where it cannot, long runs at least make the most of each page that is visited, as long as
 * the tiles of all threads fit the last level together.
 */
function widthOf(transform: LineTransform, target: Target, threads: number): number {
  const { l1, l2, shared } = target.cacheBytes;
  const fitting = (bytes: number): number => bytes / narrowTileBytes(transform, target);
  const [short, long] = [shortRun, longRun].map((bytes) => bytes / (2 * target.vectorBytes));
  const isAlong = isContiguous(transform.input) && isContiguous(transform.output);
  // Arithmetic outweighs the traffic where a length is not smooth.
  const across = !isSmooth(chainOf(transform).core.length)
    ? fitting(l2 / 4)
    : fitting(l2 / 2) >= short
      ? Math.max(short, fitting(l2 / 4))
      : fitting(clamp(shared / (2 * threads), l2, largestTile / 2));
  // A second vector shares each butterfly's set-up.
  const along = Math.max(fitting(l1 / 2), transform.input.formula === undefined ? 1 : 2);
  const width = Math.min(isAlong ? along : across, long) * tuningOf(target).fftTileWidth;
  return floorPowerOfTwo(Math.max(1, width));
}

export function tileSweep(
  target: Target,
  transform: LineTransform,
  fusion: Fusion,
  transformTable: TableTransform,
): Sweep {
  const lanes = lanesOf(target, transform.type);
  const isAlone = fusion.operations.length === 1;
  const [lines, ...loops] = chooseColumns(transform, fusion.shared, lanes);
  const repeats = product(loops.map(({ length }) => length));
  const threads = isAlone ? fusion.threads : 1;
  const work = { vectors: ceilDiv(lines.length, lanes), repeats, threads };
  const columns = inTiles(
    lines,
    evenWidth(widthOf(transform, target, fusion.threads), work) * lanes,
    lanes,
  );
  const tileLines = Math.min(columns.perTile, columns.length);
  const widest = Math.max(tileLines, columns.length - (columns.tiles - 1) * columns.perTile);
  const tile = new Tile(target, transform.type, ceilDiv(widest, lanes));

  const streams = isAlone && shouldStream(transform, tile.width, target);
  const steps =
    transform.isRoundTrip === true
      ? roundTrip(tile, transform, columns)
      : oneWay(tile, transform, columns, streams, transformTable);
  const { scratchBytes } = tile;
  const innerLoops = finerLoops(loops, columns.strides);
  return { operation: transform, ...steps, scratchBytes, columns, loops, innerLoops, tileLines };
}

type Steps = Pick<Sweep, "codelets" | "twiddles" | "looksAhead">;

function oneWay(
  tile: Tile,
  transform: LineTransform,
  columns: Loop,
  streams: boolean,
  transformTable: TableTransform,
): Steps {
  const ends = {
    ...endsOf(transform, columns, tile.target),
    streams: streams && !isRadix(transform.length),
    prefetched: prefetchedSides(transform, tile),
  };
  const moves = new MovePlanner(tile, transform, columns, streams, ends.prefetched);
  const storing = withUntanglingStore(tile, transform, columns, transformTable);
  if (storing !== undefined)
    return { codelets: [...moves.loads(storing.input), ...storing.codelets] };
  const scale = scaleOfTwiddles(transform) === 1 ? transform.scale : 1;
  const program = tileProgram(tile, { ...transform, scale }, transformTable, ends);
  const codelets = [
    ...(ends.inputStep === undefined ? moves.loads(program.input) : []),
    ...program.codelets,
    ...(ends.outputStep === undefined ? moves.stores(program.output) : []),
  ];
  return {
    codelets,
    twiddles: moves.twiddles(),
    looksAhead: ends.inputStep !== undefined || moves.looksAhead("input"),
  };
}

/** The spectrum never leaves the tile. The input's window is the load's, and its formula the spectrum's. */
function roundTrip(tile: Tile, transform: LineTransform, columns: Loop): Steps {
  const [forward, inverse] = planRoundTrip(tile, transform.length);
  const [moves, middle] = [{ formula: undefined }, { window: undefined }].map((without) => {
    const input = { ...transform.input, ...without };
    return new MovePlanner(
      tile,
      { ...transform, input },
      columns,
      false,
      prefetchedSides(transform, tile),
    );
  });
  const codelets = [
    ...moves.loads(forward.input),
    ...forward.codelets,
    ...middle.formula("input", forward.output),
    ...inverse.codelets,
    ...moves.stores(inverse.output),
  ];
  return { codelets, looksAhead: moves.looksAhead("input") };
}

/** The sides that the nearest caches will not hold. An output in place came in with its tile. */
function prefetchedSides(transform: LineTransform, { target, width }: Tile): Side[] {
  const { l1 } = target.cacheBytes;
  if (!mayPrefetch(target) || bytesOn(transform, "input") <= l1) return [];
  return isOutputEvicted(transform, width, target) ? ["input", "output"] : ["input"];
}

function isOutputEvicted(transform: LineTransform, width: number, target: Target): boolean {
  const isApart = placeOf(transform.input.start) !== placeOf(transform.output.start);
  return isApart || width * narrowTileBytes(transform, target) > target.cacheBytes.l2 / 2;
}

/** Streaming pays if the cache will neither hold the output's lines by then, nor keep them after. */
function shouldStream(transform: LineTransform, width: number, target: Target): boolean {
  const isEvicted = isOutputEvicted(transform, width, target);
  const isLarge = outgrowsCaches(target, bytesOn(transform, "output"), streamedShare);
  return target.features.has("streamingStores") && isEvicted && isLarge;
}

/** Where lines are plain neighbours, the outer stages go to memory themselves. */
function endsOf(transform: LineTransform, columns: Loop, target: Target): Ends {
  const { kind, length, twiddle, twiddledSide = "output" } = transform;
  const lanes = lanesOf(target, transform.type);
  if (kind !== "complex" || !isSmooth(length) || columns.length < lanes) return {};
  const stepOf = (side: Side): number | undefined => {
    const { imaginary, step } = transform[side];
    const isUntouched = isBare(transform[side]) && (twiddle === undefined || side !== twiddledSide);
    return isUntouched && imaginary === 1 && columns.strides[side] === 2 ? step : undefined;
  };
  const ends = { inputStep: stepOf("input"), outputStep: stepOf("output") };
  // A lone stage that works in place would meet its own output where two vectors overlap.
  const mayRepeat = columns.length % lanes !== 0 && isRadix(length);
  return mayRepeat ? { inputStep: ends.inputStep } : ends;
}
