/** The transform of an array that has been loaded whole, into a file. */
import { sameShape, type ArrayKind, type NdArray } from "../array/ndarray.ts";
import type { Device } from "../device/index.ts";
import { fourierVariant, recipeOf, type Recipe } from "../fft/plan/recipe.ts";
import { FftPlan } from "../fft/api/plan.ts";
import { writeArray } from "./array-file.ts";
import { isNpy } from "./array-path.ts";
import { releasePages } from "./page-hints.ts";
import { slabPlanes, writeInSlabs } from "./slab-writer.ts";

interface InMemoryOptions {
  readonly device: Device;
  readonly threads: number;
  readonly memory?: number;
  readonly real?: boolean;
  readonly inverse?: boolean;
  readonly norm?: string;
  readonly signal?: AbortSignal;
}

/** With fewer slabs, too little of the writing is overlapped to pay for it. */
const leastSlabs = 8;

export class InMemoryTransform {
  /** What runs on the whole array. */
  readonly #first?: FftPlan;
  /** The axes that wait, to be transformed slab by slab as the file is written. */
  readonly #lateAxes: readonly number[] = [];

  /** Compiles the kernels, which needs no data, and so can go on while that is being read. */
  constructor(
    recipe: Recipe,
    private readonly output: string,
    private readonly options: InMemoryOptions,
  ) {
    const { dtype, shape } = recipe.input;
    const axes = recipe.transforms.map(({ axis }) => axis);
    const planes = slabPlanes(recipe.input);
    const isInPlace = keepsKind(recipe) && options.real !== true && options.device.sharesHostMemory;
    const hasSlabs = shape[0] >= leastSlabs * planes && isNpy(output);
    if (isInPlace && hasSlabs) this.#lateAxes = axes.filter((axis) => axis > 0);
    if (this.#lateAxes.length === 0) {
      this.#first = this.#plan(recipe);
    } else {
      if (axes.includes(0)) this.#first = this.#plan(this.#along([0], recipe.input));
      this.#slabPlan({ dtype, shape: shape.with(0, planes) });
    }
  }

  /** The array is packed, and is used up. */
  async run(array: NdArray): Promise<void> {
    const result = this.#first === undefined ? array : await this.#apply(this.#first, array);
    if (result.data.buffer !== array.data.buffer) releasePages(array.data);
    if (!isNpy(this.output)) return writeArray(this.output, result);
    return writeInSlabs(this.output, result, this.options.signal, (slab) => this.#finish(slab));
  }

  async #finish(slab: NdArray): Promise<void> {
    if (this.#lateAxes.length > 0) await this.#apply(this.#slabPlan(slab), slab);
  }

  #apply(plan: FftPlan, array: NdArray): Promise<NdArray> {
    const { signal } = this.options;
    return plan.runAsync(array, keepsKind(plan) ? array : undefined, { signal });
  }

  /** It leaves a core to the writing, which only one thread can do and which sets the pace. */
  #slabPlan(slab: ArrayKind): FftPlan {
    return this.#plan(this.#along(this.#lateAxes, slab), Math.max(1, this.options.threads - 1));
  }

  #along(axes: readonly number[], { dtype, shape }: ArrayKind): Recipe {
    const choices = { axes, norm: this.options.norm };
    return recipeOf(fourierVariant(this.options), { dtype, shape }, choices);
  }

  /** Launches are cached, so a second plan of one recipe costs next to nothing. */
  #plan(recipe: Recipe, threads = this.options.threads): FftPlan {
    return new FftPlan(recipe, { ...this.options, threads }, keepsKind(recipe));
  }
}

/** Whether the result can take the input's place. */
export function keepsKind({ input, output }: Pick<Recipe, "input" | "output">): boolean {
  return input.dtype === output.dtype && sameShape(input.shape, output.shape);
}
