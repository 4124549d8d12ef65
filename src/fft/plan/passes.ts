import { getDevice, Program, slot, type Launch } from "../../device/index.ts";
import { hasThreadGroups, type Target } from "../../kernel/index.ts";
import { lineTransforms } from "./axes.ts";
import { CpuSchedule } from "../cpu/schedule.ts";
import { MatrixView } from "./cyclic.ts";
import { GpuSchedule } from "../gpu/linked.ts";
import type { LineOperation, Schedule } from "./lines.ts";
import { lower } from "./lowering.ts";
import { alongAxes, type Extent, type FftProblem, type Pass } from "./problem.ts";
import { withSymmetry } from "./real-input.ts";

/**
 * The planner: the launches that solve a problem on a target, in order. It times nothing, so one
 * problem always gets one plan. The problem is trusted; public functions check theirs first.
 */
export function fftPasses(target: Target, threads: number, problem: FftProblem): Pass[] {
  if (problem.shape.includes(0)) return [];
  const schedule = scheduleFor(target, threads, problem);
  // An input with an empty axis has no lines to transform until that axis has been padded.
  const operations = withSymmetry(problem, schedule) ?? lineTransforms(problem);
  return loweredPasses(
    schedule,
    operations.filter(({ batch }) => !batch.includes(0)),
  );
}

export function fftLaunches(target: Target, threads: number, problem: FftProblem): Launch[] {
  return fftPasses(target, threads, problem).map(({ launch }) => launch);
}

/** Operations that follow each other, in as few passes as the schedule can make of them. */
export function loweredPasses(schedule: Schedule, operations: readonly LineOperation[]): Pass[] {
  return schedule.passes(operations.flatMap((each) => lower(each, schedule, transformTable)));
}

/** Tables are made in float64 on the CPU, whatever the plan's own precision and device. */
export function transformTable(values: Float64Array, rowLength?: number): void {
  const device = getDevice();
  const length = values.length / 2;
  const array = { start: slot("update"), dtype: "complex128", stride: [1] } as const;
  const transforms = alongAxes("complex", [0]);
  const problem = { shape: [length], transforms, input: array, output: array };
  const schedule = scheduleFor(device.target, 1, problem);
  const [whole] = lineTransforms(problem);
  const parts =
    rowLength === undefined
      ? [whole]
      : new MatrixView(whole, whole, rowLength).transformInto(whole.output);
  const launches = loweredPasses(schedule, parts).map(({ launch }) => launch);
  new Program(device, [array.start], launches).run([values]);
}

export function scheduleFor(target: Target, threads: number, problem: Extent): Schedule {
  return hasThreadGroups(target)
    ? new GpuSchedule(target, transformTable)
    : new CpuSchedule(target, threads, problem, transformTable);
}
