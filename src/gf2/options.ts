import { checkChoice, checkInteger } from "../array/checks.ts";
import { checkUnclaimed, ranksOf, type ClusterOptions } from "../array/communicator.ts";
import { unexpected } from "../array/errors.ts";
import { asyncOptions, checkSignal, deviceOptions, type OptionNames } from "../call/index.ts";
import type { DeviceOptions } from "../device/index.ts";
import { sides, type Side } from "./bit-matrix.ts";
import type { CheckpointStore } from "./checkpoints.ts";
import { methods, type Method } from "./method.ts";
import type { ProgressOptions } from "./progress.ts";
import { gpuFormats, type GpuFormat } from "./sparse/packed-matrix.ts";

export interface ProductOptions extends DeviceOptions {
  /** By default the matrix's own: `"right"`, unless it was read from CADO-NFS's files. */
  side?: Side;
  /** How a GPU stores the rows that are not dense; `"gathers"` by default. A CPU ignores it. */
  gpuFormat?: GpuFormat;
}

export interface BitSolveOptions extends ProductOptions, ClusterOptions, ProgressOptions {
  /** By default the quicker one. Up to 1,024 unknowns are always eliminated. */
  method?: Method;
  /** Sets every random choice; 1 by default. */
  seed?: number;
  /**
   * A folder, in Node, or a store. A run resumes from its own checkpoint there. Those in a folder
   * are removed on success; a store's are left for the caller to `clear` once the result is safe.
   */
  checkpoint?: string | CheckpointStore;
  /** Seconds between checkpoints, and before the first; 120 by default. */
  checkpointEvery?: number;
  /** On a cluster: groups of ranks that each hold the matrix and run a sequence; 1 by default. */
  sequences?: number;
  signal?: AbortSignal;
}

export interface NullSpaceOptions extends BitSolveOptions {
  /** Most vectors to return; 64 by default. `Infinity` asks for a whole basis. */
  count?: number;
}

export const productOptions: OptionNames<ProductOptions> = {
  side: true,
  gpuFormat: true,
  ...deviceOptions,
};

export const solveOptions: OptionNames<BitSolveOptions> = {
  method: true,
  seed: true,
  checkpoint: true,
  checkpointEvery: true,
  sequences: true,
  cluster: true,
  onProgress: true,
  onNotice: true,
  ...productOptions,
  ...asyncOptions,
};

export function checkProductOptions({ side, gpuFormat }: ProductOptions): void {
  if (side !== undefined) checkChoice(side, "side", sides);
  if (gpuFormat !== undefined) checkChoice(gpuFormat, "gpuFormat", gpuFormats);
}

export function checkSolveOptions(options: BitSolveOptions): void {
  const { seed = 1, sequences = 1, checkpoint, checkpointEvery = 0, cluster } = options;
  checkProductOptions(options);
  checkUnclaimed(cluster);
  if (options.method !== undefined) checkChoice(options.method, "method", methods);
  checkInteger(seed, "seed");
  const possible = [1, 2, 4, 8].filter((groups) => ranksOf(cluster).size % groups === 0);
  checkChoice(sequences, "sequences, which must divide the number of ranks,", possible);
  if (typeof checkpointEvery !== "number" || !(checkpointEvery >= 0)) {
    throw unexpected("checkpointEvery", checkpointEvery, "seconds, 0 or more");
  }
  const isFolder = typeof checkpoint === "string" && checkpoint !== "";
  const isStore = typeof (checkpoint as CheckpointStore | undefined)?.save === "function";
  if (checkpoint !== undefined && !isFolder && !isStore) {
    throw unexpected("checkpoint", checkpoint, "the name of a folder, or a store");
  }
  checkListener(options, "onProgress");
  checkListener(options, "onNotice");
  checkSignal(options.signal, cluster);
}

export function checkListener(options: ProgressOptions, name: keyof ProgressOptions): void {
  const listener = options[name];
  if (listener !== undefined && typeof listener !== "function")
    throw unexpected(name, listener, "a function");
}
