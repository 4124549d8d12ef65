/** The constants and polynomial coefficients of the elementary functions, computed from series. */
import { tabulate } from "../../array/arithmetic.ts";

/** A real number times 2^`fractionBits`: enough to reduce the largest float64 by π/2. */
type Fixed = bigint;
const fractionBits = 1344;
const one: Fixed = 1n << BigInt(fractionBits);

/** Σ signᵏ / ((2k + 1)·n²ᵏ⁺¹), which is atan(1/n) for the sign −1 and atanh(1/n) for +1. */
function inverseTangent(n: bigint, sign: bigint): Fixed {
  let sum = 0n;
  for (let power = one / n, odd = 1n; power !== 0n; power /= sign * n * n, odd += 2n) {
    sum += power / odd;
  }
  return sum;
}

/** By Machin's formula. */
export const halfPi: Fixed = 8n * inverseTangent(5n, -1n) - 2n * inverseTangent(239n, -1n);
export const ln2: Fixed = 2n * inverseTangent(3n, 1n);
export const twoThirds: Fixed = (2n * one) / 3n;

/** Floats that add up to `value`: each is what the earlier ones leave, rounded to its width in bits. */
export function pieces(value: Fixed, widths: readonly number[]): number[] {
  let rest = value;
  return widths.map((width) => {
    const dropped = (rest < 0n ? -rest : rest).toString(2).length - width;
    const kept = ((rest >> BigInt(dropped - 1)) + 1n) >> 1n;
    rest -= kept << BigInt(dropped);
    return Number(kept) * 2 ** (dropped - fractionBits);
  });
}

/** The first digits of 2/π after the point, in base 2^`width`. */
export function digitsOfTwoOverPi(width: number, count: number): number[] {
  const value = (one * one) / halfPi;
  return tabulate(count, (place) =>
    Number(BigInt.asUintN(width, value >> BigInt(fractionBits - width * (place + 1)))),
  );
}

export function factorial(n: number): number {
  return n <= 1 ? 1 : n * factorial(n - 1);
}

/** The power series Σ coefficient(k)·xᵏ, for x in an interval where 32 terms are plenty. */
export interface Series {
  readonly coefficient: (k: number) => number;
  readonly interval: readonly [low: number, high: number];
}

/**
 * The coefficients of a short polynomial within `tolerance` of a series, by Lanczos's economization:
 * subtracting a multiple of the interval's Chebyshev polynomial removes the highest term with the
 * least error, and that is repeated while the errors add up to less than the tolerance.
 */
export function economize({ coefficient, interval }: Series, tolerance: number): number[] {
  const terms = tabulate(32, coefficient);
  const chebyshev = chebyshevPolynomials(terms.length, interval);
  for (let error = 0, degree = terms.length - 1; degree > 1; degree--) {
    const multiple = terms[degree] / chebyshev[degree][degree];
    error += Math.abs(multiple);
    if (error > tolerance) break;
    terms.pop();
    for (let k = 0; k < degree; k++) terms[k] -= multiple * chebyshev[degree][k];
  }
  return terms;
}

/** The coefficients in x of T₀(t), T₁(t), …, where t goes from −1 to 1 as x crosses the interval. */
function chebyshevPolynomials(count: number, [low, high]: Series["interval"]): number[][] {
  const t = [(low + high) / (low - high), 2 / (high - low)];
  const rows = [[1], t];
  while (rows.length < count) {
    const [older, old] = rows.slice(-2);
    const timesT = (k: number): number => t[0] * (old[k] ?? 0) + t[1] * (old[k - 1] ?? 0);
    rows.push(tabulate(old.length + 1, (k) => 2 * timesT(k) - (older[k] ?? 0)));
  }
  return rows;
}
