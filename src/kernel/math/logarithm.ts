/**
 * ln x = n·ln 2 + ln(1 + f), where x = 2ⁿ(1 + f) and √½ ≤ 1 + f < √2. With s = f/(2 + f),
 * ln(1 + f) = 2 atanh s = 2s + ⅔s³ + ⅖s⁵ + …. Powers are built on it.
 */
import { pieces, twoThirds, type Series } from "./constants.ts";
import { rarely } from "./control.ts";
import { exactOrderedSum, exactProduct, product, type DoubleWord } from "./double-word.ts";
import { expOfDoubleWord, ln2Pieces } from "./exponential.ts";
import { alike, approximate, bitsOf, clamp, copySign, isFinite, precisionOf } from "./real.ts";
import { round, type Real } from "./real.ts";

/** The terms of 2 atanh s from the power `first` on, over that power, as a series in s². */
function atanhSeries(first: number): Series {
  return { coefficient: (k) => 2 / (first + 2 * k), interval: [0, 0.0295] };
}

/** For a positive, finite x. */
function reduce(x: Real): { n: Real; f: Real; s: Real } {
  const { digits, bias, maxExponent, rounder } = precisionOf(x.type);
  const isSubnormal = x.lt(2 ** -maxExponent);
  const normal = isSubnormal.select(x.mul(2 ** digits), x);
  const [one, least] = [1, Math.SQRT1_2].map((value) => bitsOf(x.constant(value)));
  // A significand of √2 or more carries into the exponent.
  const carried = bitsOf(normal).add(one.sub(least));
  const significand = carried.and(2 ** (digits - 1) - 1).add(least);
  const exponent = carried.shr(digits - 1).or(bitsOf(x.constant(rounder)));
  const offset = isSubnormal.select(x.constant(rounder + bias + digits), rounder + bias);
  const f = significand.bitcast(x.type).sub(1);
  return { n: exponent.bitcast(x.type).sub(offset), f, s: f.div(f.add(2)) };
}

/** The n of a positive, finite x, which for a power of two is its exponent. */
export function exponentOf(x: Real): Real {
  return reduce(x).n;
}

/** `logarithm` where x is positive and finite, and IEEE's value elsewhere. */
function withSpecialValues(x: Real, logarithm: Real): Real {
  const notPositive = x.eq(0).select(x.constant(-Infinity), NaN);
  return x.gt(0).select(x.lt(Infinity).select(logarithm, x), notPositive);
}

export function log(x: Real): Real {
  const { n, f, s } = reduce(x);
  const square = s.mul(s);
  // Since 2s = f − s·f, the leading term is the exact f.
  const ofSignificand = f.subMul(s, f.subMul(square, approximate(atanhSeries(3), square, 16)));
  const [high, low] = ln2Pieces(x);
  return withSpecialValues(x, n.mulAdd(high, n.mulAdd(low, ofSignificand)));
}

/** With some 11 more bits: a power that is in range magnifies the error up to 745 times. */
function doubleWordLog(x: Real): DoubleWord {
  const { digits } = precisionOf(x.type);
  const { n, f, s } = reduce(x);
  const square = exactProduct(s, s);
  const [leading, trailing] = pieces(twoThirds, [digits, digits]);
  const higher = square.high.mulAdd(approximate(atanhSeries(5), square.high, 0.25), trailing);
  const cubic = product(product(square, s), exactOrderedSum(x.constant(leading), higher));

  // Rounding s left the remainder f − s(2 + f), which adds remainder/(1 + s) to the logarithm.
  const sf = exactProduct(s, f);
  const remainder = f.sub(s.add(s)).sub(sf.high).sub(sf.low);
  const [high, low] = ln2Pieces(x);
  const small = n.mulAdd(low, remainder.div(s.add(1)).add(cubic.low));

  const linear = exactOrderedSum(n.mul(high), s.add(s));
  const sum = exactOrderedSum(linear.high, cubic.high);
  return { high: withSpecialValues(x, sum.high), low: sum.low.add(linear.low).add(small) };
}

/** xʸ = exp(y·ln |x|), with the signs and special values of C's `pow`. */
export function pow(base: Real, exponent: Real): Real {
  // From this bound on, y is even, and every power but those of ±1 is out of range.
  const bound = 2 ** (precisionOf(base.type).digits + 11);
  const [x, y] = alike(base, clamp(exponent, bound));
  const magnitude = expOfDoubleWord(product(doubleWordLog(x.abs()), y));
  const isSpecial = x.le(0).or(magnitude.ne(magnitude));
  const [power] = rarely(isSpecial, [magnitude], () => {
    const [isWhole, isEven] = [y, y.mul(0.5)].map((value) => round(value).eq(value));
    const signed = isWhole.and(isEven.not()).select(copySign(magnitude, x), magnitude);
    const isUndefined = x.lt(0).and(isFinite(x)).and(isWhole.not());
    return [y.eq(0).or(x.eq(1)).select(1, isUndefined.select(NaN, signed))];
  });
  return power;
}
