import type { Box } from "../../array/box.ts";
import type { Communicator } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkArray, checkKind, type ArrayInput, type NdArray } from "../../array/ndarray.ts";
import { getDevice, runJob, runJobAsync, threadLimit } from "../../device/index.ts";
import type { Device, DeviceOptions, Job } from "../../device/index.ts";
import { resultFor } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { describePasses } from "../plan/problem.ts";
import { checkFlag, type ArrayKind, type Recipe } from "../plan/recipe.ts";
import { bytesIn, checkMemory, spareBytes, type MemoryOptions } from "../stream/footprint.ts";
import { Streamer } from "./streamer.ts";
import { defaultBoxes, gatherBoxes } from "../stream/rank-boxes.ts";

export interface ClusterFftOptions extends DeviceOptions, MemoryOptions {
  /** From `joinCluster()`. Every rank makes the same plan, and runs it on its own box. */
  cluster: Communicator;
  /** The part of the input that this rank holds. By default a slab, or a pencil. */
  inputBox?: Box;
  outputBox?: Box;
  /**
   * Cuts the spectrum's default boxes along axis 1 and not axis 0, which saves an exchange. The
   * spectrum is the output or, with `inverse`, the input. The order of its axes does not change.
   */
  transposed?: boolean;
  inverse?: boolean;
}

type JobOptions = NonNullable<Parameters<Streamer["job"]>[2]>;

/** Tiles need no more than this share of a rank's data to be large enough, or else this much. */
const [usualShare, leastUsualBytes] = [0.25, 2 ** 26];

/** A transform of an array that is spread over the ranks of a cluster. */
export class ClusterFftPlan {
  /** This rank's part of the input. */
  readonly inputBox: Box;
  /** This rank's part of the result. */
  readonly outputBox: Box;
  readonly #device: Device;
  readonly #streamer: Streamer;
  readonly #hasWork: boolean;
  readonly #kinds: readonly [input: ArrayKind, output: ArrayKind];

  /** @internal Use `planFft`. */
  constructor(recipe: Recipe, options: ClusterFftOptions) {
    const { cluster } = options;
    if (typeof cluster?.allGather !== "function")
      throw new ArgumentError("cluster must come from joinCluster()");
    if (recipe.transforms.length === 0)
      throw new ArgumentError("there is no axis to transform across ranks");
    const device = getDevice(options.device);
    const share = Math.max(bytesIn(recipe.input), bytesIn(recipe.output)) / cluster.size;
    const usual = Math.min(spareBytes(device), Math.max(leastUsualBytes, usualShare * share));
    const { inputBox, outputBox, transposed = false } = options;
    const choices = [
      recipe,
      inputBox === undefined,
      outputBox === undefined,
      transposed,
      hasThreadGroups(device.target),
    ];
    checkAlike(cluster, choices);
    const threads = threadLimit(device, options.threads);
    const [tileThreads, memory] = [threads, checkMemory(options.memory) ?? usual].map((mine) =>
      Math.min(...cluster.allGather(Float64Array.of(mine))),
    );

    const isTransposed = checkFlag(transposed, "transposed") && recipe.shape.length > 1;
    const spectrum = options.inverse === true ? "input" : "output";
    const [input, output] = (["input", "output"] as const).map((side) => {
      const { shape } = recipe[side];
      const chosen = options[`${side}Box`];
      if (chosen !== undefined) return gatherBoxes(cluster, chosen, shape, `${side}Box`);
      return defaultBoxes(shape, cluster.size, isTransposed && side === spectrum ? 1 : 0);
    });
    [this.inputBox, this.outputBox] = structuredClone([input[cluster.rank], output[cluster.rank]]);
    this.#kinds = [
      { dtype: recipe.input.dtype, shape: input[cluster.rank].shape },
      { dtype: recipe.output.dtype, shape: output[cluster.rank].shape },
    ];
    const place = { device, threads, tileThreads, memory, cluster };
    this.#device = device;
    this.#hasWork = bytesIn(recipe.output) > 0;
    this.#streamer = new Streamer(recipe, place, { input, output });
  }

  /** Transforms this rank's box `x` into `out`, which may be `x`, or into a fresh array. */
  run(x: ArrayInput, out?: ArrayInput): NdArray {
    return runJob(this.#device, this.job(x, out));
  }

  /** The same, leaving the event loop free. Runs may overlap, if all ranks start them in one order. */
  runAsync(x: ArrayInput, out?: ArrayInput): Promise<NdArray> {
    return runJobAsync(this.#device, this.job(x, out));
  }

  /** @internal */
  *job(x: ArrayInput, out?: ArrayInput, options?: JobOptions): Job<NdArray> {
    const [from, to] = this.#kinds;
    const input = checkArray(x, "x");
    checkKind(input, "x", from.dtype, from.shape);
    const [result, output] = resultFor(this.#device, to, out, false);
    if (!("stride" in output))
      throw new ArgumentError("out is on a device; a cluster plan takes host arrays");
    if (this.#hasWork) yield* this.#streamer.job(input, output, options);
    return result as NdArray;
  }

  /** The passes, and the bytes that all ranks together bring to their devices and take back. */
  describe(): string {
    const passes = this.#hasWork ? this.#streamer.forPackedArrays().describe() : [];
    return describePasses(passes).join("\n");
  }
}

/** Ranks that cut their tiles differently would wait for each other for ever. */
function checkAlike(cluster: Communicator, choices: unknown): void {
  const text = JSON.stringify(choices);
  const digest = [...text].reduce(
    (hash, letter) => (hash * 131 + letter.charCodeAt(0)) % (2 ** 45 - 55),
    0,
  );
  const all = cluster.allGather(Float64Array.of(digest));
  const other = all.findIndex((value) => value !== all[0]);
  if (other > 0)
    throw new ArgumentError(
      `ranks 0 and ${other} plan different transforms; expected the same options and kind of device on every rank`,
    );
}
