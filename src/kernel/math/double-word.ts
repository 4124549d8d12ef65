/** Twice the precision, from sums and products whose rounding errors are kept (Dekker, 1971). */
import { bitsOf, precisionOf, type Real } from "./real.ts";

/** The number high + low, where low is far smaller. */
export interface DoubleWord {
  readonly high: Real;
  readonly low: Real;
}

export function exactSum(a: Real, b: Real): DoubleWord {
  const high = a.add(b);
  const fromB = high.sub(a);
  const fromA = high.sub(fromB);
  return { high, low: a.sub(fromA).add(b.sub(fromB)) };
}

/** The same in half the time, where `larger` is so in magnitude, or is zero. */
export function exactOrderedSum(larger: Real, smaller: Real): DoubleWord {
  const high = larger.add(smaller);
  return { high, low: smaller.sub(high.sub(larger)) };
}

/** Exact unless it overflows or underflows. */
export function exactProduct(a: Real, b: Real): DoubleWord {
  const high = a.mul(b);
  if (a.recorder.has("fma")) return { high, low: a.mulAdd(b, high.neg()) };
  const products = halves(a).flatMap((x) => halves(b).map((y) => x.mul(y)));
  return { high, low: products.reduce((error, term) => error.add(term), high.neg()) };
}

/** For two numbers of one sign. */
export function sum(a: DoubleWord, b: DoubleWord): DoubleWord {
  const [highs, lows] = [exactSum(a.high, b.high), exactSum(a.low, b.low)];
  const middle = exactSum(highs.low, lows.high);
  const { high, low } = exactOrderedSum(highs.high, middle.high);
  return { high, low: low.add(middle.low.add(lows.low)) };
}

export function product(a: DoubleWord, b: DoubleWord | Real): DoubleWord {
  const factor = "high" in b ? b.high : b;
  const { high, low } = exactProduct(a.high, factor);
  return { high, low: a.low.mulAdd(factor, "low" in b ? a.high.mulAdd(b.low, low) : low) };
}

/** Two parts of half the digits each, whose products are exact. */
function halves(x: Real): Real[] {
  const unit = 2 ** Math.ceil(precisionOf(x.type).digits / 2);
  const high = bitsOf(x)
    .add(unit / 2)
    .and(-unit)
    .bitcast(x.type);
  return [high, x.sub(high)];
}
