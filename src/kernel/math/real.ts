/** Staged floats of either precision: their bits, their rounding and their simplest functions. */
import type { Lanes } from "../lanes.ts";
import { f32, u32, u64, type Bool, type Float, type U32, type U64 } from "../types.ts";
import { economize, type Series } from "./constants.ts";

export type Real = Lanes<Float>;
export type Bits = Lanes<U32 | U64>;

export interface Precision {
  /** Significant bits, with the leading one. */
  readonly digits: number;
  /** The unit roundoff, 2^−digits. */
  readonly roundoff: number;
  /** The exponent of the largest power of two whose inverse is normal. */
  readonly maxExponent: number;
  /** What is added to an exponent to store it. */
  readonly bias: number;
  /** A sum with this rounds any far smaller number to an integer, which its low bits then hold. */
  readonly rounder: number;
}

export function precisionOf(type: Float): Precision {
  const [digits, bias] = type === f32 ? [24, 127] : [53, 1023];
  const rounder = 3 * 2 ** (digits - 2);
  return { digits, roundoff: 2 ** -digits, maxExponent: bias - 1, bias, rounder };
}

export function bitsOf(x: Real): Bits {
  return x.bitcast(x.type === f32 ? u32 : u64);
}

/** Broadcasts a scalar that meets a vector, so that conditions on the two can be combined. */
export function alike(a: Real, b: Real): [Real, Real] {
  const lanes = Math.max(a.lanes, b.lanes);
  return [a.broadcast(lanes), b.broadcast(lanes)];
}

/** A word with only the sign of `x`. */
export function signBit(x: Real): Bits {
  return bitsOf(x).and(1n << BigInt(8 * x.type.bytes - 1));
}

/** −x where `sign` has its top bit set. Its other bits are zero. */
export function flipSign(x: Real, sign: Bits): Real {
  return bitsOf(x).xor(sign).bitcast(x.type);
}

export function copySign(magnitude: Real, sign: Real): Real {
  return flipSign(magnitude.abs(), signBit(sign));
}

/** True of −0 too. */
export function hasMinusSign(x: Real): Lanes<Bool> {
  return copySign(x.constant(1), x).lt(0);
}

export function isFinite(x: Real): Lanes<Bool> {
  return x.abs().lt(Infinity);
}

export function isInfinite(x: Real): Lanes<Bool> {
  return x.abs().eq(Infinity);
}

/** The nearest value within ±`bound`. A NaN stays. */
export function clamp(x: Real, bound: number): Real {
  return x.constant(-bound).max(x.constant(bound).min(x));
}

/** The nearest integer; a tie goes to the even one. */
export function round(x: Real): Real {
  const allWhole = 2 ** (precisionOf(x.type).digits - 1);
  const rounded = x.abs().add(allWhole).sub(allWhole);
  return x
    .abs()
    .lt(allWhole)
    .select(flipSign(rounded, signBit(x)), x);
}

export function floor(x: Real): Real {
  const nearest = round(x);
  return nearest.gt(x).select(nearest.sub(1), nearest);
}

/** NaN if either is. */
export function minimum(a: Real, b: Real): Real {
  return a.ne(a).select(a, a.min(b));
}

/** NaN if either is. */
export function maximum(a: Real, b: Real): Real {
  return a.ne(a).select(a, a.max(b));
}

/** The power of two that brings `size` into [1, 2), or as near as the exponent's range allows. */
export function scaleFor(size: Real): Real {
  const { digits, maxExponent, bias } = precisionOf(size.type);
  const fractionBits = BigInt(digits - 1);
  const twiceBias = BigInt(2 * bias);
  const normal = size.max(2 ** -maxExponent).min(2 ** maxExponent);
  const exponent = bitsOf(normal).and((twiceBias + 1n) << fractionBits);
  const mirror = exponent.constant(twiceBias << fractionBits);
  return mirror.sub(exponent).bitcast(size.type);
}

/** √(a² + b²), which overflows or underflows only if the result does. Infinity prevails over NaN. */
export function hypot(first: Real, second: Real): Real {
  const [a, b] = alike(first, second);
  const scale = scaleFor(a.abs().max(b.abs()));
  const [x, y] = [a.mul(scale), b.mul(scale)];
  const length = x.mulAdd(x, y.mul(y)).sqrt().mul(scaleFor(scale));
  return isInfinite(a).or(isInfinite(b)).select(Infinity, length);
}

/** A polynomial that is within `roundoffs` unit roundoffs of a series. */
export function approximate(series: Series, x: Real, roundoffs: number): Real {
  const coefficients = economize(series, roundoffs * precisionOf(x.type).roundoff);
  // Horner's rule on the even and the odd terms apart, so that two chains run side by side.
  const [even, odd] = [0, 1].map((parity) =>
    coefficients
      .filter((_, k) => k % 2 === parity)
      .map((coefficient) => x.constant(coefficient))
      .reduceRight((sum, coefficient) => sum.mulAdd(x.mul(x), coefficient)),
  );
  return odd.mulAdd(x, even);
}
