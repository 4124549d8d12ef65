/** The one way to move elements between layouts: it packs, permutes, broadcasts and converts. */
import { clamp, floorPowerOfTwo, product } from "../array/arithmetic.ts";
import { bytesOf } from "../array/dtype.ts";
import { LoopNest, type Dimension } from "../array/loop-nest.ts";
import { outgrowsCaches, groupSizeOf, hasThreadGroups, type Target } from "../kernel/index.ts";
import { boxGrid } from "./box-grid.ts";
import { copyKernel, groupTileSide, type CopySchedule } from "./copy-kernels.ts";
import { launch, type Launch } from "./launch.ts";
import type { StridedPlace } from "./strided-place.ts";

/** A box and its two sides, which must not overlap. */
export interface Move {
  readonly shape: readonly number[];
  readonly from: StridedPlace;
  readonly to: StridedPlace;
}

const single: Dimension = { length: 1, from: 0, to: 0 };
const bytesPerThread = 2 ** 17;
/** In shorter runs, the partial cache lines at the ends cost more than streaming saves. */
const minStreamedRunBytes = 2 ** 12;

/** The launch that copies a box of `shape`. The two sides must not overlap. */
export function copyLaunch(
  target: Target,
  shape: readonly number[],
  from: StridedPlace,
  to: StridedPlace,
  threads = 1,
): Launch {
  return copyLaunches(target, [{ shape, from, to }], threads)[0];
}

/** The launches for the pieces of one array. Their joint size decides how they are copied. */
export function copyLaunches(target: Target, moves: readonly Move[], threads: number): Launch[] {
  const bytes = moves.reduce((sum, { shape, to }) => sum + product(shape) * bytesOf(to.dtype), 0);
  const paying = clamp(Math.floor(bytes / bytesPerThread), 1, threads);
  const mayStream = target.features.has("streamingStores") && outgrowsCaches(target, bytes, 1 / 4);
  return moves.map((move) => launchFor(target, move, paying, mayStream));
}

function launchFor(target: Target, move: Move, threads: number, mayStream: boolean): Launch {
  const { shape, from, to } = move;
  const outer = [...LoopNest.of(shape, from.stride, to.stride).merged().dimensions];
  const columns = outer.pop() ?? single;
  const sourceAxis = outer.findIndex((dimension) => dimension.from === 1);
  const turns = columns.to === 1 && columns.from !== 1 && sourceAxis >= 0;
  const [rows = single] = outer.splice(turns ? sourceAxis : -1, 1);

  const groupSize = groupSizeOf(target);
  const hasRuns = columns.from === 1 && columns.to === 1 && !hasThreadGroups(target);
  const streams =
    mayStream &&
    from.dtype === to.dtype &&
    columns.length * bytesOf(to.dtype) >= minStreamedRunBytes;
  const method = turns ? "transpose" : !hasRuns ? "elements" : streams ? "stream" : "rows";
  const schedule = { from: from.dtype, to: to.dtype, method, groupSize } as const;
  const tile = tileShape(schedule, columns.length);
  const { groups, args } = boxGrid({ rows, columns, outer, tile }, from, to);
  return launch(copyKernel(schedule), { groups, threads }, args);
}

function tileShape({ method, groupSize }: CopySchedule, columns: number): [number, number] {
  const onGpu = groupSize > 1;
  if (method === "transpose" && onGpu) return [groupTileSide, groupTileSide];
  const elements = onGpu ? 1024 : 8192;
  const tileColumns = clamp(columns, 1, method === "transpose" ? 64 : elements);
  return [Math.max(1, floorPowerOfTwo(elements / tileColumns)), tileColumns];
}
