/** Runs a recipe on host arrays that the device cannot, or need not, hold at once. */
import { BoundedCache } from "../../array/bounded-cache.ts";
import { checkUnclaimed } from "../../array/communicator.ts";
import { bytesOf } from "../../array/dtype.ts";
import { checkArray, mayOverlap, sameShape, type CheckedArray } from "../../array/ndarray.ts";
import { copyArray, freshArray, type Job } from "../../device/index.ts";
import type { Recipe } from "../plan/recipe.ts";
import type { Workplace } from "../stream/planning.ts";
import { StreamPlan, type Distribution, type RunOptions } from "../stream/stream-plan.ts";

export class Streamer {
  readonly #plans = new BoundedCache<string, StreamPlan>(4);

  constructor(
    private readonly recipe: Recipe,
    private readonly place: Workplace,
    private readonly distribution?: Distribution,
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
    const [from, to] = [input, output].map(({ stride, offset }) => ({ stride, offset }));
    const { mayOverwriteInput } = options;
    const arrays = { input: inPlace ? ("inPlace" as const) : from, output: to, mayOverwriteInput };
    const plan = this.#plans.obtain(JSON.stringify(arrays), () => {
      return new StreamPlan(this.recipe, this.place, {
        ...arrays,
        distribution: this.distribution,
      });
    });
    yield* plan.job(input.data, output.data, options);
  }

  forPackedArrays(): StreamPlan {
    return new StreamPlan(this.recipe, this.place, { distribution: this.distribution });
  }

  #keepsBoxes(): boolean {
    const { input, output } = this.distribution ?? {};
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
