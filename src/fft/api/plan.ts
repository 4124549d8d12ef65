import { checkAxes, checkChoice, checkNoOptions } from "../../array/checks.ts";
import { complexOf, dtypes, realOf } from "../../array/dtype.ts";
import type { ComplexOf, DType, RealOf } from "../../array/dtype.ts";
import { checkKind, checkShape, formatShape, type ArrayKind } from "../../array/ndarray.ts";
import { asyncOptions, checkOptions, deviceOptions, Operation } from "../../call/index.ts";
import type { AnyArray, AsyncOptions, OptionNames, Result, Solver } from "../../call/index.ts";
import { getDevice, type DeviceOptions } from "../../device/index.ts";
import { describePasses, halfLength } from "../plan/problem.ts";
import { fourierVariant, recipeOf, type Norm, type Recipe } from "../plan/recipe.ts";
import type { MemoryOptions } from "../stream/footprint.ts";
import { ClusterFftPlan, type ClusterFftOptions } from "./cluster-plan.ts";
import { transforming, transformProblem, type TransformProblem } from "./transform-solver.ts";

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

const planOptions: OptionNames<FftPlanOptions> = {
  shape: true,
  dtype: true,
  axes: true,
  inverse: true,
  real: true,
  norm: true,
  memory: true,
  ...deviceOptions,
};
const clusterOptions: OptionNames<FftPlanOptions & ClusterFftOptions> = {
  ...planOptions,
  cluster: true,
  inputBox: true,
  outputBox: true,
  transposed: true,
};
const hints = {
  out: "it as run's second argument",
  signal: "it in runAsync's third argument",
  inputBox: "cluster beside it",
  outputBox: "cluster beside it",
  transposed: "cluster beside it",
};

/** The options of a plan that is made. */
type Planned = DeviceOptions & MemoryOptions & { recipe: string };

const plannedSolver: Solver<Planned, TransformProblem> = {
  ...transforming,
  options: { ...deviceOptions, memory: true, recipe: true },
  hints: { signal: "runAsync" },
  problemOf([x], options, site) {
    const recipe = JSON.parse(options.recipe) as Recipe;
    checkKind(x, "x", recipe.input.dtype, recipe.input.shape);
    return transformProblem(recipe, site, options.memory);
  },
};

/** A transform that is planned and compiled, for arrays of one dtype and shape and any strides. */
export class FftPlan<D extends DType = DType> {
  readonly #operation = new Operation(plannedSolver, { keeps: true });
  readonly #recipe: Recipe;
  readonly #options: Planned;

  /** @internal Use `planFft`. It compiles the transform of a packed array, into another or in place. */
  constructor(
    recipe: Recipe,
    { device, threads, memory }: DeviceOptions & MemoryOptions,
    isInPlace = false,
  ) {
    this.#recipe = recipe;
    // As text it is a single entry of a key, and plans of one recipe share their launches.
    this.#options = { device: getDevice(device), threads, memory, recipe: JSON.stringify(recipe) };
    this.#operation.plan([recipe.input], this.#options, isInPlace);
  }

  get input(): ArrayKind {
    return { dtype: this.#recipe.input.dtype, shape: [...this.#recipe.input.shape] };
  }

  get output(): ArrayKind<D> {
    return { dtype: this.#recipe.output.dtype as D, shape: [...this.#recipe.output.shape] };
  }

  /** Transforms `x` into `out`, which may be `x`, or into a fresh array. */
  run<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    out?: Out,
  ): Result<X, Out, D> {
    checkNoOptions(arguments, 2);
    return this.#operation.run([x], [out], this.#options)[0] as Result<X, Out, D>;
  }

  /** The same, leaving the event loop free. Neither array may be touched until it settles. */
  async runAsync<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    out?: Out,
    options: AsyncOptions = {},
  ): Promise<Result<X, Out, D>> {
    const { signal } = checkOptions(options, asyncOptions, hints);
    const [result] = await this.#operation.runAsync([x], [out], this.#options, signal);
    return result as Result<X, Out, D>;
  }

  /** The passes from one packed array to another, and the bytes that each reads and writes. */
  describe(): string {
    const [from, to] = [this.input, this.output].map(
      ({ dtype, shape }) => `${dtype} ${formatShape(shape)}`,
    );
    const passes = this.#operation.plan([this.input], this.#options).describe!();
    const total = passes.reduce((sum, { bytes }) => sum + bytes, 0);
    const title = `${from} to ${to} on ${getDevice(this.#options.device).name}: ${total} bytes moved`;
    return [title, ...describePasses(passes)].join("\n");
  }
}

/** The dtype of a plan's result. */
type PlannedDType<D extends DType, Real, Inverse> = Real extends true
  ? Inverse extends true
    ? RealOf<D>
    : ComplexOf<D>
  : ComplexOf<D>;

/** Options that say which transform it is, and so what dtype its result has. */
interface Choosing<D, Real, Inverse> {
  dtype?: D;
  real?: Real;
  inverse?: Inverse;
}

/**
 * Plans a Fourier transform, as `fftn`, `ifftn`, `rfftn` or `irfftn` would run it. Planning times
 * nothing, and a plan needs no clean-up.
 */
export function planFft<
  D extends DType = "complex128",
  Real extends boolean = false,
  Inverse extends boolean = false,
>(
  options: FftPlanOptions & ClusterFftOptions & Choosing<D, Real, Inverse>,
): ClusterFftPlan<PlannedDType<D, Real, Inverse>>;
export function planFft<
  D extends DType = "complex128",
  Real extends boolean = false,
  Inverse extends boolean = false,
>(options: FftPlanOptions & Choosing<D, Real, Inverse>): FftPlan<PlannedDType<D, Real, Inverse>>;
export function planFft(
  given: FftPlanOptions & Partial<ClusterFftOptions>,
): FftPlan | ClusterFftPlan {
  const cluster = given?.cluster;
  const options = checkOptions<FftPlanOptions>(
    given,
    cluster === undefined ? planOptions : clusterOptions,
    hints,
  );
  const recipe = planRecipe(options);
  return cluster === undefined
    ? new FftPlan(recipe, options)
    : new ClusterFftPlan(recipe, { ...options, cluster });
}

function planRecipe(options: FftPlanOptions): Recipe {
  const shape = checkShape(options.shape, "shape");
  const dtype = checkChoice(options.dtype ?? "complex128", "dtype", dtypes);
  const axes = checkAxes(options.axes ?? [...shape.keys()], shape.length);
  const variant = fourierVariant(options);
  const halved = shape.map((length, axis) => (axis === axes.at(-1) ? halfLength(length) : length));
  const inputs = {
    complex: { dtype, shape },
    realToComplex: { dtype: realOf(dtype), shape },
    complexToReal: { dtype: complexOf(dtype), shape: halved },
  };
  const choices = { axes, lengths: axes.map((axis) => shape[axis]), norm: options.norm };
  return recipeOf(variant, inputs[variant.kind], choices);
}
