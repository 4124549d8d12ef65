/**
 * The short-time transform. Frames are a view of the signal, whose window and squared modulus ride on
 * the transform's loads and stores. Only the few frames that reach past an end are copied.
 */
import { ceilDiv, product } from "../array/arithmetic.ts";
import { checkFlag } from "../array/checks.ts";
import { complexOf, isComplex, realOf } from "../array/dtype.ts";
import type { ComplexOf, RealOf } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkShape, formatShape, type DTypeOf } from "../array/ndarray.ts";
import { Operation } from "../call/index.ts";
import type { AnyArray, Planner, Problem, Result, Solver } from "../call/index.ts";
import { copyLaunch, startingAt, table, temporaryArray, type Launch } from "../device/index.ts";
import { floatOf } from "../kernel/index.ts";
import { realProduct, squaredModulus } from "../fft/math/element-formula.ts";
import { floatsOf } from "../fft/math/roots.ts";
import { fftLaunches } from "../fft/plan/passes.ts";
import { outputLength, type Placed } from "../fft/plan/problem.ts";
import { frameHints, frameOptions, framingOf, withPlainWindow } from "./frames.ts";
import type { FrameOptions, Framing } from "./frames.ts";

export interface StftOptions<Out = AnyArray | undefined, Power = boolean> extends FrameOptions {
  /** Whether the result is the real |·|² of each bin. */
  power?: Power;
  /** Takes the result. */
  out?: Out;
}

type Spectra<X, Out, Power> = Result<
  X,
  Out,
  Power extends true ? RealOf<DTypeOf<X>> : ComplexOf<DTypeOf<X>>
>;

/**
 * The transform of each windowed frame along the last axis, with the numbers of `torch.stft`. The result
 * has shape [..., frames, bins]: size/2 + 1 bins for a real signal, and `size` for a complex one.
 */
export function stft<
  X extends AnyArray,
  Out extends AnyArray | undefined = undefined,
  Power extends boolean = false,
>(x: X, given: StftOptions<Out, Power>): Spectra<X, Out, Power> {
  const options = withPlainWindow(given, solver.options);
  return transforming.run([x], [options.out], options)[0] as Spectra<X, Out, Power>;
}

interface StftProblem extends Problem, Framing {
  readonly isPower: boolean;
}

const solver: Solver<StftOptions, StftProblem> = {
  options: { ...frameOptions, power: true, out: true },
  hints: frameHints,
  inputs: ["x"],
  problemOf([x], options) {
    const framing = framingOf(options);
    const { size, hop, lead } = framing;
    const [samples = 0, least] = [x.shape.at(-1), lead > 0 ? lead + 1 : size];
    if (samples < least) {
      const purpose = lead > 0 ? `to reflect for frames of ${size}` : "to fill a frame";
      const expected = `${least} samples or more along its last axis, ${purpose}`;
      throw new ArgumentError(`x has shape ${formatShape(x.shape)}; expected ${expected}`);
    }
    const frames = 1 + Math.floor((samples + 2 * lead - size) / hop);
    const bins = outputLength(isComplex(x.dtype) ? "complex" : "realToComplex", size);
    const shape = checkShape([...x.shape.slice(0, -1), frames, bins], "the result's shape");
    const isPower = checkFlag(options.power ?? false, "power");
    const dtype = (isPower ? realOf : complexOf)(x.dtype);
    return { ...framing, isPower, outputs: [{ dtype, shape }] };
  },
  plan: (problem, planner) => ({
    program: planner.compile(new Frames(problem, planner).launches()),
  }),
};

const transforming = new Operation(solver);

/** Writes the launches of one short-time transform. */
class Frames {
  readonly #signal: Placed;
  readonly #output: Placed;
  readonly #window: Placed["start"];

  constructor(
    private readonly problem: StftProblem,
    private readonly planner: Planner,
  ) {
    [[this.#signal], [this.#output]] = [planner.inputs, planner.outputs];
    this.#window = table(floatsOf(floatOf(this.#signal.dtype), problem.window));
  }

  launches(): Launch[] {
    const { size, hop, lead } = this.problem;
    if (product(this.#output.shape) === 0) return [];
    const [samples, frames] = [this.#signal.shape.at(-1)!, this.#output.shape.at(-2)!];
    const first = ceilDiv(lead, hop);
    const end = Math.floor((samples + lead - size) / hop) + 1;
    if (lead > 0 && (end - first) * hop < leastInnerSamples) return this.#reflected(0, frames);
    return [
      ...this.#reflected(0, first),
      ...this.#transform(startingAt(this.#signal, -1, first * hop - lead), first, end),
      ...this.#reflected(end, frames),
    ];
  }

  /** The frames from `first` and below `end`, by way of a copy of the samples that they cover. */
  #reflected(first: number, end: number): Launch[] {
    if (first >= end) return [];
    const { size, hop, lead } = this.problem;
    const { device, threads } = this.planner;
    const signal = this.#signal;
    const samples = signal.shape.at(-1)!;
    const [low, high] = [first * hop - lead, (end - 1) * hop - lead + size];
    const copy = temporaryArray(signal.dtype, signal.shape.with(-1, high - low));
    const backwards = (sample: number): Placed => ({
      ...startingAt(signal, -1, sample),
      stride: signal.stride.with(-1, -signal.stride.at(-1)!),
    });
    const [inside, beyond] = [Math.max(low, 0), Math.max(low, samples)];
    const runs = [
      { start: low, stop: Math.min(high, 0), source: backwards(-low) },
      { start: inside, stop: Math.min(high, samples), source: startingAt(signal, -1, inside) },
      { start: beyond, stop: high, source: backwards(2 * (samples - 1) - beyond) },
    ];
    const copies = runs
      .filter(({ start, stop }) => start < stop)
      .map(({ start, stop, source }) => {
        const shape = signal.shape.with(-1, stop - start);
        return copyLaunch(device.target, shape, source, startingAt(copy, -1, start - low), threads);
      });
    return [...copies, ...this.#transform(copy, first, end)];
  }

  /** The same frames, the first of which starts where `samples` does. */
  #transform(samples: Placed, first: number, end: number): Launch[] {
    const { size, hop, isPower } = this.problem;
    const { device, threads } = this.planner;
    const { start, dtype, stride } = samples;
    const shape = [...samples.shape.slice(0, -1), end - first, size];
    const step = stride.at(-1)!;
    const window = {
      start: this.#window,
      dtype: realOf(dtype),
      stride: shape.map(() => 0).with(-1, 1),
    };
    return fftLaunches(device.target, threads, {
      shape,
      transforms: [
        { axis: shape.length - 1, kind: isComplex(dtype) ? "complex" : "realToComplex" },
      ],
      input: { start, dtype, stride: [...stride.slice(0, -1), hop * step, step] },
      output: { ...startingAt(this.#output, -2, first), shape: undefined },
      onLoad: { formula: realProduct, factor: window },
      onStore: isPower ? { formula: squaredModulus } : undefined,
    });
  }
}

/** With less between its ends, a signal is copied whole, which saves three launches. */
const leastInnerSamples = 4096;
