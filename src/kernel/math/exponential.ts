/** eˣ = 2ⁿ·eʳ, where x = n·ln 2 + r and |r| ≤ ½ ln 2; and the hyperbolic functions. */
import { factorial, ln2, pieces, type Series } from "./constants.ts";
import { exactOrderedSum, exactSum, type DoubleWord } from "./double-word.ts";
import { approximate, bitsOf, clamp, copySign, precisionOf, type Real } from "./real.ts";

/** (eʳ − 1 − r)/r². */
const expSeries: Series = { coefficient: (k) => 1 / factorial(k + 2), interval: [-0.35, 0.35] };

/** ln 2 in two pieces, the first so short that its product with any exponent of `x` is exact. */
export function ln2Pieces(x: Real): number[] {
  const { digits, bias } = precisionOf(x.type);
  return pieces(ln2, [digits - Math.log2(2 * bias + 2), digits]);
}

/** Far past the overflow of eˣ, but short of that of its square root. */
function largestArgument(x: Real): number {
  return 2 * (precisionOf(x.type).maxExponent - 1) * Math.LN2;
}

interface Reduced {
  /** Their sum is r, and the first is exact. */
  readonly terms: readonly [Real, Real];
  /** Powers of two whose product is 2ⁿ. Both are normal even where 2ⁿ is not. */
  readonly scales: readonly Real[];
}

function reduce(argument: Real): Reduced {
  const { digits, bias, rounder } = precisionOf(argument.type);
  const x = clamp(argument, largestArgument(argument));
  const rounded = x.mulAdd(Math.LOG2E, rounder + 2 * bias);
  const n = rounded.sub(rounder + 2 * bias);
  const [high, low] = ln2Pieces(x);
  // The low bits hold n + 2·bias, whose halves are the two stored exponents.
  const half = bitsOf(rounded).shr(1);
  const exponents = [half, bitsOf(rounded).sub(half)];
  return {
    terms: [n.mulAdd(-high, x), n.mul(-low)],
    scales: exponents.map((exponent) => exponent.shl(digits - 1).bitcast(x.type)),
  };
}

/** eʳ − 1. */
function nearZero([exact, correction]: Reduced["terms"]): Real {
  const r = exact.add(correction);
  return r.mul(r).mulAdd(approximate(expSeries, r, 2), r);
}

export function exp(x: Real): Real {
  const { terms, scales } = reduce(x);
  return nearZero(terms).add(1).mul(scales[0]).mul(scales[1]);
}

/** Little but the last sum is rounded, so a result that is a float comes out exactly. */
export function expOfDoubleWord({ high, low }: DoubleWord): Real {
  const { terms, scales } = reduce(high);
  const isInRange = high.abs().lt(largestArgument(high));
  const r = exactSum(terms[0], terms[1].add(isInRange.select(low, 0)));
  const linear = exactOrderedSum(high.constant(1), r.high);
  const small = r.low.mulAdd(linear.high, linear.low);
  const rest = r.high.mul(r.high).mulAdd(approximate(expSeries, r.high, 0.5), small);
  return linear.high.add(rest).mul(scales[0]).mul(scales[1]);
}

/** Values that are yet to be multiplied by `scale`, so that a small factor can come first. */
export type Scaled<Name extends string> = Record<Name | "scale", Real>;

export function scaledExp(x: Real): Scaled<"exp"> {
  const { terms, scales } = reduce(x);
  const isBeyond = x.gt(largestArgument(x));
  return {
    exp: nearZero(terms).add(1).mul(scales[0]),
    scale: isBeyond.select(Infinity, scales[1]),
  };
}

/** From sinh x = ½(eˣ − 1)(1 + e⁻ˣ) and cosh x = sinh x + e⁻ˣ, in which nothing cancels for x ≥ 0. */
export function scaledSinhCosh(x: Real): Scaled<"sinh" | "cosh"> {
  const { terms, scales } = reduce(x.abs());
  const { exp, scale } = scaledExp(x.abs());
  // Like the results, these 1 and eˣ − 1 are divided by the scale.
  const one = scales[1].reciprocal();
  const lessOne = nearZero(terms).mulAdd(scales[0], scales[0].sub(one));
  const inverse = one.div(exp);
  const sinh = lessOne.mul(inverse.mulAdd(0.5, 0.5));
  return { sinh: copySign(sinh, x), cosh: inverse.mulAdd(one, sinh), scale };
}

/** (e²ˣ − 1)/(e²ˣ + 1), which rounds to 1 from x = 20 on. */
export function tanh(x: Real): Real {
  const { terms, scales } = reduce(x.constant(20).min(x.abs()).mul(2));
  const power = scales[0].mul(scales[1]);
  const lessOne = nearZero(terms).mulAdd(power, power.sub(1));
  return copySign(lessOne.div(lessOne.add(2)), x);
}
