/** The frame of the one-shot functions: it finds or makes the runner for each call. */
import { checkInteger } from "../../array/checks.ts";
import { checkArray, sameShape, type ArrayInput, type NdArray } from "../../array/ndarray.ts";
import { DeviceArray, deviceFor, threadLimit, type DeviceOptions } from "../../device/index.ts";
import type { AnyArray, Result } from "../../device/index.ts";
import { checkOptions, type Misplaced } from "./options.ts";
import {
  maxLength,
  recipeOf,
  type ArrayKind,
  type Choices,
  type Norm,
  type Variant,
} from "../plan/recipe.ts";
import type { Runner } from "./runner.ts";
import type { MemoryOptions } from "../stream/footprint.ts";
import { runnerFor } from "./streaming-runner.ts";

export interface TransformOptions<Out = AnyArray | undefined> extends DeviceOptions, MemoryOptions {
  /** `"backward"` unless given: only the inverse is divided by the length. */
  norm?: Norm;
  /** Takes the result, and may be the input. It has the result's dtype and shape. */
  out?: Out;
}

export interface AxisOptions<Out = AnyArray | undefined> extends TransformOptions<Out> {
  /** The transform's length. The input is cut, or padded with zeros, to suit. */
  n?: number;
  /** The last unless given. */
  axis?: number;
}

export interface AxesOptions<Out = AnyArray | undefined> extends TransformOptions<Out> {
  /** The transform's length along each of `axes`; −1 keeps the input's. */
  shape?: readonly number[];
  /** All unless given or, with `shape`, as many of the last. */
  axes?: readonly number[];
}

export interface TrigonometricOptions {
  /** 2 unless given. */
  type?: 1 | 2 | 3 | 4;
  /** Weighs the end points so that the matrix is orthogonal. By default, if `norm` is `"ortho"`. */
  orthogonalize?: boolean;
}

/** A transform along one axis. */
export type AxisFunction<More = unknown> = <
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(
  x: X,
  options?: AxisOptions<Out> & More,
) => Result<X, Out>;

/** A transform along several axes. */
export type AxesFunction<More = unknown> = <
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(
  x: X,
  options?: AxesOptions<Out> & More,
) => Result<X, Out>;

type Options = AxisOptions & AxesOptions & TrigonometricOptions;
type VariantOf = Variant | ((options: Options) => Variant);

const onlyForPlans = {
  inverse: "a function such as ifft, or planFft",
  real: "a function such as rfft, or planFft",
  cluster: "planFft",
};
const notForOneAxis = { ...onlyForPlans, s: "n", shape: "n", axes: "axis" };
const notForManyAxes = { ...onlyForPlans, s: "shape", n: "shape", axis: "axes" };

export function alongOneAxis<More>(variant: VariantOf): AxisFunction<More> {
  return transformFunction(variant, notForOneAxis, (options) => {
    const { n, axis = -1 } = options;
    return { lengths: n === undefined ? n : [checkInteger(n, "n", 1, maxLength)], axes: [axis] };
  }) as AxisFunction<More>;
}

export function alongManyAxes<More>(
  variant: VariantOf,
  defaultAxes?: readonly number[],
): AxesFunction<More> {
  return transformFunction(variant, notForManyAxes, (options) => {
    return { lengths: options.shape, axes: options.axes ?? defaultAxes };
  }) as AxesFunction<More>;
}

/** Each function remembers its last few calls, since comparing options is quicker than a key. */
const rememberedCalls = 4;

function transformFunction(
  variant: VariantOf,
  misplaced: Misplaced,
  choicesOf: (options: Options) => Choices,
): (x: AnyArray, options?: Options) => NdArray | DeviceArray {
  const recent: { options: Options; runner: Runner }[] = [];
  return (given, options = {}) => {
    checkOptions(options, misplaced);
    const x = isDescribed(given) ? given : described(given);
    const device = deviceFor(options.device, x, options.out);
    for (const { runner, options: old } of recent) {
      const { dtype, shape } = runner.recipe.input;
      const isAlike = runner.device === device && x.dtype === dtype && sameShape(x.shape, shape);
      if (isAlike && sameOptions(old, options)) return runner.run(x, options.out);
    }
    const { dtype, shape } = x instanceof DeviceArray ? x : checkArray(x, "x");
    const { norm, orthogonalize } = options;
    const choices = { ...choicesOf(options), norm, orthogonalize };
    const chosen = typeof variant === "function" ? variant(options) : variant;
    const recipe = recipeOf(chosen, { dtype, shape }, choices);
    const runner = runnerFor(device, threadLimit(device, options.threads), recipe, options.memory);
    const lists = { shape: options.shape?.slice(), axes: options.axes?.slice() };
    recent.unshift({ runner, options: { ...options, ...lists, out: undefined } });
    recent.splice(rememberedCalls);
    return runner.run(x, options.out);
  };
}

function isDescribed(x: AnyArray): x is NdArray | DeviceArray {
  return Array.isArray((x as ArrayKind | undefined)?.shape);
}

function described(numbers: ArrayInput): NdArray {
  const { data, dtype, shape } = checkArray(numbers, "x");
  return { data, dtype, shape };
}

function sameOptions(a: Options, b: Options): boolean {
  const isSameAxis = a.n === b.n && a.axis === b.axis;
  const isSameScale = a.norm === b.norm && a.orthogonalize === b.orthogonalize;
  const isSameWork =
    isSameAxis &&
    isSameScale &&
    a.type === b.type &&
    a.threads === b.threads &&
    a.memory === b.memory;
  return isSameWork && sameList(a.shape, b.shape) && sameList(a.axes, b.axes);
}

function sameList(known: readonly number[] | undefined, given: unknown): boolean {
  return known === undefined
    ? given === undefined
    : Array.isArray(given) && sameShape(known, given);
}
