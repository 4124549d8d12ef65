/** Whole-number helpers. None uses bit operators, which wrap at 2³¹. */

export function sum(terms: Iterable<number>): number {
  let result = 0;
  for (const term of terms) result += term;
  return result;
}

export function product(factors: readonly number[]): number {
  let result = 1;
  for (const factor of factors) result *= factor;
  return result;
}

export function ceilDiv(dividend: number, divisor: number): number {
  return Math.ceil(dividend / divisor);
}

export function roundUp(value: number, multiple: number): number {
  return ceilDiv(value, multiple) * multiple;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** The largest power of two that is at most `value`. */
export function floorPowerOfTwo(value: number): number {
  return 2 ** Math.floor(Math.log2(value));
}

/** The least power of two that is at least `value`. */
export function ceilPowerOfTwo(value: number): number {
  return 2 ** Math.ceil(Math.log2(value));
}

export function isPowerOfTwo(value: number): boolean {
  return value >= 1 && 2 ** Math.round(Math.log2(value)) === value;
}

/** `[item(0), …, item(count − 1)]`. */
export function tabulate<T>(count: number, item: (position: number) => T): T[] {
  return Array.from({ length: count }, (_, position) => item(position));
}
