/**
 * A transform as passes over tiles, after Chen, Cui and Mei (ICS 2010). The arrays stay where they
 * are: in host memory, in files or across ranks. A pass brings each tile to the device, transforms
 * it along as many axes as it holds whole, and sends it on, so no pass is spent on transposing.
 */
import { arrayClassOf, bytesOf, type FloatArray } from "../../array/dtype.ts";
import { Arena, freshArray, getDevice, type Job } from "../../device/index.ts";
import type { Medium } from "./medium.ts";
import { passesOf, type Ends } from "./pass-list.ts";
import type { Placement } from "./placement.ts";
import { Planning, type ScratchArea, type Transform, type Workplace } from "./planning.ts";
import { TiledPass } from "./tiled-pass.ts";

export interface RunOptions {
  /** One for each of `scratchAreas`. By default they are in host memory. */
  readonly scratch?: readonly Medium[];
  readonly onProgress?: (pass: number, fraction: number) => void;
}

export class StreamedTransform {
  readonly passes: readonly TiledPass[];
  readonly scratchAreas: readonly ScratchArea[];

  constructor(
    transform: Transform,
    ends: Ends,
    private readonly place: Workplace,
  ) {
    const planning = new Planning(transform, ends.output.dtype, place);
    this.passes = passesOf(planning, ends).map((pass) => {
      const lengths = pass.axes.map((axis) =>
        Math.max(pass.source.shape[axis], pass.target.shape[axis]),
      );
      return new TiledPass(pass, place, planning.sizesFor(lengths));
    });
    this.scratchAreas = planning.scratchAreas;
  }

  *job(input: Medium, output: Medium, { scratch, onProgress }: RunOptions = {}): Job {
    // Other runs, and the caller, may have messages under way too.
    const channel = this.place.cluster?.openChannel();
    const arena = new Arena(getDevice());
    try {
      const media = [
        input,
        output,
        ...(scratch ?? this.scratchAreas.map((area) => hostScratch(arena, area))),
      ];
      for (const [number, pass] of this.passes.entries()) {
        let done = 0;
        yield* pass.job(media, channel, () => onProgress?.(number, ++done / pass.tiling.rounds));
      }
    } finally {
      arena.release();
    }
  }

  /** Each pass, with the bytes that all ranks together bring to their devices and take back. */
  describe(): { description: string; bytes: number }[] {
    return this.passes.map(({ pass: { title, source, target }, tiling }) => {
      const bytesIn = ({ volume, dtype }: Placement): number => volume * bytesOf(dtype);
      const description = `stream ${title}, in ${tiling.rounds} round(s) of ${tiling.tileSize} elements`;
      return { description, bytes: bytesIn(source) + bytesIn(target) };
    });
  }
}

/** Pooled where that is the host's own memory, since a fresh array's pages fault at every run. */
function hostScratch(arena: Arena, { dtype, length }: ScratchArea): FloatArray {
  if (!arena.device.sharesHostMemory) return freshArray(arena.device, dtype, [length]).data;
  return arena.borrow(length * bytesOf(dtype)).view<FloatArray>(arrayClassOf(dtype));
}
