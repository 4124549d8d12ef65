/** Checks a transform of any size exactly and quickly: a few impulses in, a few outputs summed. */
import { product, tabulate } from "../../src/array/arithmetic.ts";
import { partsOf } from "../../src/array/dtype.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import type { NdArray } from "../../src/index.ts";
import { randomSource } from "../../test/support/random.ts";
import { fillWithNoise } from "../noise.ts";

type Value = readonly [re: number, im: number];

/** What input j adds to output k along one axis. */
export type Basis = (k: number, j: number) => Value;

export const untransformed: Basis = (k, j) => [Number(k === j), 0];

export function fourierBasis(length: number, sign: number): Basis {
  return (k, j) => {
    const angle = (sign * 2 * Math.PI * Number((BigInt(k) * BigInt(j)) % BigInt(length))) / length;
    return [Math.cos(angle), Math.sin(angle)];
  };
}

const times = ([a, b]: Value, [c, d]: Value): Value => [a * c - b * d, a * d + b * c];

/** The relative error of `run`, which takes `input` to `output`. It leaves noise in the input. */
export function impulseError(
  input: NdArray,
  output: NdArray,
  bases: readonly Basis[],
  run: () => void,
): number {
  const random = randomSource(product(input.shape));
  const somewhere = (shape: readonly number[], margin: number): number[] =>
    shape.map((length) => margin + Math.floor(random() * (length - 2 * margin)));
  const floatAt = ({ shape, dtype }: NdArray, indices: number[]): number =>
    packedStride(shape).reduce((sum, stride, axis) => sum + stride * indices[axis], 0) *
    partsOf(dtype);

  // Away from the ends of each axis, where some transforms have special cases.
  const impulses = tabulate(32, () => somewhere(input.shape, 1));
  input.data.fill(0);
  for (const indices of impulses) input.data[floatAt(input, indices)] += 1;
  run();

  let [error, norm] = [0, 0];
  for (let sample = 0; sample < 128; sample++) {
    const onLine = impulses[sample % impulses.length];
    const k = somewhere(output.shape, 0).map((each, axis) =>
      bases[axis] === untransformed ? onLine[axis] : each,
    );
    const terms = impulses.map((j) =>
      bases.map((basis, axis) => basis(k[axis], j[axis])).reduce(times),
    );
    for (let part = 0; part < partsOf(output.dtype); part++) {
      const expected = terms.reduce((sum, term) => sum + term[part], 0);
      error += (output.data[floatAt(output, k) + part] - expected) ** 2;
      norm += expected ** 2;
    }
  }
  fillWithNoise(input.data);
  return Math.sqrt(error / norm);
}
