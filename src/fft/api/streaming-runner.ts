/** Decides whether a transform of host arrays streams, and runs those that do. */
import { checkArray, checkKind, type CheckedArray, type NdArray } from "../../array/ndarray.ts";
import { DeviceArray, runJob, runJobAsync, type Device, type Job } from "../../device/index.ts";
import { resultFor, type AnyArray } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import type { Recipe } from "../plan/recipe.ts";
import { Runner } from "./runner.ts";
import { bytesIn, checkMemory, footprintOf, spareBytes } from "../stream/footprint.ts";
import { Streamer } from "./streamer.ts";

/** No device is asked how much it has free for a transform this small. */
const smallBytes = 2 ** 24;
/** From this size on, a GPU gains more by overlapping a batch's transfers than tiles cost it. */
const overlappedBytes = 2 ** 27;

export function runnerFor(
  device: Device,
  threads: number,
  recipe: Recipe,
  memory?: number,
): Runner {
  const streamer = streamerFor(device, threads, recipe, checkMemory(memory));
  return streamer === undefined
    ? new Runner(device, threads, recipe)
    : new StreamingRunner(device, threads, recipe, streamer);
}

function streamerFor(
  device: Device,
  threads: number,
  recipe: Recipe,
  memory?: number,
): Streamer | undefined {
  const footprint = footprintOf(recipe);
  const isSettled = memory === undefined && (device.sharesHostMemory || footprint < smallBytes);
  if (isSettled || recipe.transforms.length === 0 || bytesIn(recipe.output) === 0) return undefined;
  const place = { device, threads, memory: memory ?? spareBytes(device) };
  const streamer = new Streamer(recipe, place);
  if (footprint > place.memory) return streamer;
  if (!hasThreadGroups(device.target) || footprint < overlappedBytes) return undefined;
  const { passes } = streamer.forPackedArrays();
  return passes.length === 1 && passes[0].tiling.rounds > 2 ? streamer : undefined;
}

/** Arrays that are on the device already are transformed whole. */
export class StreamingRunner extends Runner {
  constructor(
    device: Device,
    threads: number,
    recipe: Recipe,
    readonly streamer: Streamer,
  ) {
    super(device, threads, recipe);
  }

  override run(x: AnyArray, out?: AnyArray): NdArray | DeviceArray {
    if (x instanceof DeviceArray || out instanceof DeviceArray) return super.run(x, out);
    return runJob(this.device, this.#job(checkArray(x, "x"), out));
  }

  override async runAsync(
    x: AnyArray,
    out?: AnyArray,
    signal?: AbortSignal,
  ): Promise<NdArray | DeviceArray> {
    if (x instanceof DeviceArray || out instanceof DeviceArray)
      return super.runAsync(x, out, signal);
    return runJobAsync(this.device, this.#job(checkArray(x, "x"), out), signal);
  }

  *#job(input: CheckedArray, out?: AnyArray): Job<NdArray | DeviceArray> {
    const { device, recipe } = this;
    checkKind(input, "x", recipe.input.dtype, recipe.input.shape);
    const [result, output] = resultFor(device, recipe.output, out, false);
    yield* this.streamer.job(input, output as CheckedArray);
    return result;
  }
}
