/** Sums of products in float64 that stay accurate where the terms cancel. */
import { f64, u64 } from "../../kernel/index.ts";
import { exactSum } from "../../kernel/math/double-word.ts";
import { Num, type Real } from "./numbers.ts";

/** The leading 26 bits, so that the product of two is exact. */
function headOf(x: Real): Real {
  return x.bitcast(u64).shr(27).shl(27).bitcast(f64);
}

function realSum(factors: readonly (readonly [Real, Real])[]): Real {
  let [sum, rest] = [0, 0].map((zero) => factors[0][0].constant(zero));
  for (const [a, b] of factors) {
    const [headOfA, headOfB] = [headOf(a), headOf(b)];
    const term = headOfA.mul(headOfB);
    const { high: next, low: lost } = exactSum(sum, term);
    rest = rest.add(a.sub(headOfA).mulAdd(b, b.sub(headOfB).mulAdd(headOfA, lost)));
    sum = next;
  }
  return sum.add(rest);
}

/** Σ a[i]·b[i], as if computed with 78 bits and then rounded. All are real, or all complex. */
export function sumOfProducts(a: readonly Num[], b: readonly Num[]): Num {
  const re = a.map((each, i) => [each.re, b[i].re] as const);
  if (a[0].im === undefined) return new Num(realSum(re));
  return new Num(
    realSum([...re, ...a.map((each, i) => [each.im!.neg(), b[i].im!] as const)]),
    realSum(a.flatMap((each, i) => [[each.re, b[i].im!] as const, [each.im!, b[i].re] as const])),
  );
}
