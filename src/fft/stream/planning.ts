/** What the planning of one streamed transform shares: its budget, and its scratch areas. */
import { clamp, tabulate } from "../../array/arithmetic.ts";
import { slabOf, volumeOf, type Box } from "../../array/box.ts";
import { ranksOf, type Communicator } from "../../array/communicator.ts";
import { bytesOf, complexOf, type DType } from "../../array/dtype.ts";
import { OutOfMemoryError } from "../../array/errors.ts";
import { packedStride } from "../../array/ndarray.ts";
import type { Device, Launch, StridedPlace } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { fftLaunches } from "../plan/passes.ts";
import type { AxisTransform, FftProblem } from "../plan/problem.ts";
import { expansionOf } from "./footprint.ts";
import { Placement } from "./placement.ts";
import type { Geometry, TileSizes } from "./tiling.ts";

/** A transform, apart from where its arrays lie. */
export type StreamProblem = Pick<FftProblem, "shape" | "transforms" | "scale" | "orthogonalize">;

/** Some of the transforms, on the way from one placement to the next. */
export interface Subproblem {
  readonly transforms: readonly AxisTransform[];
  readonly source: Placement;
  readonly target: Placement;
  readonly scale: number;
}

/** Where a transform runs. */
export interface Workplace {
  readonly device: Device;
  readonly threads: number;
  /** The threads that tiles are sized for, the same on every rank. By default, `threads`. */
  readonly tileThreads?: number;
  /** Most bytes to use on the device, for tiles and all that they take. The same on every rank. */
  readonly memory: number;
  /** Whether the arrays lie in files. Across ranks they never do. */
  readonly isOnDisk?: boolean;
  readonly cluster?: Communicator;
}

/** `tile` is in the source's indices. The output is the input, or apart from it. */
export type TileWork = (tile: Box, input: StridedPlace, output: StridedPlace) => Launch[];

export interface StreamPass extends Geometry {
  readonly title: string;
  /** What the launches take and give. Pieces are converted if their own dtype differs. */
  readonly dtypes: readonly [input: DType, output: DType];
  /** Whether the launches depend on where a tile starts, and not only on its shape. */
  readonly usesPosition?: boolean;
  /** Whether the launches take only packed tiles, and so never work on an array where it lies. */
  readonly needsPackedTiles?: boolean;
  readonly launches: TileWork;
}

/** The phases of a `Round` that follow `gather`. */
export const phases = ["transform", "scatter", "finish"] as const;

/**
 * How many rounds each phase runs behind `gather`. Messages get a round in which to arrive, and a
 * GPU has three tiles at once: one coming in, one under its kernels and one going out.
 */
export function phaseLags({ device, cluster }: Workplace): Record<(typeof phases)[number], number> {
  const network = cluster === undefined ? 0 : 1;
  const link = hasThreadGroups(device.target) ? 2 : 0;
  return { transform: network, scatter: network + link, finish: 2 * network + link };
}

/** Room for a scratch area on this rank. */
export interface ScratchArea {
  readonly dtype: DType;
  readonly length: number;
}

/** Backings are numbered: the input, the output, and then the scratch areas. */
export const [inputBacking, outputBacking] = [0, 1];

/** The tiles that keep a link or a disk busy. */
const largeTiles = { tileBytes: 2 ** 24, runBytes: 2 ** 17 };
/** Tiles that stay in a CPU's cache, but give each thread enough work and each rank a long message. */
const cachedTiles = { bytesPerThread: 2 ** 21, bytesPerRank: 2 ** 17, runBytes: 2 ** 11 };

export class Planning {
  readonly scratchAreas: ScratchArea[] = [];
  readonly #elementBytes: number;

  constructor(
    readonly problem: StreamProblem,
    dtype: DType,
    readonly place: Workplace,
  ) {
    this.#elementBytes = bytesOf(complexOf(dtype));
  }

  /** Tile sizes for a pass that transforms these lengths. */
  sizesFor(lengths: readonly number[]): TileSizes {
    const { device, threads, tileThreads = threads, memory, isOnDisk, cluster } = this.place;
    const onGpu = hasThreadGroups(device.target);
    // Each round under way has two tile buffers; each tile being transformed needs room for three more.
    const copies =
      2 * (phaseLags(this.place).finish + 1) + (onGpu ? 3 : 1) * (2 + expansionOf(lengths));
    const limit = Math.floor(memory / copies / this.#elementBytes);
    const sizes = (tileBytes: number, runBytes: number): TileSizes => ({
      limit,
      preferred: clamp(tileBytes / this.#elementBytes, 1, limit),
      run: clamp(runBytes / this.#elementBytes, 1, limit),
    });
    if (onGpu || isOnDisk === true) return sizes(largeTiles.tileBytes, largeTiles.runBytes);
    const { bytesPerThread, bytesPerRank, runBytes } = cachedTiles;
    const wanted = Math.max(tileThreads * bytesPerThread, ranksOf(cluster).size * bytesPerRank);
    return sizes(Math.min(wanted, largeTiles.tileBytes), runBytes);
  }

  launches(problem: FftProblem): Launch[] {
    return fftLaunches(this.place.device.target, this.place.threads, problem);
  }

  checkFits(length: number): void {
    const { limit } = this.sizesFor([]);
    if (length <= limit) return;
    const { memory } = this.place;
    const needed = Math.ceil((memory * length) / Math.max(1, limit));
    throw new OutOfMemoryError(`memory is ${memory} bytes; this transform needs about ${needed}`);
  }

  /** A new scratch area, in which each rank holds its own box, or a slab along the axis `cut`. */
  scratch(dtype: DType, shape: readonly number[], cut: number | readonly Box[]): Placement {
    const { rank, size } = ranksOf(this.place.cluster);
    const boxes =
      typeof cut === "number" ? tabulate(size, (i) => slabOf(shape, cut, size, i)) : cut;
    const backing = outputBacking + 1 + this.scratchAreas.length;
    this.scratchAreas.push({ dtype, length: volumeOf(boxes[rank]) });
    const pieces = boxes.map((box, owner) => ({
      box,
      owner,
      offset: 0,
      stride: packedStride(box.shape),
    }));
    return new Placement(backing, dtype, shape, packedStride(shape), pieces).resized(shape);
  }
}
