/** How many lines a workgroup takes, with how many threads, and how they lie in local memory. */
import {
  ceilDiv,
  floorPowerOfTwo,
  product,
  roundUp,
  sum,
  tabulate,
} from "../../array/arithmetic.ts";
import { tuningOf, type Float, type Target } from "../../kernel/index.ts";
import { primeFactors } from "../math/lengths.ts";
import type { Batch } from "./batch.ts";

/** The least that memory moves, and the run at which it reaches full speed. */
export const sectorBytes = 32;
const cacheLineBytes = 128;
/** Local memory is 32 banks of 4 bytes. */
const bankedBytes = 128;
/** Three such tiles fit a multiprocessor, so that one loads while the others compute. */
const comfortableTileBytes = 72 * 1024;
/** A thread holds 16 complex values at most, for which it needs up to 128 of 65,536 registers. */
export const maxRadix = 16;
const maxThreads = 512;
/** A prime stage's work for each element grows with its radix, and Bluestein's method's hardly does. */
export const maxPrime = 61;

/** Cells, each a complex value, count positions in local memory. */
export interface Tile {
  readonly radices: readonly number[];
  /** Lines in a workgroup. */
  readonly width: number;
  /** Threads on each line. */
  readonly team: number;
  /** Cells from one value of the first digit to the next. It is odd, to spread them over banks. */
  readonly digitPitch: number;
  /** Cells from line to line. */
  readonly pitch: number;
}

export function comfortableBytes(target: Target): number {
  return Math.min(comfortableTileBytes, target.localBytes);
}

/** No line of this length takes more cells: its padding, and one more for a real line's spectrum. */
export function mostCells(length: number): number {
  return length + 3 * maxRadix + 1;
}

/** The fewest of the allowed radices whose product is `length`, and of those the most even. */
export function radicesOf(length: number, allowed: readonly number[]): number[] {
  const known = new Map<number, number[]>([[1, []]]);
  const best = (rest: number): number[] => {
    if (!known.has(rest)) {
      const options = allowed.filter((r) => rest % r === 0).map((r) => [r, ...best(rest / r)]);
      known.set(rest, options.sort((a, b) => a.length - b.length || sum(a) - sum(b))[0]);
    }
    return known.get(rest)!;
  };
  return best(length).toSorted((a, b) => b - a);
}

/** A power of two: enough lines to occupy `groupSize` threads, and for strided ones to coalesce. */
export function groupWidth(
  target: Target,
  type: Float,
  { lines, isStrided }: Batch,
  { pitch, team, groupSize }: { pitch: number; team: number; groupSize: number },
): number {
  const cellBytes = 2 * type.bytes;
  const [least, coalescing] =
    isStrided.input || isStrided.output
      ? [sectorBytes / cellBytes, cacheLineBytes / cellBytes]
      : [1, 1];
  const wanted = Math.max(coalescing, groupSize / team);
  const fitting = Math.max(least, comfortableBytes(target) / (pitch * cellBytes));
  return powerOfTwoBelow(Math.min(wanted, fitting, groupSize, 2 * lines - 1));
}

/** Primes above `maxRadix` come last, and read local memory: a first stage of radix 1 is a copy. */
export function lineRadices(length: number, isStrided: boolean): number[] {
  const primes = primeFactors(length);
  const large = primes.filter((prime) => prime > maxRadix);
  const rest = length / product(large);
  // Of a short contiguous line too, neighbouring threads should read neighbouring elements.
  const largest = isStrided ? maxRadix : Math.max(4, length / 4, ...primes);
  const allowed = tabulate(maxRadix - 1, (i) => i + 2).filter((radix) => radix <= largest);
  return [...(rest === 1 ? [1] : radicesOf(rest, allowed)), ...large];
}

export function tileOf(
  target: Target,
  type: Float,
  batch: Batch,
  radices: readonly number[],
): Tile {
  const length = product(radices);
  const digitPitch = (length / radices[0]) | 1;
  // A thread's share of a large prime's butterfly is as much as a whole one of `maxRadix`.
  const butterflies = ceilDiv(length, Math.min(maxRadix, Math.max(...radices)));
  const cells = radices[0] * digitPitch + 1;

  // Long or strided lines may take twice the threads that are preferred, and then each takes rounds.
  const { fftGroupSize } = tuningOf(target);
  const threadLimit = Math.min(2 * fftGroupSize, maxThreads, target.maxGroupSize);
  const groupSize = Math.min(fftGroupSize, threadLimit);
  const needs = { pitch: cells + maxRadix * 2, team: butterflies, groupSize };
  const width = groupWidth(target, type, batch, needs);
  const rounds = ceilDiv(butterflies, threadLimit / width);
  const team = ceilDiv(butterflies, rounds);

  // Threads that access local memory together span several lines, which must start in other banks.
  const bankedCells = bankedBytes / (2 * type.bytes);
  const hasStridedSide = batch.isStrided.input || batch.isStrided.output;
  const run = hasStridedSide ? Math.max(1, bankedCells / width) : powerOfTwoBelow(team);
  const pitch = run >= bankedCells ? cells : roundUp(cells - run, 2 * run) + run;
  return { radices, width, team, digitPitch, pitch };
}

function powerOfTwoBelow(limit: number): number {
  return floorPowerOfTwo(Math.max(1, limit));
}
