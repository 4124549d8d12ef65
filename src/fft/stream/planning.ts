/** What the planning of one streamed transform shares: its budget, and its scratch areas. */
import { clamp, tabulate } from "../../array/arithmetic.ts";
import { slabOf, volumeOf, type Box } from "../../array/box.ts";
import { bytesOf, complexOf, type DType } from "../../array/dtype.ts";
import { OutOfMemoryError } from "../../array/errors.ts";
import { packedStride } from "../../array/ndarray.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import type { AxisTransform, FftProblem } from "../problem.ts";
import { expansionOf } from "./footprint.ts";
import { Placement } from "./placement.ts";
import type { Workplace } from "./round.ts";
import { stageLags } from "./tiled-pass.ts";
import type { TileSizes } from "./tiling.ts";

/** A transform, apart from where its arrays lie. */
export type Transform = Pick<FftProblem, "shape" | "transforms" | "scale" | "orthogonalize">;

/** Some of the transforms, on the way from one placement to the next. */
export interface Leg {
  readonly transforms: readonly AxisTransform[];
  readonly source: Placement;
  readonly target: Placement;
  readonly scale: number;
}

export interface Budget {
  /** Most bytes to use on the device, for tiles and all that transforming them takes. */
  readonly memory: number;
  /** Whether arrays lie in files, which want longer runs than memory does. */
  readonly isOnDisk: boolean;
}

/** Room for a scratch area on this rank. */
export interface ScratchArea {
  readonly dtype: DType;
  readonly length: number;
}

/** Media are numbered: the input, the output, and then the scratch areas. */
export const [inputMedium, outputMedium] = [0, 1];

export class Planning {
  readonly scratchAreas: ScratchArea[] = [];
  readonly #elementBytes: number;

  constructor(
    readonly problem: Transform,
    dtype: DType,
    readonly place: Workplace,
    private readonly budget: Budget,
  ) {
    this.#elementBytes = bytesOf(complexOf(dtype));
  }

  /** Tile sizes for a pass that transforms these lengths. */
  sizesFor(lengths: readonly number[]): TileSizes {
    const onGpu = hasThreadGroups(this.place.device.target);
    // Each round under way has two mailboxes; each tile being transformed needs room for three more.
    const copies =
      2 * (stageLags(this.place).retire + 1) + (onGpu ? 3 : 1) * (2 + expansionOf(lengths));
    const limit = Math.floor(this.budget.memory / copies / this.#elementBytes);
    // Tiles stay in a CPU's cache, unless a link or a disk has to be kept busy.
    const isCached = !onGpu && !this.budget.isOnDisk;
    const preferred = isCached ? 2 ** 22 : 2 ** 24;
    const run = isCached ? 2 ** 11 : 2 ** 17;
    const [preferredSize, runSize] = [preferred, run].map((bytes) =>
      clamp(bytes / this.#elementBytes, 1, limit),
    );
    return { limit, preferred: preferredSize, run: runSize };
  }

  checkFits(length: number): void {
    const { limit } = this.sizesFor([]);
    if (length <= limit) return;
    const { memory } = this.budget;
    const needed = Math.ceil((memory * length) / Math.max(1, limit));
    throw new OutOfMemoryError(`memory is ${memory} bytes; this transform needs about ${needed}`);
  }

  /** A new scratch area, cut among the ranks along `axis`. */
  scratch(dtype: DType, shape: readonly number[], axis: number): Placement {
    const ranks = this.place.cluster?.size ?? 1;
    return this.scratchIn(
      dtype,
      shape,
      tabulate(ranks, (rank) => slabOf(shape, axis, ranks, rank)),
    );
  }

  /** A new scratch area, in which each rank holds its own of `boxes`. */
  scratchIn(dtype: DType, shape: readonly number[], boxes: readonly Box[]): Placement {
    const medium = outputMedium + 1 + this.scratchAreas.length;
    this.scratchAreas.push({ dtype, length: volumeOf(boxes[this.place.cluster?.rank ?? 0]) });
    const pieces = boxes.map((box, owner) => ({
      box,
      owner,
      offset: 0,
      stride: packedStride(box.shape),
    }));
    return new Placement(medium, dtype, shape, packedStride(shape), pieces).resized(shape);
  }
}
