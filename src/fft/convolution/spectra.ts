/** What the two methods that multiply spectra share. */
import { product } from "../../array/arithmetic.ts";
import { complexOf, isComplex, partsOf } from "../../array/dtype.ts";
import { packedStride } from "../../array/ndarray.ts";
import { temporaryArray, type Reference } from "../../device/index.ts";
import { floatOf, lanesOf } from "../../kernel/index.ts";
import { isSmooth } from "../math/lengths.ts";
import { alongAxes, shapeOn } from "../plan/problem.ts";
import type { FftProblem, Placed, Sign } from "../plan/problem.ts";
import type { Convolution, Source } from "./method.ts";

export type Forward = FftProblem & { readonly output: Placed };

/** The transform of an operand into a temporary, with the lengths of `padded` along the sliding axes. */
export function forwardOf(
  convolution: Convolution,
  source: Source,
  padded: readonly number[],
  sign: Sign = -1,
): Forward {
  const { axes, output } = convolution;
  const shape = source.shape.map((length, axis) => (axes.includes(axis) ? padded[axis] : length));
  const transforms = alongAxes(isComplex(output.dtype) ? "complex" : "realToComplex", axes, sign);
  const spectrum = spectrumArray(convolution, shapeOn("output", { shape, transforms }), padded);
  return { shape, transforms, input: source, output: spectrum, onLoad: source.onLoad };
}

/** The same transform, into other memory. */
export function into(forward: Forward, start: Reference): Forward {
  return { ...forward, output: { ...forward.output, start } };
}

/** Where the last axis is too short to fill a vector, the longest is made the contiguous one. */
function spectrumArray(
  { target, output }: Convolution,
  shape: readonly number[],
  padded: readonly number[],
): Placed {
  const array = temporaryArray(complexOf(output.dtype), shape);
  if (padded.at(-1)! >= 2 * lanesOf(target, floatOf(array.dtype))) return array;
  const longest = padded.indexOf(Math.max(...padded));
  const outer = packedStride([...shape.toSpliced(longest, 1), shape[longest]]).slice(0, -1);
  return { ...array, stride: outer.toSpliced(longest, 0, 1) };
}

/** Rough cycles for each vector of reals: of a transform's loads and stores, and of each halving. */
const movingCycles = 9;
const halvingCycles = 1.5;
/** Cycles to start a transform. */
const startCycles = 1500;
/** The slowdown once its lines no longer fit the second-level cache. */
const spillFactor = 1.3;
/** The slowdown where a length has a large prime factor. */
const primeFactor = 3;

/** Rough cycles to transform an array of this shape along the sliding axes. */
export function transformCycles(convolution: Convolution, shape: readonly number[]): number {
  const { target, axes, output } = convolution;
  const type = floatOf(output.dtype);
  const parts = partsOf(output.dtype);
  const length = product(axes.map((axis) => shape[axis]));
  const spills = 4 * length * parts * type.bytes > target.cacheBytes.l2;
  const slowdown = (spills ? spillFactor : 1) * (isSmooth(length) ? 1 : primeFactor);
  const each = (movingCycles + halvingCycles * Math.log2(length)) * slowdown;
  return startCycles + (each * parts * product(shape)) / lanesOf(target, type);
}
