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
import { readArrayPart, withNpyArray, withNpyOutput, writeArrayPart } from "./array-file.ts";
import { checkArrayOutput, checkSharedFormat, isCsv, npzPath } from "./array-path.ts";
import { readTimedCsv } from "./csv/array.ts";
import type { TimeStep } from "./csv/times.ts";
import { checkCsvShape } from "./csv/write.ts";
import { InMemoryTransform, keepsKind } from "./fft-in-memory.ts";
import type { OpenFile } from "./files.ts";
import { npyOutput, type NpyArray } from "./npy.ts";
import { openScratchFile } from "./output-file.ts";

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
 * Transforms the array in a .npy, .npz or CSV file, as `fftn`, `ifftn`, `rfftn` or `irfftn` would. The
 * input is never changed, and the output appears whole or not at all.
 */
export async function fftFile(
  input: string,
  output: string,
  options: FftFileOptions = {},
): Promise<FftFileResult> {
  return (await transformFile(input, output, checkOptions(options, fileOptions))).result;
}

export interface FileOutcome {
  readonly result: FftFileResult;
  /** Along the input's first axis, if a time column gives one. */
  readonly step?: TimeStep;
}

/** `fftFile` for the command, which may refuse the transform's axes before the work starts. */
export async function transformFile(
  input: string,
  output: string,
  options: FftFileOptions,
  checkAxisCount?: (count: number) => void,
): Promise<FileOutcome> {
  checkSignal(options.signal, options.cluster);
  checkMemory(options.memory);
  await checkArrayOutput(output, [input]);
  const task = new FileTransform(output, options, checkAxisCount);
  if (options.cluster !== undefined) return task.acrossRanks(input, options.cluster);
  if (isCsv(input)) {
    const { array, step } = await readTimedCsv(input);
    return { result: await task.inMemory(task.recipeFor(array), array), step };
  }
  const transform = (stored: NpyArray): Promise<FftFileResult> => {
    const recipe = task.recipeFor(stored);
    return task.fitsInMemory(recipe)
      ? task.inMemory(recipe, stored.load())
      : task.streamed(recipe, stored);
  };
  return { result: await withNpyArray(input, transform, options.memory) };
}

class FileTransform {
  readonly #device: Device;
  readonly #threads: number;

  constructor(
    private readonly output: string,
    private readonly options: FftFileOptions,
    private readonly checkAxisCount?: (count: number) => void,
  ) {
    this.#device = getDevice(options.device);
    this.#threads = threadLimit(this.#device, options.threads);
  }

  recipeFor({ dtype, shape }: ArrayKind): Recipe {
    const { axes, norm } = this.options;
    const variant = fourierVariant(this.options);
    const recipe = recipeOf(variant, { dtype, shape }, { axes, norm, lengths: this.options.shape });
    if (isCsv(this.output)) checkCsvShape(recipe.output.shape);
    this.checkAxisCount?.(recipe.transforms.length);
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
        scratch.push(openScratchFile(npzPath(this.output)?.file ?? this.output));
      await withNpyOutput(this.output, async (file) => {
        const { store, header } = npyOutput(file, recipe.output);
        file.write(0, header);
        const job = plan.job(stored.store, store, { scratch, onProgress });
        await runInTurn(this.#device, job, signal);
      });
    } finally {
      await Promise.all(scratch.map((file) => file.close()));
    }
    return resultOf(recipe, plan.passes.length);
  }

  async acrossRanks(input: string, cluster: Communicator): Promise<FileOutcome> {
    checkSharedFormat(this.output);
    const { device, threads, memory, onProgress, signal } = this.options;
    const choices = { cluster, device, threads, memory, mayOverwriteInput: true };
    let recipe!: Recipe;
    let plan!: ClusterFftPlan;
    const { array, step } = await readArrayPart(input, (whole) => {
      recipe = this.recipeFor(whole);
      plan = new ClusterFftPlan(recipe, choices);
      return plan.inputBox;
    });
    checkSignal(signal, cluster);
    const result = plan.runWith(array, keepsKind(recipe) ? array : undefined, { onProgress });
    const part = { shape: recipe.output.shape, box: plan.outputBox, array: result };
    checkSignal(signal, cluster);
    await writeArrayPart(cluster, this.output, part);
    return { result: resultOf(recipe, 1), step };
  }
}

function resultOf({ output, shape, transforms }: Recipe, passes: number): FftFileResult {
  // As in the options, the axis that a real transform halves comes last.
  const ordered = transforms.toSorted(
    (a, b) => Number(a.kind !== "complex") - Number(b.kind !== "complex") || a.axis - b.axis,
  );
  return { ...output, axes: ordered.map(({ axis }) => axis), lengths: shape, passes };
}
