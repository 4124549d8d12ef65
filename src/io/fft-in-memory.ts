/** The transform of an array that has been loaded whole, into a file. */
import { sameShape, type NdArray } from "../array/ndarray.ts";
import type { Device } from "../device/index.ts";
import { fourierVariant, recipeOf, type ArrayKind, type Recipe } from "../fft/plan/recipe.ts";
import type { Runner } from "../fft/api/runner.ts";
import { runnerFor, StreamingRunner } from "../fft/api/streaming-runner.ts";
import { isCsv } from "./array-file.ts";
import { writeCsv } from "./csv-array.ts";
import type { FftFileOptions } from "./fft-file.ts";
import { releasePages } from "./page-hints.ts";
import { slabPlanes, writeInSlabs } from "./slab-writer.ts";

/** With fewer slabs, too little of the writing is overlapped to pay for it. */
const leastSlabs = 8;

export class InMemoryTransform {
  /** What runs on the whole array. */
  readonly #first?: Runner;
  /** The axes that wait, to be transformed slab by slab as the file is written. */
  readonly #lateAxes: readonly number[] = [];

  /** Compiles the kernels, which needs no data, and so can go on while that is being read. */
  constructor(
    recipe: Recipe,
    private readonly output: string,
    private readonly options: FftFileOptions & { device: Device; threads: number },
  ) {
    const { dtype, shape } = recipe.input;
    const axes = recipe.transforms.map(({ axis }) => axis);
    const planes = slabPlanes(recipe.input);
    const isInPlace = keepsKind(recipe) && options.real !== true && options.device.sharesHostMemory;
    const hasSlabs = shape[0] >= leastSlabs * planes && !isCsv(output);
    if (isInPlace && hasSlabs) this.#lateAxes = axes.filter((axis) => axis > 0);
    if (this.#lateAxes.length === 0) {
      this.#first = this.#runner(recipe);
    } else {
      if (axes.includes(0)) this.#first = this.#runner(this.#along([0], recipe.input));
      this.#slabRunner({ dtype, shape: shape.with(0, planes) });
    }
  }

  /** The array is packed, and is used up. */
  async run(array: NdArray): Promise<void> {
    const result = this.#first === undefined ? array : await this.#apply(this.#first, array);
    if (result.data.buffer !== array.data.buffer) releasePages(array.data);
    if (isCsv(this.output)) return writeCsv(this.output, result);
    const finish = (slab: NdArray): Promise<NdArray> => this.#apply(this.#slabRunner(slab), slab);
    const { signal } = this.options;
    return writeInSlabs(
      this.output,
      result,
      signal,
      this.#lateAxes.length > 0 ? finish : undefined,
    );
  }

  #apply(runner: Runner, array: NdArray): Promise<NdArray> {
    const out = keepsKind(runner.recipe) ? array : undefined;
    return runner.runAsync(array, out, this.options.signal) as Promise<NdArray>;
  }

  /** It leaves a core to the writing, which only one thread can do and which sets the pace. */
  #slabRunner(slab: ArrayKind): Runner {
    return this.#runner(this.#along(this.#lateAxes, slab), Math.max(1, this.options.threads - 1));
  }

  #along(axes: readonly number[], { dtype, shape }: ArrayKind): Recipe {
    const choices = { axes, norm: this.options.norm };
    return recipeOf(fourierVariant(this.options), { dtype, shape }, choices);
  }

  /** Programs are cached, so a second runner of one recipe costs next to nothing. */
  #runner(recipe: Recipe, threads = this.options.threads): Runner {
    const { device, memory } = this.options;
    const runner = runnerFor(device, threads, recipe, memory);
    const placing = keepsKind(recipe) ? "inPlace" : "apart";
    if (!(runner instanceof StreamingRunner)) runner.packedProgram(placing);
    return runner;
  }
}

/** Whether the result can take the input's place. */
export function keepsKind({ input, output }: Recipe): boolean {
  return input.dtype === output.dtype && sameShape(input.shape, output.shape);
}
