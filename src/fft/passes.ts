import { hasThreadGroups, type Target } from "../kernel/index.ts";
import { lineTransforms } from "./axes.ts";
import { CpuSchedule } from "./cpu/schedule.ts";
import { GpuSchedule } from "./gpu/schedule.ts";
import { lower } from "./lowering.ts";
import type { FftProblem, Pass } from "./problem.ts";

/**
 * The planner: the launches that solve a problem on a target, in order. It times nothing, so one
 * problem always gets one plan. The problem is trusted; public functions check theirs first.
 */
export function fftPasses(target: Target, threads: number, problem: FftProblem): Pass[] {
  if (problem.shape.includes(0)) return [];
  const schedule = hasThreadGroups(target)
    ? new GpuSchedule(target)
    : new CpuSchedule(target, threads, problem);
  // An input with an empty axis has no lines to transform until that axis has been padded.
  const transforms = lineTransforms(problem).filter(({ batch }) => !batch.includes(0));
  return schedule.passes(transforms.flatMap((each) => lower(each, schedule)));
}
