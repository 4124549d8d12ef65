/** The frame of the one-shot transforms: their options and their types. */
import { checkInteger } from "../../array/checks.ts";
import type { ComplexDType, ComplexOf, DType, RealOf } from "../../array/dtype.ts";
import type { DTypeOf } from "../../array/ndarray.ts";
import {
  deviceOptions,
  Operation,
  type AnyArray,
  type OptionNames,
  type Result,
} from "../../call/index.ts";
import type { DeviceOptions } from "../../device/index.ts";
import { maxLength, recipeOf, type Choices, type Norm, type Variant } from "../plan/recipe.ts";
import type { MemoryOptions } from "../stream/footprint.ts";
import { transforming, transformProblem } from "./transform-solver.ts";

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

/** The dtype of each family of transforms' result, for an input of dtype `D`. */
interface ResultDTypes<D extends DType> {
  complex: ComplexOf<D>;
  realToComplex: ComplexOf<D>;
  complexToReal: RealOf<D>;
  trigonometric: D;
}

type Family = keyof ResultDTypes<DType>;

/** Refuses an input that is known to be complex where a real one is needed. */
type Suiting<F extends Family, X> = [F, DTypeOf<X>] extends ["realToComplex", ComplexDType]
  ? { dtype: "float32" | "float64" }
  : unknown;

/** A transform along one axis. */
export type AxisFunction<More = unknown, F extends Family = Family> = <
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(
  x: X & Suiting<F, X>,
  options?: AxisOptions<Out> & More,
) => Result<X, Out, ResultDTypes<DTypeOf<X>>[F]>;

/** A transform along several axes. */
export type AxesFunction<More = unknown, F extends Family = Family> = <
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(
  x: X & Suiting<F, X>,
  options?: AxesOptions<Out> & More,
) => Result<X, Out, ResultDTypes<DTypeOf<X>>[F]>;

type Options = AxisOptions & AxesOptions & TrigonometricOptions;

/** A Fourier transform, or the cosine or sine transform that the options choose. */
type VariantOf = (Variant & { kind: Family }) | ((options: TrigonometricOptions) => Variant);
type FamilyOf<V> = V extends { kind: infer F extends Family } ? F : "trigonometric";
type MoreOf<V> = V extends Variant ? unknown : TrigonometricOptions;

const transformOptions = { ...deviceOptions, memory: true, norm: true, out: true } as const;
const axisOptions: OptionNames<AxisOptions> = { n: true, axis: true, ...transformOptions };
const axesOptions: OptionNames<AxesOptions> = { shape: true, axes: true, ...transformOptions };
const trigonometricOptions: OptionNames<TrigonometricOptions> = { type: true, orthogonalize: true };
const hints = {
  inverse: "a function such as ifft, or planFft",
  real: "a function such as rfft, or planFft",
  cluster: "planFft",
  signal: "planFft, and then runAsync",
};

export function alongOneAxis<V extends VariantOf>(
  variant: V,
): AxisFunction<MoreOf<V>, FamilyOf<V>> {
  return transformFunction(variant, axisOptions, ({ n, axis = -1 }) => ({
    lengths: n === undefined ? n : [checkInteger(n, "n", 1, maxLength)],
    axes: [axis],
  })) as never;
}

export function alongManyAxes<V extends VariantOf>(
  variant: V,
  defaultAxes?: readonly number[],
): AxesFunction<MoreOf<V>, FamilyOf<V>> {
  return transformFunction(variant, axesOptions, ({ shape, axes }) => ({
    lengths: shape,
    axes: axes ?? defaultAxes,
  })) as never;
}

function transformFunction(
  variant: VariantOf,
  names: object,
  choicesOf: (options: Options) => Choices,
): (x: AnyArray, options?: Options) => AnyArray {
  const isTrigonometric = typeof variant === "function";
  const operation = new Operation<Options>({
    ...transforming,
    options: (isTrigonometric
      ? { ...names, ...trigonometricOptions }
      : names) as OptionNames<Options>,
    hints,
    problemOf([x], options, site) {
      const { norm, orthogonalize, memory } = options;
      const choices = { ...choicesOf(options), norm, orthogonalize };
      return transformProblem(
        recipeOf(isTrigonometric ? variant(options) : variant, x, choices),
        site,
        memory,
      );
    },
  });
  return (x, options = {}) => operation.run([x], [options?.out], options)[0];
}
