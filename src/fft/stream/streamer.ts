/** Runs a recipe on host arrays that the device cannot, or need not, hold at once. */
import { BoundedCache } from "../../array/bounded-cache.ts";
import { wholeBox, type Box } from "../../array/box.ts";
import { checkUnclaimed } from "../../array/communicator.ts";
import { bytesOf, isComplex } from "../../array/dtype.ts";
import {
  checkArray,
  mayOverlap,
  packedStride,
  sameShape,
  type CheckedArray,
} from "../../array/ndarray.ts";
import { copyArray, freshArray, type Job } from "../../device/index.ts";
import type { Recipe } from "../plan/recipe.ts";
import { Placement } from "./placement.ts";
import { inputMedium, outputMedium, type Workplace } from "./planning.ts";
import { StreamedTransform, type RunOptions } from "./streamed-transform.ts";

/** Each rank's box of the input and of the output. */
export type Distribution = Record<"input" | "output", readonly Box[]>;

/** How one rank's elements lie in its medium. */
export interface LocalLayout {
  readonly stride: readonly number[];
  readonly offset: number;
}

export class Streamer {
  readonly #transforms = new BoundedCache<string, StreamedTransform>(4);

  constructor(
    private readonly recipe: Recipe,
    private readonly place: Workplace,
    private readonly distribution: Distribution = {
      input: [wholeBox(recipe.input.shape)],
      output: [wholeBox(recipe.output.shape)],
    },
  ) {}

  /** The arrays are this rank's boxes. They may overlap in any way. */
  *job(
    input: CheckedArray,
    output: CheckedArray,
    options: RunOptions & { mayOverwriteInput?: boolean } = {},
  ): Job {
    const { cluster, device, threads } = this.place;
    checkUnclaimed(cluster);
    const coincides = this.#keepsBoxes() && input.data.length > 0 && isSameView(input, output);
    // The passes depend on this, so all ranks must agree on it.
    const inPlace = cluster?.allGather(Uint8Array.of(Number(coincides))).includes(1) ?? coincides;
    if (!coincides && mayOverlap(input, output)) {
      const copy = checkArray(freshArray(device, input.dtype, input.shape), "x");
      copyArray(input, copy, threads);
      input = copy;
    }
    if (inPlace && !coincides) copyArray(input, output, threads);
    const transform = this.transform(
      inPlace ? "inPlace" : input,
      output,
      options.mayOverwriteInput,
    );
    yield* transform.job(input.data, output.data, options);
  }

  forPackedArrays(): StreamedTransform {
    const rank = this.place.cluster?.rank ?? 0;
    const [input, output] = [this.distribution.input, this.distribution.output].map((boxes) => {
      return { stride: packedStride(boxes[rank].shape), offset: 0 };
    });
    return this.transform(input, output);
  }

  transform(
    input: LocalLayout | "inPlace",
    output: LocalLayout,
    mayOverwriteInput = false,
  ): StreamedTransform {
    const layouts = [input, output].map((each) =>
      each === "inPlace" ? each : [each.stride, each.offset],
    );
    return this.#transforms.obtain(JSON.stringify([layouts, mayOverwriteInput]), () => {
      const target = this.#placement("output", outputMedium, output);
      const source = input === "inPlace" ? target : this.#placement("input", inputMedium, input);
      const shape = [...this.recipe.shape, ...target.shape.slice(this.recipe.shape.length)];
      const ends = { input: source, output: target, mayOverwriteInput };
      return new StreamedTransform({ ...this.recipe, shape }, ends, this.place);
    });
  }

  #placement(side: "input" | "output", medium: number, { stride, offset }: LocalLayout): Placement {
    const { dtype, shape } = this.recipe[side];
    const pieces = this.distribution[side].map((box, owner) => ({ box, owner, offset, stride }));
    const nesting = this.place.cluster === undefined ? stride : packedStride(shape);
    const placement = new Placement(medium, dtype, shape, nesting, pieces).resized(shape);
    // Cosine and sine transforms take the two parts of complex values as two lines.
    const isByParts =
      isComplex(dtype) && this.recipe.transforms.every(({ kind }) => /^d[cs]t/.test(kind));
    return isByParts ? placement.byParts() : placement;
  }

  #keepsBoxes(): boolean {
    const { input, output } = this.distribution;
    return JSON.stringify(input) === JSON.stringify(output);
  }
}

function isSameView(a: CheckedArray, b: CheckedArray): boolean {
  const [aStart, bStart] = [a, b].map(
    ({ data, offset, dtype }) => data.byteOffset + offset * bytesOf(dtype),
  );
  const isSamePlace = a.data.buffer === b.data.buffer && aStart === bStart;
  return (
    isSamePlace &&
    a.dtype === b.dtype &&
    sameShape(a.shape, b.shape) &&
    sameShape(a.stride, b.stride)
  );
}
