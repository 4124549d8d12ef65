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

/** The products of `primes` from `least` up to the next power of two, smallest first. */
export function smoothLengthsFrom(least: number, primes: readonly number[]): number[] {
  let most = 1;
  while (most < least) most *= 2;
  let lengths = [1];
  for (const prime of primes) {
    lengths = lengths.flatMap((length) => {
      const multiples = [];
      for (let multiple = length; multiple <= most; multiple *= prime) multiples.push(multiple);
      return multiples;
    });
  }
  return lengths.filter((length) => length >= least).sort((a, b) => a - b);
}

/** The first of those, without listing the others. `primes` start with 2. */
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
