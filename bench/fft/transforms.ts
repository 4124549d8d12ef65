/** Fourier, cosine and sine transforms beside FFTW and MKL, all on the same arrays. */
import { complexOf, realOf, type DType } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { dctn, dstn, planFft, type NdArray } from "../../src/index.ts";
import type { Comparison, Contender, Missing } from "../case.ts";
import { missingFftw, packedDimensions, planFftw } from "../peers/fftw.ts";
import type { FftwPlan, FftwProblem } from "../peers/fftw.ts";
import { missingMkl, mklSpinMilliseconds, planMkl } from "../peers/mkl.ts";
import { fillWithNoise } from "../noise.ts";
import { alignedArray } from "./arrays.ts";
import { fourierBasis, impulseError, untransformed, type Basis } from "./check.ts";

export interface Work {
  readonly kind: "fft" | "rfft" | "irfft" | "dct2" | "dct3" | "dct4" | "dst1" | "dst2";
  /** For "irfft", the output's. */
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** All unless given. */
  readonly axes?: readonly number[];
  readonly isInPlace?: boolean;
}

const fourierKinds = { fft: "forward", rfft: "realToComplex", irfft: "complexToReal" } as const;

export function toleranceOf(dtype: DType): number {
  return realOf(dtype) === "float32" ? 2e-6 : 1e-14;
}

function basisOf(kind: Work["kind"], n: number, isLast: boolean): Basis {
  if (kind === "fft" || kind === "rfft") return fourierBasis(n, -1);
  const [period, turns] = {
    irfft: [n, (k: number, j: number) => [k, j]],
    dct2: [4 * n, (k: number, j: number) => [k, 2 * j + 1]],
    dct3: [4 * n, (k: number, j: number) => [2 * k + 1, j]],
    dct4: [8 * n, (k: number, j: number) => [2 * k + 1, 2 * j + 1]],
    dst1: [2 * n + 2, (k: number, j: number) => [k + 1, j + 1]],
    dst2: [4 * n, (k: number, j: number) => [k + 1, 2 * j + 1]],
  }[kind] as [number, (k: number, j: number) => [number, number]];
  return (k, j) => {
    const [cos, sin] = fourierBasis(period, 1)(...turns(k, j));
    if (kind === "irfft") return isLast ? [2 * cos, 2 * sin] : [cos, sin];
    return [2 * (kind.startsWith("dct") ? cos : sin), 0];
  };
}

function arraysOf({ kind, dtype, shape, isInPlace }: Work): [input: NdArray, output: NdArray] {
  const whole = alignedArray(dtype, shape);
  if (kind !== "rfft" && kind !== "irfft")
    return [whole, isInPlace ? whole : alignedArray(dtype, shape)];
  const half = alignedArray(complexOf(dtype), shape.with(-1, Math.floor(shape.at(-1)! / 2) + 1));
  return kind === "rfft" ? [whole, half] : [half, whole];
}

function ourRun(work: Work, x: NdArray, out: NdArray, device: Device, threads: number): () => void {
  const { kind, dtype, shape, axes } = work;
  if (kind in fourierKinds) {
    const [real, inverse] = [kind !== "fft", kind === "irfft"];
    // The peers scale nothing.
    const norm = inverse ? "forward" : "backward";
    const plan = planFft({ shape, dtype, axes, real, inverse, norm, device, threads });
    return () => void plan.run(x, out);
  }
  const options = { type: Number(kind[3]) as 1 | 2 | 3 | 4, axes, out, device, threads };
  return () => void (kind.startsWith("dct") ? dctn : dstn)(x, options);
}

export function compareTransform(work: Work, device: Device, threads: number): Comparison {
  const { kind, shape, axes = [...shape.keys()] } = work;
  const [input, output] = arraysOf(work);
  const bases = shape.map((length, axis) =>
    axes.includes(axis) ? basisOf(kind, length, axis === shape.length - 1) : untransformed,
  );
  // Otherwise values would overflow, and FFTW's inverse real transform would run on its own waste.
  const destroysInput = input === output || (kind === "irfft" && input.data.length > 2 ** 20);
  const contender = (name: string, run: () => void): Contender => ({
    name,
    run,
    error: () => impulseError(input, output, bases, run),
    reset: destroysInput ? () => fillWithNoise(input.data) : undefined,
    spinMilliseconds: name === "MKL" && threads > 1 ? mklSpinMilliseconds + 10 : undefined,
  });

  const isFourier = kind === "fft" || kind === "rfft" || kind === "irfft";
  const problem: FftwProblem = {
    kind: isFourier ? fourierKinds[kind] : axes.map(() => kind),
    ...packedDimensions(shape, axes, input.shape, output.shape),
    input: input.data,
    output: output.data,
    threads,
  };
  const plans: FftwPlan[] = [];
  const peer = (name: string, plan: typeof planFftw): Contender =>
    contender(name, plans[plans.push(plan(problem)) - 1].run);
  const peers: (Contender | Missing)[] = [missingFftw() ?? peer("FFTW", planFftw)];
  if (isFourier) peers.push(missingMkl() ?? peer("MKL", planMkl));
  const ours = contender("manycore", ourRun(work, input, output, device, threads));
  fillWithNoise(input.data);
  const bytes = input.data.byteLength + output.data.byteLength;
  return {
    ours,
    peers,
    tolerance: toleranceOf(work.dtype),
    bytes: bytes > 2 ** 26 ? bytes : undefined,
    dispose: () => plans.forEach((plan) => plan.dispose()),
  };
}
