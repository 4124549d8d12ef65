import type { FloatArray } from "../src/array/dtype.ts";

/** ‖actual − expected‖₂ / ‖expected‖₂. */
export function relativeError(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  if (actual.length !== expected.length) return Infinity;
  let [error, norm] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    error += (actual[i] - expected[i]) ** 2;
    norm += expected[i] ** 2;
  }
  return Math.sqrt(error / norm);
}

export function roundoffOf(data: FloatArray): number {
  return data instanceof Float32Array ? 2 ** -24 : 2 ** -53;
}
