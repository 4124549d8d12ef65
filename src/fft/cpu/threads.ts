/** How many threads some work pays for, and whether it divides evenly among them. */
import { ceilDiv, roundUp } from "../../array/arithmetic.ts";

/** Lets threads' shares differ by this factor. */
const imbalance = 1.2;
/** A thread pays from about this much traffic on, or this many of the cycles of `costs.ts`. */
const bytesPerThread = 2 ** 17;
const cyclesPerThread = 2 ** 16;

export function threadsWorth(bytes: number, cycles: number): number {
  return Math.max(1, Math.floor(Math.max(bytes / bytesPerThread, cycles / cyclesPerThread)));
}

export function isEven(items: number, threads: number): boolean {
  return roundUp(items, threads) <= imbalance * items;
}

/** Halves the width of the tiles that cut up `repeats` rows of `vectors` until threads' shares are even. */
export function evenWidth(
  widest: number,
  { vectors, repeats, threads }: Record<"vectors" | "repeats" | "threads", number>,
): number {
  const longestShare = (width: number): number => {
    const tiles = ceilDiv(repeats * ceilDiv(vectors, width), threads);
    return Math.min(tiles * Math.min(width, vectors), repeats * vectors);
  };
  let width = widest;
  while (width > 1 && longestShare(width) > imbalance * longestShare(1)) width /= 2;
  return width;
}
