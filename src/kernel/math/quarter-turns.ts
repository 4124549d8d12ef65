/** Argument reduction: x = n·π/2 + r, with |r| at most a little over π/4. */
import { floorPowerOfTwo } from "../../array/arithmetic.ts";
import { f32 } from "../types.ts";
import { digitsOfTwoOverPi, halfPi, pieces } from "./constants.ts";
import { iterate, rarely } from "./control.ts";
import { exactOrderedSum, exactProduct, exactSum } from "./double-word.ts";
import { bitsOf, precisionOf, round, type Bits, type Real } from "./real.ts";

/**
 * For x ≥ 0. The two lowest bits of `n` are those of n. The error of r is small beside r itself,
 * though a float64 comes within 2⁻⁶¹ of a multiple of π/2, and a float32 within 2⁻³⁰.
 */
export function quarterTurns(x: Real): { n: Bits; r: Real } {
  const { digits, rounder } = precisionOf(x.type);
  // Cody and Waite: subtract n·π/2 piece by piece. Products that are rounded need short pieces.
  const short = Math.ceil(digits / 2);
  const { widths, limit } = x.recorder.has("fma")
    ? { widths: [digits, digits, digits], limit: x.type === f32 ? 2 ** 16 : 2 ** 40 }
    : { widths: [short, short, short, digits], limit: x.type === f32 ? 2 ** 12 : 2 ** 22 };
  const rounded = x.mulAdd(2 / Math.PI, rounder);
  const count = rounded.sub(rounder);
  const rest = pieces(halfPi, widths).reduce((left, piece) => count.mulAdd(-piece, left), x);
  const [n, r] = rarely(x.gt(limit), [rounded, rest], () => reduceHuge(x));
  return { n: bitsOf(n), r };
}

/** How many digits of 2/π, each as wide as a significand, bear on r. */
const windowLength = 5;

/** Payne and Hanek: x·2/π modulo 4, from exact products with digits of 2/π. Gives rounder + n, r. */
function reduceHuge(x: Real): Real[] {
  const { digits, rounder } = precisionOf(x.type);
  const { factor, window } = skipLeadingDigits(x);
  const zero = x.constant(0);
  const initial = [x.constant(rounder), zero, zero, factor, ...window];
  const [n, high, low] = iterate(
    windowLength,
    initial,
    ([n, high, low, factor, digit, ...later]) => {
      const shifted = factor.mul(2 ** -digits);
      const product = exactProduct(shifted, digit);
      for (const term of [product.high, product.low]) {
        // Whole turns are dropped and whole quarters go to n, so high + low keeps only the fraction.
        const sum = exactSum(high, round(term.mul(0.25)).mulAdd(-4, term));
        const whole = sum.high.add(rounder).sub(rounder);
        ({ high, low } = exactOrderedSum(sum.high.sub(whole), sum.low.add(low)));
        n = n.add(whole);
      }
      return [n, high, low, shifted, ...later];
    },
  );
  const [leading, trailing] = pieces(halfPi, [digits, digits]);
  return [n, high.mulAdd(leading, high.mulAdd(trailing, low.mul(leading)))];
}

/**
 * The first digits of 2/π, times a huge x, are multiples of 4. This skips them, 16, 8, 4, 2 and 1
 * at a time, and moves the point of x to match. Selections do it, so no table lies in memory.
 */
function skipLeadingDigits(x: Real): { factor: Real; window: Real[] } {
  const { digits, bias } = precisionOf(x.type);
  const most = Math.floor((bias - digits - 1) / digits);
  let table = digitsOfTwoOverPi(digits, most + windowLength).map((digit) => x.constant(digit));
  let factor = x;
  for (let count = floorPowerOfTwo(most); count >= 1; count /= 2) {
    const skips = factor.ge(2 ** (digits * (count + 1) + 1));
    factor = skips.select(factor.mul(2 ** (-digits * count)), factor);
    table = table.map((digit, place, all) =>
      place + count < all.length ? skips.select(all[place + count], digit) : digit,
    );
  }
  return { factor, window: table.slice(0, windowLength) };
}
