import type { FloatArray } from "../src/array/dtype.ts";
import { zeros, type DType, type NdArray } from "../src/index.ts";
import { uniform } from "../test/support/random.ts";

/** Repeats a random run of prime length, since drawing gigabytes would outlast the measurement. */
export function fillWithNoise<A extends FloatArray>(data: A, seed = 1): A {
  const run = uniform(Math.min(data.length, 65_521), seed);
  data.set(run);
  for (let filled = run.length; filled < data.length; filled *= 2)
    data.copyWithin(filled, 0, filled);
  return data;
}

export function noise<D extends DType>(dtype: D, shape: readonly number[], seed = 1): NdArray<D> {
  const array = zeros(dtype, shape);
  fillWithNoise(array.data, seed);
  return array;
}
