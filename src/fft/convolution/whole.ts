/** Convolution by transforms of the whole arrays, whose loads and stores pad, multiply and crop. */
import { ceilDiv, product } from "../../array/arithmetic.ts";
import { temporaryArray, type Launch, type Reference } from "../../device/index.ts";
import { threadsWorth } from "../cpu/threads.ts";
import { isSmooth, leastSmoothLength } from "../math/lengths.ts";
import { lineTransforms } from "../plan/axes.ts";
import { MatrixView } from "../plan/cyclic.ts";
import type { LineOperation, Strided } from "../plan/lines.ts";
import { fftLaunches, loweredPasses, scheduleFor } from "../plan/passes.ts";
import { multiplying, outputLength } from "../plan/problem.ts";
import type { AxisTransform, FftProblem } from "../plan/problem.ts";
import { broadcast, conjugated, type Convolution, type Method } from "./method.ts";
import { forwardOf, into, transformCycles, type Forward } from "./spectra.ts";

/** A line that fits the cache is one core's work, where its blocks could be shared. */
const idlingFactor = 1.5;

export function whole(convolution: Convolution): Method {
  const { target, threads } = convolution;
  const problems = problemsOf(convolution);
  const { signal, filter, inverse } = problems;
  const cycles = {
    keep: transformCycles(convolution, filter.shape),
    apply: 2 * transformCycles(convolution, signal.shape),
  };
  const matrices = asMatrices(convolution, problems);
  if (matrices !== undefined) return { cycles, ...matrices };
  const isLoneLine = product(signal.shape) === Math.max(...signal.shape);
  const idlesCores = isLoneLine && target.processors > 1 && threadsWorth(0, cycles.apply) > 1;
  return {
    cycles: { ...cycles, apply: cycles.apply * (idlesCores ? idlingFactor : 1) },
    kept: filter.output,
    keep: (kept) => fftLaunches(target, threads, into(filter, kept)),
    apply(kept) {
      const onLoad = multiplying(broadcast(into(filter, kept).output, convolution));
      return thereAndBack(convolution, signal, { ...inverse, onLoad });
    },
  };
}

/** As one list of operations, so that the schedule may keep the spectrum, or some of it, in cache. */
function thereAndBack(
  { target, threads }: Convolution,
  forward: FftProblem,
  inverse: FftProblem,
): Launch[] {
  const schedule = scheduleFor(target, threads, { ...inverse, input: forward.input });
  const [there, back] = [forward, inverse].map(lineTransforms);
  const [last, first] = [there.at(-1)!, back[0]];
  const { formula, factor } = first.input;
  const trip = { ...first, input: { ...last.input, formula, factor }, isRoundTrip: true };
  const isTaken = last.input.formula === undefined && schedule.takesRoundTrip?.(last) === true;
  // Its output may be strided where the spectrum was not, and a round trip cannot be lowered.
  const operations =
    isTaken && schedule.accepts(trip)
      ? [...there.slice(0, -1), trip, ...back.slice(1)]
      : [...there, ...back];
  return loweredPasses(schedule, operations).map(({ launch }) => launch);
}

interface Problems {
  readonly signal: Forward;
  readonly filter: Forward;
  /** It lacks the product. The scale is in the filter's spectrum. */
  readonly inverse: FftProblem;
}

/**
 * A correlation multiplies by the conjugate of the filter's spectrum, which puts lag 0 at the start of
 * the cyclic result. So the signal is shifted, to bring the first lag that is wanted there.
 */
function problemsOf(convolution: Convolution): Problems {
  const { axes, origin, output, isCorrelation, isCircular } = convolution;
  const [a, b] = [broadcast(convolution.signal, convolution), convolution.filter];
  // What wraps around may land on the parts that are cropped.
  const shape = output.shape.map((length, axis) => {
    const [m, n, first] = [a.shape[axis], b.shape[axis], origin[axis]];
    if (isCircular || !axes.includes(axis)) return length;
    return paddedLength(Math.max(first + length, m + n - 1 - first, n), axes.length > 1);
  });
  const shift = shape.map((_, axis) => b.shape[axis] - 1 - origin[axis]);
  const signal = forwardOf(convolution, isCorrelation ? { ...a, origin: shift } : a, shape);
  const filter = isCorrelation
    ? forwardOf(convolution, conjugated(b), shape, 1)
    : forwardOf(convolution, b, shape);
  const inverse = {
    shape,
    input: signal.output,
    overwritesInput: true,
    transforms: signal.transforms.toReversed().map(inverseOf),
    output: { ...output, origin: isCorrelation ? undefined : origin },
  };
  const scale = 1 / product(axes.map((axis) => shape[axis]));
  return { signal, filter: { ...filter, scale }, inverse };
}

function inverseOf({ axis, kind }: AxisTransform): AxisTransform {
  return { axis, kind: kind === "complex" ? kind : "complexToReal", sign: 1 };
}

/** A quick length. One that is folded is a multiple of a whole vector of complex values, even if real. */
function paddedLength(least: number, hasNeighbours: boolean): number {
  const unit = least > (hasNeighbours ? 512 : 256) ? 32 : 2;
  return unit * leastSmoothLength(ceilDiv(least, unit), [2, 3, 5]);
}

/** Single lines that are too long for the cache go as in `cyclic.ts`, where the schedule would have it so. */
function asMatrices(
  convolution: Convolution,
  problems: Problems,
): Omit<Method, "cycles"> | undefined {
  const { target, threads, axes } = convolution;
  const schedule = scheduleFor(target, threads, problems.inverse);
  const [[signal], [filter], [inverse]] = Object.values(problems).map(lineTransforms);
  const { kind, length } = signal;
  const suits = axes.length === 1 && length % 2 === 0 && isSmooth(length);
  const rowLength = suits ? schedule.rowLength?.(signal) : undefined;
  if (rowLength === undefined) return undefined;

  const rows = outputLength(kind, length / rowLength);
  const kept = temporaryArray(problems.filter.output.dtype, [...filter.batch, rows * rowLength]);
  const repeating = (strides: readonly number[]): number[] =>
    filter.batch.map((lines, axis) => (lines === 1 ? 0 : strides[axis]));
  const strides = repeating(kept.stride.map((elements) => 2 * elements));
  const spectrumAt = (start: Reference): Strided => ({ start, step: 2, imaginary: 1, strides });
  // A schedule may keep any array in scratch memory but those of the problem that it is told of.
  const launchesOf = (operations: LineOperation[], problem = problems.inverse): Launch[] =>
    scheduleFor(target, threads, problem)
      .passes(operations)
      .map(({ launch }) => launch);
  const matrix = new MatrixView(signal, inverse, rowLength);
  const isFilterShared = product(filter.batch) < product(signal.batch);
  return {
    kept,
    keep: (start) =>
      launchesOf(
        new MatrixView(filter, inverse, rowLength).transformInto(spectrumAt(start)),
        into(problems.filter, start),
      ),
    apply: (start) => launchesOf(matrix.multiplyBy(spectrumAt(start))),
    once: isFilterShared ? undefined : () => launchesOf(matrix.convolveWith(filter)),
  };
}
