/** The launches that solve the one singular system of each singular problem in a batch. */
import { ceilDiv, ceilPowerOfTwo, product } from "../array/arithmetic.ts";
import { ranksOf } from "../array/communicator.ts";
import { arrayClassOf, bytesOf, type FloatArray } from "../array/dtype.ts";
import { bytesIn, isPacked, packedStride } from "../array/ndarray.ts";
import { copyLaunch, launch, table } from "../device/index.ts";
import type { Grid, Launch, Reference } from "../device/index.ts";
import type { PlacedArray } from "../fuse/index.ts";
import { floatOf, groupSizeOf, hasThreadGroups, lanesOf } from "../kernel/index.ts";
import { threadsFor } from "../tridiagonal/cpu/tiling.ts";
import { readRoutine, writeRoutine } from "../tridiagonal/cpu/transfer.ts";
import { expandKernel, joinKernel, reduceKernel } from "./constant-kernels.ts";
import { leastPerGroup, responseFields, startFields, sumFields } from "./constant-lines.ts";
import { places, type Allocator, type Home } from "./places.ts";
import type { PoissonProblem } from "./problem.ts";

const leastBlockRows = 64;

/** The two halves go before and after the other modes' solves. Between them, ranks exchange sums. */
export interface ConstantMode {
  /** The floats of one rank's sums. */
  readonly sumsLength: number;
  reduce(ownSums: Reference): Launch[];
  expand(allSums: Reference): Launch[];
}

export function constantMode(
  { target, threads, cluster }: Home,
  problem: PoissonProblem,
  grid: PlacedArray,
  allocate: Allocator,
): ConstantMode {
  const { line, lineAxis, shares } = problem;
  const rank = ranksOf(cluster).rank;
  const { dtype } = problem.floats;
  const [rows, batch] = [shares[rank], problem.ofBatch(grid.shape)];
  const [lineCount, shape] = [product(batch), [...batch, rows]];
  // No thread walks much farther than the root of the length.
  const blockRows = Math.max(leastBlockRows, Math.ceil(Math.sqrt(line.length)));
  const blocks = ceilDiv(Math.max(...shares), blockRows);
  const { unit, ...tables } = geometryOf(problem, rank, blocks, blockRows);

  // The lines are copied out, unless they are all of the grid, one after another.
  const inGrid = { ...grid, stride: [...problem.ofBatch(grid.stride), grid.stride[lineAxis]] };
  const isApart = problem.axes.length > 1 || !isPacked({ ...inGrid, shape });
  const start = isApart ? allocate(bytesIn({ dtype, shape })) : grid.start;
  const apart = { start, dtype, stride: packedStride(shape) };

  const args = {
    lines: start,
    starts: allocate(lineCount * blocks * startFields.length * bytesOf(dtype)),
    widths: table(tables.widths),
    gaps: table(tables.gaps),
    responses: table(tables.responses),
    offsets: places.offsets,
    words: places.findings,
    lineCount,
    rows,
    blocks,
    blockRows,
    ranks: shares.length,
    rank,
    unit,
    length: line.extent / unit,
    isRing: Number(line.isPeriodic),
  };
  const groupSize = groupSizeOf(target);
  const lanes = lineCount > 1 && !hasThreadGroups(target) ? lanesOf(target, floatOf(dtype)) : 1;
  const bundles = ceilDiv(lineCount, lanes);
  const moves =
    lanes === 1 ? [] : [readRoutine(dtype, "along"), writeRoutine(dtype, "along", false)];
  const gridFor = (items: number, rowsOfEach: number): Grid => ({
    groups: ceilDiv(items, Math.max(leastPerGroup, groupSize)),
    threads: threadsFor(dtype, items * lanes * rowsOfEach, threads),
  });
  const onBlocks = {
    ...gridFor(bundles * blocks, Math.min(rows, blockRows)),
    // Transposes overrun by a vector's lanes.
    scratchBytes: lanes === 1 ? 0 : (blockRows + lanes) * lanes * bytesOf(dtype),
  };
  return {
    sumsLength: lineCount * blocks * sumFields.length,
    // Over ranks, the program of this half has no slot for the offsets.
    reduce: (sums) => [
      ...(isApart ? [copyLaunch(target, shape, inGrid, apart, threads)] : []),
      launch(
        reduceKernel(dtype, groupSize, lanes),
        onBlocks,
        { ...args, sums, offsets: sums },
        moves,
      ),
    ],
    expand: (sums) => [
      launch(joinKernel(dtype, groupSize, lanes), gridFor(bundles, blocks), { ...args, sums }),
      launch(expandKernel(dtype, groupSize, lanes), onBlocks, { ...args, sums }, moves),
      ...(isApart ? [copyLaunch(target, shape, apart, inGrid, threads)] : []),
    ],
  };
}

/**
 * This rank's widths and gaps, and every rank's responses. A moment grows as the cube of a length,
 * so lengths are in a `unit` near the line's extent.
 */
function geometryOf(
  { line, shares, start, floats }: PoissonProblem,
  rank: number,
  blocks: number,
  blockRows: number,
): Record<"widths" | "gaps" | "responses", FloatArray> & { unit: number } {
  const unit = ceilPowerOfTwo(line.extent);
  const widths = line.tabulate(new Float64Array(line.length), 0, (at) => line.width(at) / unit);
  const gaps = line.tabulate(new Float64Array(line.length), 0, (at) => line.gap(at + 1) / unit);
  const Floats = arrayClassOf(floats.dtype);
  const responses = new Floats(shares.length * blocks * responseFields.length);
  let first = 0;
  shares.forEach((share, holder) => {
    for (let block = 0; block * blockRows < share; block++) {
      const [from, to] = [block, block + 1].map(
        (each) => first + Math.min(share, each * blockRows),
      );
      const response = responseOf(widths.subarray(from, to), gaps.subarray(from, to));
      const values = responseFields.map((name) => response[name]);
      responses.set(values, (holder * blocks + block) * responseFields.length);
    }
    first += share;
  });
  const own = (all: Float64Array): FloatArray =>
    new Floats(all.subarray(start, start + shares[rank]));
  return { unit, widths: own(widths), gaps: own(gaps), responses };
}

function responseOf(
  widths: Float64Array,
  gaps: Float64Array,
): Record<(typeof responseFields)[number], number> {
  const sums = { width: 0, riseByFlux: 0, momentByFlux: 0, riseBySource: 0, momentBySource: 0 };
  for (let row = 0; row < widths.length; row++) {
    sums.momentByFlux += widths[row] * sums.riseByFlux;
    sums.momentBySource += widths[row] * sums.riseBySource;
    sums.width += widths[row];
    sums.riseByFlux += gaps[row];
    sums.riseBySource += gaps[row] * sums.width;
  }
  return sums;
}
