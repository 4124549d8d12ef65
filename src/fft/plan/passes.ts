import { getDevice, Program, slot, type Launch } from "../../device/index.ts";
import { hasThreadGroups, type Target } from "../../kernel/index.ts";
import { lineTransforms } from "./axes.ts";
import { CpuSchedule } from "../cpu/schedule.ts";
import { MatrixView } from "./cyclic.ts";
import { GpuSchedule } from "../gpu/schedule.ts";
import type { Schedule } from "./lines.ts";
import { lower } from "./lowering.ts";
import { alongAxes, type FftProblem, type Pass } from "./problem.ts";

/**
 * The planner: the launches that solve a problem on a target, in order. It times nothing, so one
 * problem always gets one plan. The problem is trusted; public functions check theirs first.
 */
export function fftPasses(target: Target, threads: number, problem: FftProblem): Pass[] {
  if (problem.shape.includes(0)) return [];
  const schedule = scheduleFor(target, threads, problem);
  // An input with an empty axis has no lines to transform until that axis has been padded.
  const transforms = lineTransforms(problem).filter(({ batch }) => !batch.includes(0));
  return schedule.passes(transforms.flatMap((each) => lower(each, schedule, transformTable)));
}

export function fftLaunches(target: Target, threads: number, problem: FftProblem): Launch[] {
  return fftPasses(target, threads, problem).map(({ launch }) => launch);
}

/** The forward transforms of a signal and a filter, and the inverse of their product. */
export function convolutionPasses(
  target: Target,
  threads: number,
  problems: readonly [signal: FftProblem, filter: FftProblem, inverse: FftProblem],
): Pass[] {
  const schedule = scheduleFor(target, threads, problems[2]);
  const [[signal, ...more], [filter], [inverse]] = problems.map(lineTransforms);
  const rowLength = more.length === 0 ? schedule.rowLength?.(signal) : undefined;
  if (rowLength === undefined) return problems.flatMap((each) => fftPasses(target, threads, each));
  const { input, batch } = filter;
  const strides = input.strides.map((stride, axis) => (batch[axis] === 1 ? 0 : stride));
  const repeated = { ...filter, batch: signal.batch, input: { ...input, strides } };
  return schedule.passes(new MatrixView(signal, inverse, rowLength).convolveWith(repeated));
}

/** Tables are made in float64 on the CPU, whatever the plan's own precision and device. */
export function transformTable(values: Float64Array): void {
  const device = getDevice();
  const length = values.length / 2;
  const array = { start: slot("update"), dtype: "complex128", stride: [1] } as const;
  const transforms = alongAxes("complex", [0]);
  const problem = { shape: [length], transforms, input: array, output: array, scale: 1 / length };
  new Program(device, [array.start], fftLaunches(device.target, 1, problem)).run([values]);
}

function scheduleFor(target: Target, threads: number, problem: FftProblem): Schedule {
  return hasThreadGroups(target)
    ? new GpuSchedule(target)
    : new CpuSchedule(target, threads, problem, transformTable);
}
