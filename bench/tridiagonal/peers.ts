/** LAPACK from OpenBLAS, and serial Thomas compiled like our own kernels. */
import koffi from "koffi";
import { tabulate } from "../../src/array/arithmetic.ts";
import { shareOf } from "../../src/array/communicator.ts";
import { bytesOf, type FloatArray, type RealDType } from "../../src/array/dtype.ts";
import { getDevice, launch, Program, slot } from "../../src/device/index.ts";
import { buffer, defineKernel, family, floatOf, index } from "../../src/kernel/index.ts";
import type { Missing } from "../case.ts";

const openBlas = "libopenblas.so.0";
let library: ReturnType<typeof koffi.load> | undefined;

export function missingLapack(): Missing | undefined {
  try {
    library ??= koffi.load(openBlas);
    return undefined;
  } catch {
    return { name: "LAPACK", missing: `install OpenBLAS (${openBlas})` };
  }
}

type Pointer = FloatArray | Int32Array | Uint8Array;
export const integer = (value: number) => Int32Array.of(value);

/** A Fortran routine, such as "gtsv", whose arguments are all addresses. */
export function lapack(dtype: RealDType, name: string, parameters: number) {
  const symbol = `${dtype === "float32" ? "s" : "d"}${name}_`;
  const routine = library!.func(symbol, "void", Array(parameters).fill("void*"));
  return routine as typeof routine & ((...args: Pointer[]) => void);
}

/**
 * The work of a routine on equal runs of `count` systems, one run for each thread. The first is this
 * thread's, and the others go to Node's pool. `argsOf` is asked beforehand.
 */
export function onThreads(
  routine: ReturnType<typeof lapack>,
  { count, threads }: { count: number; threads: number },
  argsOf: (firstSystem: number, endSystem: number) => Pointer[],
): () => void | Promise<void> {
  const parts = Math.min(threads, count);
  const [own, ...others] = tabulate(parts, (part) => {
    const { start, end } = shareOf(count, parts, part);
    return argsOf(start, end);
  });
  if (parts === 1) return () => routine(...own);
  return async () => {
    const running = others.map((args) => new Promise((done) => routine.async(...args, done)));
    routine(...own);
    await Promise.all(running);
  };
}

/**
 * `gtsv` on equal runs of whole systems, one run for each thread. Systems that follow each other
 * with zero corners are one long system, which does a loop's work without its foreign calls.
 */
export function gtsvOnThreads(
  dtype: RealDType,
  arrays: FloatArray[],
  rows: number,
  threads: number,
) {
  const count = arrays[0].length / rows;
  return onThreads(lapack(dtype, "gtsv", 8), { count, threads }, (first, end) => {
    const [lower, ...others] = arrays.map((array) => array.subarray(first * rows, end * rows));
    const n = integer(lower.length);
    return [n, integer(1), lower.subarray(1), ...others, n, integer(0)];
  });
}

const thomasKernel = family("Thomas peer", (dtype: RealDType) => {
  const floats = buffer(floatOf(dtype));
  const parameters = { a: floats, b: floats, c: floats, f: floats, x: floats, n: index };
  return defineKernel({ name: "thomas", parameters }, (k, { a, b, c, f, x, n }) => {
    const ratios = k.scratch(x.type);
    const [ratio, value] = [k.variable(x.type, 0), k.variable(x.type, 0)];
    k.loop(0, n, (i) => {
      const pivot = b.load(i).subMul(a.load(i), ratio.get());
      ratio.set(c.load(i).div(pivot));
      value.set(f.load(i).subMul(a.load(i), value.get()).div(pivot));
      ratios.store(i, ratio.get());
      x.store(i, value.get());
    });
    k.loopDown(0, n.sub(1), (i) => {
      value.set(x.load(i).subMul(ratios.load(i), value.get()));
      x.store(i, value.get());
    });
  });
});

/** `arrays` are lower, diagonal, upper, rhs and the solution. */
export function serialThomas(dtype: RealDType, arrays: FloatArray[]): () => void {
  const n = arrays[0].length;
  const slots = arrays.map(() => slot("update"));
  const [a, b, c, f, x] = slots;
  const grid = { groups: 1, scratchBytes: n * bytesOf(dtype) };
  const launches = [launch(thomasKernel(dtype), grid, { a, b, c, f, x, n })];
  const program = new Program(getDevice("native"), slots, launches);
  return () => program.run(arrays);
}
