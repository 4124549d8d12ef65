/** The fastest FFTs on npm. Each takes a caller's array and fills another, as our side does. */
// @ts-expect-error The package has no types.
import loadPffft from "@echogarden/pffft-wasm/simd";
import FftJs from "fft.js";
import type { FloatArray } from "../../src/array/dtype.ts";

export interface Transform {
  readonly name: string;
  /** The work of transforming `x` into `out`. */
  bind(x: FloatArray, out: FloatArray): () => void;
}

export function fftJs(length: number): Transform {
  const plan = new FftJs(length);
  return { name: "fft.js", bind: (x, out) => () => plan.transform(out, x) };
}

export async function pffft(length: number): Promise<Transform> {
  const [complex, forward] = [1, 0];
  const library = await loadPffft();
  const setup = library._pffft_new_setup(length, complex);
  const [data, work] = [0, 1].map(() => library._pffft_aligned_malloc(8 * length));
  const view = library.HEAPF32.subarray(data / 4, data / 4 + 2 * length);
  return {
    name: "pffft-wasm",
    bind: (x, out) => () => {
      view.set(x);
      library._pffft_transform_ordered(setup, data, data, work, forward);
      out.set(view);
    },
  };
}
