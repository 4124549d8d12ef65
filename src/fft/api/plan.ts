import { checkChoice } from "../../array/checks.ts";
import { complexOf, dtypes, realOf, type DType } from "../../array/dtype.ts";
import { checkShape, formatShape } from "../../array/ndarray.ts";
import { getDevice, threadLimit, type DeviceOptions } from "../../device/index.ts";
import type { AnyArray, Result } from "../../device/index.ts";
import { ClusterFftPlan, type ClusterFftOptions } from "./cluster-plan.ts";
import { checkOptions } from "./options.ts";
import { describePasses } from "../plan/problem.ts";
import {
  checkAxes,
  fourierVariant,
  recipeOf,
  type ArrayKind,
  type Norm,
  type Recipe,
} from "../plan/recipe.ts";
import type { Runner } from "./runner.ts";
import type { MemoryOptions } from "../stream/footprint.ts";
import { runnerFor, StreamingRunner } from "./streaming-runner.ts";

export interface FftPlanOptions extends DeviceOptions, MemoryOptions {
  /** With `real`, the shape of the real array, whichever way the transform goes. */
  shape: readonly number[];
  /** The input's; `"complex128"` unless given. With `real`, it only sets the precision. */
  dtype?: DType;
  /** All unless given. With `real`, the last one listed is halved. */
  axes?: readonly number[];
  inverse?: boolean;
  /** From a real array to half its spectrum or, with `inverse`, back. */
  real?: boolean;
  norm?: Norm;
}

/** A transform that is planned and compiled, for arrays of one dtype and shape and any strides. */
export class FftPlan {
  /** @internal Use `planFft`. */
  constructor(private readonly runner: Runner) {}

  get input(): ArrayKind {
    return structuredClone(this.runner.recipe.input);
  }

  get output(): ArrayKind {
    return structuredClone(this.runner.recipe.output);
  }

  /** Transforms `x` into `out`, which may be `x`, or into a fresh array. */
  run<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    out?: Out,
  ): Result<X, Out> {
    return this.runner.run(x, out) as Result<X, Out>;
  }

  /** The same, leaving the event loop free. Neither array may be touched until it settles. */
  runAsync<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    out?: Out,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<Result<X, Out>> {
    return this.runner.runAsync(x, out, signal) as Promise<Result<X, Out>>;
  }

  /** The passes from one packed array to another, and the bytes that each reads and writes. */
  describe(): string {
    const { device, recipe } = this.runner;
    const [from, to] = [recipe.input, recipe.output].map(
      ({ dtype, shape }) => `${dtype} ${formatShape(shape)}`,
    );
    const { runner } = this;
    const passes =
      runner instanceof StreamingRunner
        ? runner.streamer.forPackedArrays().describe()
        : runner.passes();
    const total = passes.reduce((sum, { bytes }) => sum + bytes, 0);
    return [
      `${from} to ${to} on ${device.name}: ${total} bytes moved`,
      ...describePasses(passes),
    ].join("\n");
  }
}

/**
 * Plans a Fourier transform, as `fftn`, `ifftn`, `rfftn` or `irfftn` would run it. Planning times
 * nothing, and a plan needs no clean-up.
 */
export function planFft(options: FftPlanOptions & ClusterFftOptions): ClusterFftPlan;
export function planFft(options: FftPlanOptions): FftPlan;
export function planFft(
  options: FftPlanOptions & Partial<ClusterFftOptions>,
): FftPlan | ClusterFftPlan {
  const recipe = planRecipe(options);
  const { cluster } = options;
  if (cluster !== undefined) return new ClusterFftPlan(recipe, { ...options, cluster });
  const device = getDevice(options.device);
  const runner = runnerFor(device, threadLimit(device, options.threads), recipe, options.memory);
  if (runner instanceof StreamingRunner) runner.streamer.forPackedArrays();
  else runner.packedProgram("apart");
  return new FftPlan(runner);
}

function planRecipe(options: FftPlanOptions): Recipe {
  checkOptions(options, {
    axis: "axes",
    n: "shape",
    s: "shape",
    out: "it as run's second argument",
  });
  const shape = checkShape(options.shape, "shape");
  const dtype = checkChoice(options.dtype ?? "complex128", "dtype", dtypes);
  const axes = checkAxes(options.axes ?? [...shape.keys()], shape.length);
  const variant = fourierVariant(options);
  const halved = shape.map((length, axis) =>
    axis === axes.at(-1) ? Math.floor(length / 2) + 1 : length,
  );
  const inputs = {
    complex: { dtype, shape },
    realToComplex: { dtype: realOf(dtype), shape },
    complexToReal: { dtype: complexOf(dtype), shape: halved },
  };
  const choices = { axes, lengths: axes.map((axis) => shape[axis]), norm: options.norm };
  return recipeOf(variant, inputs[variant.kind], choices);
}
