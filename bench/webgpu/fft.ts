/** A transform of an array that is on the device. The CPU's answer is the reference. */
import { isComplex, partsOf } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { fftn, rfftn, synchronizeAsync, toDevice } from "../../src/index.ts";
import type { Comparison, Contender } from "../case.ts";
import { relativeError, roundoffOf } from "../error.ts";
import type { Shape } from "../gpu/fft.ts";
import { noise } from "../noise.ts";
import { finished, openJax, type Pair } from "./jax.ts";

/** jax-js takes its twiddles from WGSL's sine and cosine, which may be off by 2⁻¹¹. */
const tolerance = 1e-2;

export async function compareTransforms(device: Device, problem: Shape): Promise<Comparison> {
  const { shape, axes, dtype } = problem;
  const data = noise(dtype, shape).data as Float32Array<ArrayBuffer>;
  const transform = isComplex(dtype) ? fftn : rfftn;
  const expected = transform({ data, dtype, shape }, { axes }).data as Float32Array;
  const x = toDevice({ data, dtype, shape }, device);
  const y = transform(x, { axes });
  const ours = {
    name: "manycore",
    run: () => (transform(x, { axes, out: y }), synchronizeAsync(device)),
    async error() {
      const error = relativeError((await y.readAsync()).data, expected);
      return error <= 20 * roundoffOf(data) ? error : Infinity;
    },
  };
  const peer = await jaxTransform(problem, data, expected);
  const dispose = (): void => [x, y, peer].forEach((each) => each.dispose());
  return { ours, peers: [peer], tolerance, dispose };
}

/** Compiled by `jit`, on its own layout: the real and imaginary parts apart. */
async function jaxTransform(
  { shape, axes, dtype }: Shape,
  data: Float32Array,
  expected: Float32Array,
): Promise<Contender & { dispose(): void }> {
  const { numpy: np, jit, tree } = await openJax();
  const parts = [0, 1].slice(0, partsOf(dtype)).map((part) => {
    const floats = data.filter((_, i) => i % partsOf(dtype) === part);
    return np.array(floats, { shape });
  });
  const transform = jit(([real, imag]) =>
    imag === undefined ? np.fft.rfftn(real, axes) : np.fft.fftn({ real, imag }, axes),
  );
  const run = (): Promise<Pair> => finished(transform(tree.ref(parts)));
  return {
    name: "jax-js",
    run: async () => tree.dispose(await run()),
    async error() {
      const { real, imag } = await run();
      return relativeError(await np.stack([real, imag], -1).data(), expected);
    },
    dispose: () => (tree.dispose(parts), transform.dispose()),
  };
}
