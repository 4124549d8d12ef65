import type { Box } from "../../array/box.ts";
import { checkFlag, checkNoOptions } from "../../array/checks.ts";
import { checkCluster, checkUnclaimed, type Communicator } from "../../array/communicator.ts";
import type { DType } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { sameLayout } from "../../array/layout.ts";
import {
  bytesIn,
  checkKind,
  type ArrayInput,
  type ArrayKind,
  type NdArray,
} from "../../array/ndarray.ts";
import {
  asyncOptions,
  checkOptions,
  copyArray,
  deviceOptions,
  Operation,
} from "../../call/index.ts";
import type { AsyncOptions, Problem, Solver } from "../../call/index.ts";
import { getDevice, threadLimit, type DeviceOptions } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { describePasses } from "../plan/problem.ts";
import type { Recipe } from "../plan/recipe.ts";
import { checkMemory, spareBytes, type MemoryOptions } from "../stream/footprint.ts";
import type { Workplace } from "../stream/planning.ts";
import { defaultBoxes, gatherBoxes } from "../stream/rank-boxes.ts";
import { StreamPlan, type Distribution, type RunOptions } from "../stream/stream-plan.ts";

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

/** What a file's transform adds, since its input is its own. */
type OwnOptions = DeviceOptions & { mayOverwriteInput?: boolean };

/** Tiles need no more than this share of a rank's data to be large enough, or else this much. */
const [usualShare, leastUsualBytes] = [0.25, 2 ** 26];

/** A transform of an array that is spread over the ranks of a cluster. */
export class ClusterFftPlan<D extends DType = DType> {
  /** This rank's part of the input. */
  readonly inputBox: Box;
  /** This rank's part of the result. */
  readonly outputBox: Box;
  readonly #operation: Operation<OwnOptions, RunOptions | void>;
  readonly #options: OwnOptions;
  readonly #input: ArrayKind;

  /** @internal Use `planFft`. */
  constructor(recipe: Recipe, options: ClusterFftOptions & OwnOptions) {
    const { cluster } = options;
    checkCluster(cluster);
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
    const place = { device, threads, tileThreads, memory, cluster };
    this.#input = { dtype: recipe.input.dtype, shape: input[cluster.rank].shape };
    this.#options = { device, threads, mayOverwriteInput: options.mayOverwriteInput };
    this.#operation = new Operation(solverOverRanks(recipe, place, { input, output }), {
      keeps: true,
    });
  }

  /** Transforms this rank's box `x` into `out`, which may be `x`, or into a fresh array. */
  run(x: ArrayInput, out?: ArrayInput): NdArray<D> {
    checkNoOptions(arguments, 2);
    return this.runWith(x, out, {});
  }

  /** The same, leaving the event loop free. Runs may overlap, if all ranks start them in one order. */
  async runAsync(x: ArrayInput, out?: ArrayInput, options: AsyncOptions = {}): Promise<NdArray<D>> {
    const { signal } = checkOptions(options, asyncOptions);
    return (await this.#operation.runAsync([x], [out], this.#options, signal))[0] as NdArray<D>;
  }

  /** @internal */
  runWith(x: ArrayInput, out: ArrayInput | undefined, options: RunOptions): NdArray<D> {
    return this.#operation.run([x], [out], this.#options, options)[0] as NdArray<D>;
  }

  /** The passes, and the bytes that all ranks together bring to their devices and take back. */
  describe(): string {
    return describePasses(
      this.#operation.plan([this.#input], this.#options).describe?.() ?? [],
    ).join("\n");
  }
}

function solverOverRanks(
  recipe: Recipe,
  place: Workplace & { cluster: Communicator },
  distribution: Distribution,
): Solver<OwnOptions, Problem & OwnOptions, RunOptions | void> {
  const { cluster } = place;
  const keepsBoxes = JSON.stringify(distribution.input) === JSON.stringify(distribution.output);
  return {
    options: { ...deviceOptions, mayOverwriteInput: true },
    inputs: ["x"],
    problemOf([x], { mayOverwriteInput }, { isOnHost }) {
      if (!isOnHost)
        throw new ArgumentError("an array is on a device; a cluster plan takes host arrays");
      checkKind(x, "x", recipe.input.dtype, distribution.input[cluster.rank].shape);
      const output = { dtype: recipe.output.dtype, shape: distribution.output[cluster.rank].shape };
      return { outputs: [output], cluster, sharesCluster: true, mayOverwriteInput };
    },
    worksInPlace: (_problem, _input, from, to) => keepsBoxes && sameLayout(from, to),
    plan({ mayOverwriteInput }, { inputs: [input], outputs: [output], charge }) {
      if (bytesIn(recipe.output) === 0) return {};
      const streams: StreamPlan[] = [];
      const streamFor = (isInPlace: boolean): StreamPlan => {
        const arrays = {
          input: isInPlace ? ("inPlace" as const) : input,
          output,
          distribution,
          mayOverwriteInput,
        };
        if (!((+isInPlace) in streams))
          charge((streams[+isInPlace] = new StreamPlan(recipe, place, arrays)).hostBytes);
        return streams[+isInPlace];
      };
      return {
        streams: true,
        describe: () => streamFor(false).describe(),
        *finish(run, options) {
          checkUnclaimed(cluster);
          // The passes depend on this, so all ranks must agree on it.
          const isOwnInPlace = input.slot === output.slot;
          const isInPlace = cluster.allGather(Uint8Array.of(Number(isOwnInPlace))).includes(1);
          const [from, to] = [yield* run.read(0), yield* run.read(1)];
          if (isInPlace && !isOwnInPlace) copyArray(from, to, place.threads);
          yield* streamFor(isInPlace).job((isInPlace ? to : from).data, to.data, options ?? {});
        },
      };
    },
  };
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
