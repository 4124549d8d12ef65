import type { FloatArray } from "../../src/array/dtype.ts";

/** Uniform numbers in [0, 1) from a seed: a Weyl sequence through a 32-bit finalizer. */
export function randomSource(seed = 1) {
  let state = seed;
  const word = () => {
    let x = (state = (state + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x ^ (x >>> 16)) >>> 0;
  };
  return () => ((word() >>> 11) * 2 ** 32 + word()) / 2 ** 53;
}

/** `length` numbers, uniform on (−1, 1). */
export function uniform<Floats extends FloatArray = Float64Array>(
  length: number,
  seed = 1,
  Type: new (length: number) => Floats = Float64Array as never,
): Floats {
  const random = randomSource(seed);
  const data = new Type(length);
  for (let i = 0; i < length; i++) data[i] = 2 * random() - 1;
  return data;
}
