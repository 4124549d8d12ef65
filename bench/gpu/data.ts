import type { FloatArray } from "../../src/array/dtype.ts";
import { uniform } from "../../test/support/random.ts";

/** Repeats a random run of prime length, since drawing gigabytes would outlast the measurement. */
export function fillRandomly<A extends FloatArray>(data: A, seed: number): A {
  const run = uniform(Math.min(data.length, 1_000_003), seed);
  data.set(run);
  for (let filled = run.length; filled < data.length; filled *= 2)
    data.copyWithin(filled, 0, filled);
  return data;
}

export function roundoffOf(data: FloatArray): number {
  return data instanceof Float32Array ? 2 ** -24 : 2 ** -53;
}
