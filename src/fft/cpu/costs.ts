/** The planner's model of a core: rough cycles for one vector of complex values. */
import { ceilDiv } from "../../array/arithmetic.ts";
import type { Target } from "../../kernel/index.ts";
import { isSmooth, primeFactors, smoothLengthsFrom } from "../math/lengths.ts";

/** The arithmetic of one twiddled stage, for each radix that has a straight-line butterfly. */
// prettier-ignore
const arithmetic: Record<number, number> = {
  2: 1.0, 3: 1.7, 4: 1.8, 5: 2.4, 6: 2.4, 7: 3.0, 8: 2.5, 9: 3.1, 10: 3.0, 11: 4.2,
  12: 3.0, 13: 4.8, 14: 3.6, 15: 3.6, 16: 3.2, 20: 3.6, 25: 4.4, 32: 4.0,
};
const radices = Object.keys(arithmetic).map(Number);

/** From this cost on, Bluestein's method is quicker than a prime's direct sums. */
const loopedLimit = 62;

/** Loading and storing it, which every stage does. */
const traffic = 2;
/** For a butterfly that needs twice the registers that there are. */
const spillCost = 2.5;

/** Moving it into a tile and out again, and one map. */
export const sweepCost = 6;
export const mapCost = 4;
/** What a tile pays extra when, one vector wide, it fills the second-level cache. */
const sizeCost = 8;

/** Addresses this far apart share a set of the first-level cache, which holds only so many. */
const cacheWayBytes = 4096;
const cacheWays = 8;
const conflictPenalty = 4;

export function isRadix(radix: number): boolean {
  return radix === 1 || radix in arithmetic;
}

/** The stage of a prime that has no straight-line butterfly. */
function loopedCost(prime: number, { features }: Target): number {
  return 2 * traffic + (features.has("fma") ? prime / 2 : prime);
}

/** Whether a length is done in stages, one for each radix or larger prime. */
export function hasStages(length: number, target: Target): boolean {
  return primeFactors(length).every((prime) => loopedCost(prime, target) < loopedLimit);
}

export function stageCost(radix: number, { vectorRegisters }: Target): number {
  const spilled = Math.max(0, (2 * radix + 4) / vectorRegisters - 1);
  return traffic + arithmetic[radix] + spillCost * spilled;
}

interface Factoring {
  readonly radices: readonly number[];
  readonly cost: number;
}

/** Planning asks the same of the same lengths again and again. */
function remembered<T>(answer: (length: number, target: Target) => T): typeof answer {
  const known = new WeakMap<Target, Map<number, T>>();
  return (length, target) => {
    let answers = known.get(target);
    if (answers === undefined || answers.size > 2 ** 14)
      known.set(target, (answers = new Map<number, T>()));
    return answers.get(length) ?? answers.set(length, answer(length, target)).get(length)!;
  };
}

/** The cheapest stages for a length that has them. */
const factoringOf = remembered((length, target): Factoring => {
  if (length === 1) return { radices: [], cost: 0 };
  const looped = primeFactors(length).find((prime) => !isRadix(prime));
  if (looped !== undefined) {
    const rest = factoringOf(length / looped, target);
    return { radices: [looped, ...rest.radices], cost: rest.cost + loopedCost(looped, target) };
  }
  const endingWith = (radix: number): Factoring => {
    const rest = factoringOf(length / radix, target);
    return { radices: [...rest.radices, radix], cost: rest.cost + stageCost(radix, target) };
  };
  return cheapest(radices.filter((radix) => length % radix === 0).map(endingWith))!;
});

/** The first of those that cost least. */
export function cheapest<T extends { readonly cost: number }>(ways: readonly T[]): T | undefined {
  return ways.reduce((best, way) => (way.cost < best.cost ? way : best), ways[0]);
}

/** What a stage pays extra when its legs in memory fall into too few sets of the cache. */
export function conflictCost(radix: number, legBytes: number): number {
  if (legBytes === 0) return 0;
  let sets = 1;
  while ((legBytes * sets) % cacheWayBytes !== 0) sets *= 2;
  return radix / sets > cacheWays ? conflictPenalty : 0;
}

/**
 * The radices of a length, in the order of its stages. `stepBytes` gives the strides of the
 * memory that the first and the last stage touch, or zero.
 */
export function radicesOf(length: number, target: Target, stepBytes: readonly number[]): number[] {
  const endCost = (radix: number, end: number): number =>
    stageCost(radix, target) + conflictCost(radix, (length / radix) * stepBytes[end]);
  if (length === 1) return [1];
  if (!isSmooth(length)) return [...factoringOf(length, target).radices];
  let best = { radices: [length], cost: isRadix(length) ? endCost(length, 0) : Infinity };
  // The largest radix comes first, where it needs no twiddles.
  const divisors = radices.filter((radix) => length % radix === 0).reverse();
  for (const first of divisors) {
    for (const last of divisors.filter((radix) => (length / first) % radix === 0)) {
      const middle = factoringOf(length / first / last, target);
      const cost = endCost(first, 0) + middle.cost + endCost(last, 1);
      if (cost < best.cost - 1e-9) best = { radices: [first, ...middle.radices, last], cost };
    }
  }
  return best.radices;
}

export function stagesCost(length: number, target: Target): number {
  return factoringOf(length, target).cost;
}

/** The length of `least` or more, a multiple of `unit`, whose transform costs least. */
export function paddedLength(least: number, target: Target, unit: number): number {
  const ways = smoothLengthsFrom(ceilDiv(least, unit)).map((part) => {
    const length = part * unit;
    return { length, cost: length * (stagesCost(length, target) + 4 * traffic) };
  });
  return cheapest(ways)!.length;
}

/** The length that a tile's stages work on. */
export const stagedLength = remembered((length, target) =>
  hasStages(length, target) ? length : paddedLength(2 * length - 2, target, 1),
);

/** Bluestein's method, given the cost of one of its two transforms. */
export function chirpedCost(length: number, padded: number, paddedCost: number): number {
  return (padded / length) * (2 * paddedCost + 2 * mapCost);
}

/** A complex transform of any length inside a tile. */
export const tileCost = remembered((length, target) => {
  const staged = stagedLength(length, target);
  const cachesFilled = (2 * staged * target.vectorBytes) / target.cacheBytes.l2;
  const cost = stagesCost(staged, target) + sizeCost * Math.sqrt(cachesFilled);
  return staged === length ? cost : chirpedCost(length, staged, cost);
});
