/** The arithmetic of lengths. */

/** The primes that have straight-line butterflies. */
export const smallPrimes = [2, 3, 5, 7, 11, 13];

/** Smallest first, with repeats. */
export function primeFactors(length: number): number[] {
  const factors: number[] = [];
  let rest = length;
  for (let prime = 2; prime * prime <= rest; prime++) {
    for (; rest % prime === 0; rest /= prime) factors.push(prime);
  }
  return rest > 1 ? [...factors, rest] : factors;
}

/** Smallest first, 1 and the length included. */
export function divisorsOf(length: number): number[] {
  const [low, high]: number[][] = [[], []];
  for (let divisor = 1; divisor * divisor <= length; divisor++) {
    if (length % divisor !== 0) continue;
    low.push(divisor);
    if (divisor * divisor < length) high.unshift(length / divisor);
  }
  return [...low, ...high];
}

export function isSmooth(length: number, primes = smallPrimes): boolean {
  let rest = length;
  for (const prime of primes) while (rest % prime === 0) rest /= prime;
  return rest === 1;
}

/** The products of 2, 3 and 5 from `least` up to the next power of two, smallest first. */
export function smoothLengthsFrom(least: number): number[] {
  const most = leastSmoothLength(least, [2]);
  const lengths: number[] = [];
  for (let fives = 1; fives <= most; fives *= 5) {
    for (let odd = fives; odd <= most; odd *= 3) {
      let length = odd;
      while (length < least) length *= 2;
      if (length <= most) lengths.push(length);
    }
  }
  return lengths.sort((a, b) => a - b);
}

/** The least product of `primes`, which start with 2, from `least` up. */
export function leastSmoothLength(least: number, primes: readonly number[]): number {
  const search = (factor: number, position: number): number => {
    let length = factor;
    if (position === 0) {
      while (length < least) length *= 2;
      return length;
    }
    let best = search(length, position - 1);
    while ((length *= primes[position]) < best) best = Math.min(best, search(length, position - 1));
    return best;
  };
  return search(1, primes.length - 1);
}
