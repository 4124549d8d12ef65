/**
 * A transform as passes over tiles, after Chen, Cui and Mei (ICS 2010). The arrays stay where they
 * are: in host memory, in files or across ranks. A pass brings each tile to the device, transforms
 * it along as many axes as it holds whole, and sends it on, so no pass is spent on transposing.
 */
import { wholeBox, type Box } from "../../array/box.ts";
import { ranksOf } from "../../array/communicator.ts";
import { bytesOf, isComplex } from "../../array/dtype.ts";
import { packedStride } from "../../array/ndarray.ts";
import { Arena, getDevice, hostScratch, type Job } from "../../device/index.ts";
import { isTrigonometric } from "../plan/problem.ts";
import type { Recipe } from "../plan/recipe.ts";
import type { Backing } from "./mover.ts";
import { passesOf } from "./pass-list.ts";
import { Placement } from "./placement.ts";
import { inputBacking, outputBacking, Planning } from "./planning.ts";
import type { ScratchArea, Workplace } from "./planning.ts";
import { PassRunner } from "./pass-runner.ts";

/** How this rank's elements lie in their backing. */
export interface Indexing {
  readonly stride: readonly number[];
  readonly offset: number;
}

/** Each rank's box of the input and of the output. */
export type Distribution = Record<"input" | "output", readonly Box[]>;

/** Where the two arrays lie. They are apart, unless the input is "inPlace". */
export interface StreamedArrays {
  /** Each is packed, unless given. */
  readonly input?: Indexing | "inPlace";
  readonly output?: Indexing;
  /** By default, one process holds all of both. */
  readonly distribution?: Distribution;
  /** Whether the input may serve as scratch. */
  readonly mayOverwriteInput?: boolean;
}

export interface RunOptions {
  /** One for each of `scratchAreas`. By default they are in host memory. */
  readonly scratch?: readonly Backing[];
  readonly onProgress?: (pass: number, fraction: number) => void;
}

export class StreamPlan {
  readonly passes: readonly PassRunner[];
  readonly scratchAreas: readonly ScratchArea[];

  constructor(
    recipe: Recipe,
    private readonly place: Workplace,
    { input, output, distribution, mayOverwriteInput }: StreamedArrays = {},
  ) {
    const placementOf = (side: "input" | "output", given?: Indexing): Placement => {
      const { dtype, shape } = recipe[side];
      const boxes = distribution?.[side] ?? [wholeBox(shape)];
      const mine = boxes[ranksOf(place.cluster).rank];
      const { stride, offset } = given ?? { stride: packedStride(mine.shape), offset: 0 };
      const pieces = boxes.map((box, owner) => ({ box, owner, offset, stride }));
      const backing = side === "input" ? inputBacking : outputBacking;
      const nesting = place.cluster === undefined ? stride : packedStride(shape);
      const placement = new Placement(backing, dtype, shape, nesting, pieces).resized(shape);
      // Cosine and sine transforms take the two parts of complex values as two lines.
      const isByParts =
        isComplex(dtype) && recipe.transforms.every(({ kind }) => isTrigonometric(kind));
      return isByParts ? placement.byParts() : placement;
    };
    const target = placementOf("output", output);
    const source = input === "inPlace" ? target : placementOf("input", input);
    const ends = { input: source, output: target, mayOverwriteInput };
    const shape = [...recipe.shape, ...target.shape.slice(recipe.shape.length)];
    const planning = new Planning({ ...recipe, shape }, target.dtype, place);
    this.passes = passesOf(planning, ends).map((pass) => {
      const lengths = pass.axes.map((axis) =>
        Math.max(pass.source.shape[axis], pass.target.shape[axis]),
      );
      return new PassRunner(pass, place, planning.sizesFor(lengths));
    });
    this.scratchAreas = planning.scratchAreas;
  }

  /** About the most that the plan's tables, programs and routes take, however often it runs. */
  get hostBytes(): number {
    return this.passes.reduce((sum, pass) => sum + pass.hostBytes, 0);
  }

  /** In place, `input` is `output`. */
  *job(input: Backing, output: Backing, { scratch, onProgress }: RunOptions = {}): Job {
    // Other runs, and the caller, may have messages under way too.
    const channel = this.place.cluster?.openChannel();
    const arena = new Arena(getDevice());
    try {
      scratch ??= this.scratchAreas.map(({ dtype, length }) => hostScratch(arena, dtype, length));
      const backings = [input, output, ...scratch];
      for (const [number, pass] of this.passes.entries()) {
        let done = 0;
        yield* pass.job(backings, channel, () => onProgress?.(number, ++done / pass.tiling.rounds));
      }
    } finally {
      arena.release();
    }
  }

  /** Each pass, with the bytes that all ranks together bring to their devices and take back. */
  describe(): { description: string; bytes: number }[] {
    return this.passes.map(({ pass: { title, source, target }, tiling }) => {
      const description = `stream ${title}, in ${tiling.rounds} round(s) of ${tiling.tileSize} elements`;
      const bytes = source.volume * bytesOf(source.dtype) + target.volume * bytesOf(target.dtype);
      return { description, bytes };
    });
  }
}
