/** The Fourier transform of one file into another, whatever their size. */
import type { ClusterOptions, Communicator } from "../array/communicator.ts";
import type { DType } from "../array/dtype.ts";
import type { ArrayKind, NdArray } from "../array/ndarray.ts";
import {
  asyncOptions,
  checkOptions,
  checkSignal,
  deviceOptions,
  runInTurn,
  type OptionNames,
} from "../call/index.ts";
import { getDevice, threadLimit, type Device, type DeviceOptions } from "../device/index.ts";
import { hostFreeBytes } from "../device/host/processor.ts";
import { ClusterFftPlan } from "../fft/api/cluster-plan.ts";
import { fourierVariant, recipeOf, type Norm, type Recipe } from "../fft/plan/recipe.ts";
import { checkMemory, footprintOf, spareBytes } from "../fft/stream/footprint.ts";
import { StreamPlan } from "../fft/stream/stream-plan.ts";
import { checkSharedFormat, isCsv, readArrayPart, writeArrayPart } from "./array-file.ts";
import { checkCsvShape, readCsv } from "./csv-array.ts";
import { InMemoryTransform, keepsKind } from "./fft-in-memory.ts";
import { withInputFile, type OpenFile } from "./files.ts";
import { NpyArray, npyOutput } from "./npy.ts";
import { checkWritable, openScratchFile, withOutputFile } from "./output-file.ts";

export interface FftFileOptions extends DeviceOptions, ClusterOptions {
  inverse?: boolean;
  /** From a real array to half its spectrum or, with `inverse`, back. */
  real?: boolean;
  /** As for `fftn`. */
  axes?: readonly number[];
  shape?: readonly number[];
  norm?: Norm;
  /** Most bytes to hold at once. A larger array streams from file to file. By default, what is free. */
  memory?: number;
  /** Called as a streamed transform goes, with the pass from 0 and the share of it that is done. */
  onProgress?: (pass: number, fraction: number) => void;
  /** Stops the work and leaves no output. With `cluster`, all ranks stop, before or after the transform. */
  signal?: AbortSignal;
}

const fileOptions: OptionNames<FftFileOptions> = {
  inverse: true,
  real: true,
  axes: true,
  shape: true,
  norm: true,
  memory: true,
  onProgress: true,
  cluster: true,
  ...deviceOptions,
  ...asyncOptions,
};

export interface FftFileResult {
  /** Of the array written. */
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** The axes transformed, and the transform's length along each axis. */
  readonly axes: readonly number[];
  readonly lengths: readonly number[];
  /** How many times the data was read from files, and written. */
  readonly passes: number;
}

/**
 * Transforms the array in a .npy or CSV file, as `fftn`, `ifftn`, `rfftn` or `irfftn` would. The
 * input is never changed, and the output appears whole or not at all.
 */
export async function fftFile(
  input: string,
  output: string,
  options: FftFileOptions = {},
): Promise<FftFileResult> {
  options = checkOptions(options, fileOptions);
  checkSignal(options.signal, options.cluster);
  checkMemory(options.memory);
  await checkWritable(output, [input]);
  const task = new FileTransform(output, options);
  if (options.cluster !== undefined) return task.acrossRanks(input, options.cluster);
  if (isCsv(input)) {
    const array = await readCsv(input);
    return task.inMemory(task.recipeFor(array), array);
  }
  return withInputFile(input, async (file) => {
    const stored = new NpyArray(file);
    const recipe = task.recipeFor(stored);
    return task.fitsInMemory(recipe)
      ? task.inMemory(recipe, stored.load())
      : task.streamed(recipe, stored);
  });
}

class FileTransform {
  readonly #device: Device;
  readonly #threads: number;

  constructor(
    private readonly output: string,
    private readonly options: FftFileOptions,
  ) {
    this.#device = getDevice(options.device);
    this.#threads = threadLimit(this.#device, options.threads);
  }

  recipeFor({ dtype, shape }: ArrayKind): Recipe {
    const { axes, norm } = this.options;
    const variant = fourierVariant(this.options);
    const recipe = recipeOf(variant, { dtype, shape }, { axes, norm, lengths: this.options.shape });
    if (isCsv(this.output)) checkCsvShape(recipe.output.shape);
    return recipe;
  }

  fitsInMemory(recipe: Recipe): boolean {
    const cannotStream =
      isCsv(this.output) || recipe.transforms.length === 0 || recipe.shape.includes(0);
    return cannotStream || footprintOf(recipe) <= (this.options.memory ?? hostFreeBytes() * 0.8);
  }

  async inMemory(recipe: Recipe, loading: NdArray | Promise<NdArray>): Promise<FftFileResult> {
    const options = { ...this.options, device: this.#device, threads: this.#threads };
    const planning = Promise.resolve().then(
      () => new InMemoryTransform(recipe, this.output, options),
    );
    const [array, transform] = await Promise.all([loading, planning]);
    await transform.run(array);
    return resultOf(recipe, 1);
  }

  async streamed(recipe: Recipe, stored: NpyArray): Promise<FftFileResult> {
    const { onProgress, signal } = this.options;
    // The system's cache of the files is worth more than larger tiles would be.
    const memory = this.options.memory ?? Math.min(hostFreeBytes() / 4, spareBytes(this.#device));
    const place = { device: this.#device, threads: this.#threads, memory, isOnDisk: true };
    const plan = new StreamPlan(recipe, place, { input: { stride: stored.stride, offset: 0 } });
    const scratch: OpenFile[] = [];
    try {
      while (scratch.length < plan.scratchAreas.length)
        scratch.push(await openScratchFile(this.output));
      await withOutputFile(this.output, async (file) => {
        const { store, header } = npyOutput(file, recipe.output);
        file.write(0, header);
        const job = plan.job(stored.store, store, { scratch, onProgress });
        await runInTurn(this.#device, job, signal);
      });
    } finally {
      await Promise.all(scratch.map(({ handle }) => handle.close()));
    }
    return resultOf(recipe, plan.passes.length);
  }

  async acrossRanks(input: string, cluster: Communicator): Promise<FftFileResult> {
    checkSharedFormat(this.output);
    const { device, threads, memory, onProgress, signal } = this.options;
    const choices = { cluster, device, threads, memory, mayOverwriteInput: true };
    let recipe!: Recipe;
    let plan!: ClusterFftPlan;
    const { array } = await readArrayPart(input, (whole) => {
      recipe = this.recipeFor(whole);
      plan = new ClusterFftPlan(recipe, choices);
      return plan.inputBox;
    });
    checkSignal(signal, cluster);
    const result = plan.runWith(array, keepsKind(recipe) ? array : undefined, { onProgress });
    const part = { shape: recipe.output.shape, box: plan.outputBox, array: result };
    checkSignal(signal, cluster);
    await writeArrayPart(cluster, this.output, part);
    return resultOf(recipe, 1);
  }
}

function resultOf({ output, shape, transforms }: Recipe, passes: number): FftFileResult {
  // As in the options, the axis that a real transform halves comes last.
  const ordered = transforms.toSorted(
    (a, b) => Number(a.kind !== "complex") - Number(b.kind !== "complex") || a.axis - b.axis,
  );
  return { ...output, axes: ordered.map(({ axis }) => axis), lengths: shape, passes };
}
