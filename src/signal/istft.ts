/** The inverse of the short-time transform: each frame's inverse, and then their weighted overlap. */
import { product } from "../array/arithmetic.ts";
import { checkFlag, checkInteger } from "../array/checks.ts";
import { complexOf, isComplex, partsOf, realOf } from "../array/dtype.ts";
import type { ComplexOf, RealOf } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { bytesIn, checkShape, formatShape, packedStride, type DTypeOf } from "../array/ndarray.ts";
import { Operation } from "../call/index.ts";
import type { AnyArray, Planner, Problem, Result, Solver } from "../call/index.ts";
import { offsetBy, temporary, type Launch } from "../device/index.ts";
import { fftLaunches } from "../fft/plan/passes.ts";
import { inputLength } from "../fft/plan/problem.ts";
import { floatOf } from "../kernel/index.ts";
import { frameHints, frameOptions, framingOf, withPlainWindow } from "./frames.ts";
import type { FrameOptions, Framing } from "./frames.ts";
import { marginOf, overlapAddLaunch } from "./overlap-add.ts";

export interface IstftOptions<Out = AnyArray | undefined, Real = boolean> extends FrameOptions {
  /** Samples in the result, which is cut or padded with zeros to suit. */
  length?: number;
  /** True unless given. If false the frames have all `size` bins, and the result is complex. */
  real?: Real;
  /** Takes the result. */
  out?: Out;
}

type Signal<X, Out, Real> = Result<
  X,
  Out,
  Real extends true ? RealOf<DTypeOf<X>> : ComplexOf<DTypeOf<X>>
>;

/**
 * The signal whose `stft` is nearest to `spectra`, with the numbers of `torch.istft`. `size` is
 * 2·(bins − 1) unless given. It throws if the windows leave a sample of the result uncovered.
 */
export function istft<
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
  Real extends boolean = true,
>(spectra: X, given: IstftOptions<Out, Real> = {}): Signal<X, Out, Real> {
  const options = withPlainWindow(given, solver.options);
  return inverting.run([spectra], [options.out], options)[0] as Signal<X, Out, Real>;
}

const solver: Solver<IstftOptions, Problem & Framing> = {
  options: { ...frameOptions, length: true, real: true, out: true },
  hints: { ...frameHints, onesided: "real", power: "none: a power has lost its phases" },
  inputs: ["spectra"],
  problemOf([spectra], options) {
    const refuse = (expected: string): never => {
      const given = `${spectra.dtype} of shape ${formatShape(spectra.shape)}`;
      throw new ArgumentError(`spectra is ${given}; expected ${expected}`);
    };
    const [frames = 0, bins = 0] = spectra.shape.length < 2 ? [] : spectra.shape.slice(-2);
    if (frames * bins === 0) refuse("[..., frames, bins], with one or more of each");
    if (!isComplex(spectra.dtype)) refuse("complex values, as stft gives without power");
    const isReal = checkFlag(options.real ?? true, "real");
    const framing = framingOf(options, isReal ? Math.max(1, 2 * (bins - 1)) : bins);
    const { size, hop, lead } = framing;
    const needed = inputLength(isReal ? "complexToReal" : "complex", size);
    if (bins !== needed) refuse(`${needed} bins along its last axis, for size ${size}`);
    const covered = size + (frames - 1) * hop;
    const length = checkInteger(options.length ?? covered - 2 * lead, "length");
    checkOverlap(framing, frames, Math.min(lead + length, covered));
    const dtype = (isReal ? realOf : complexOf)(spectra.dtype);
    const shape = checkShape([...spectra.shape.slice(0, -2), length], "the result's shape");
    return { ...framing, outputs: [{ dtype, shape }], packsOutputs: true };
  },
  plan: (problem, planner) => ({ program: planner.compile(launchesOf(problem, planner)) }),
};

const inverting = new Operation(solver);

/** Below this share of the window's greatest square, a sum of squares counts as zero. */
const leastOverlap = 1e-11;

function peakOf(window: Float64Array): number {
  return window.reduce((most, value) => Math.max(most, Math.abs(value)), Number.MIN_VALUE);
}

/** Checks the squares of the windows over each sample, from `lead` and below `end`. */
function checkOverlap({ size, hop, window, lead }: Framing, frames: number, end: number): void {
  const peak = peakOf(window);
  const sums = window.map((value) => (value / peak) ** 2);
  for (let j = hop; j < size; j++) sums[j] += sums[j - hop];
  const overlapAt = (t: number): number => {
    const highest = t - hop * Math.max(0, Math.ceil((t - size + 1) / hop));
    return highest < 0 ? 0 : sums[highest] - (sums[t - frames * hop] ?? 0);
  };
  // From a frame after the start until the last frame, the overlap repeats with the hop.
  const repeatsFrom = size + hop;
  for (let t = lead; t < end; t = t === repeatsFrom ? Math.max(t + 1, frames * hop) : t + 1) {
    if (overlapAt(t) > leastOverlap) continue;
    const isAtEnd = lead === 0 && (t < hop || t >= frames * hop) && hop < size;
    const remedy = isAtEnd ? "center" : "a shorter hop";
    throw new ArgumentError(
      `windows of ${size} at a hop of ${hop} vanish at sample ${t - lead}, which is lost; ` +
        `expected ${remedy}, or a window that is not zero there`,
    );
  }
}

function launchesOf({ size, hop, window, lead }: Framing, planner: Planner): Launch[] {
  const { device, threads } = planner;
  const [[input], [output]] = [planner.inputs, planner.outputs];
  const { dtype } = output;
  if (product(output.shape) === 0) return [];
  const [type, parts] = [floatOf(dtype), partsOf(dtype)];
  const shape = input.shape.with(-1, size);
  const marginBytes = marginOf(device.target, type) * type.bytes;
  const start = offsetBy(temporary(bytesIn({ dtype, shape }) + 2 * marginBytes), marginBytes);
  // With a peak of 1, no square of the window leaves the range of float32.
  const peak = peakOf(window);
  const inverse = fftLaunches(device.target, threads, {
    shape,
    transforms: [
      { axis: shape.length - 1, kind: parts === 1 ? "complexToReal" : "complex", sign: 1 },
    ],
    input,
    output: { start, dtype, stride: packedStride(shape) },
    scale: 1 / (size * peak),
  });
  const join = overlapAddLaunch(device.target, threads, {
    type,
    frames: start,
    count: shape.at(-2)!,
    window: new Float64Array(parts * size).map((_, j) => window[Math.floor(j / parts)] / peak),
    // Past a gap between frames no sample is wanted, and a longer hop might overflow an index.
    hop: parts * Math.min(hop, size),
    signal: output.start,
    lines: product(output.shape.slice(0, -1)),
    length: parts * output.shape.at(-1)!,
    lead: parts * lead,
  });
  return [...inverse, join];
}
