/** What a tridiagonal solve gives `call/`: its methods, and the step from their findings to an error. */
import type { Plan, Planner } from "../call/index.ts";
import { mendLopsided } from "./any-band/column-scaling.ts";
import { readSolved, type Solved } from "./any-band/examine.ts";
import { planMethods, solverOf, tridiagonalOptions } from "./any-band/solver.ts";
import type { BandProblem, BandSolver } from "./any-band/solver.ts";
import { examined, usualTrial } from "./examine.ts";
import { explain, isOnlyDoubtful, TridiagonalError } from "./failure.ts";
import type { Examined, Experience } from "./failure.ts";
import { finding } from "./math/findings.ts";
import { diagonalNames, placesOf, systemsOfCall } from "./operands.ts";
import { tridiagonalOverRanks } from "./ranks.ts";
import { methodsFor, type Task } from "./schedule.ts";
import { gatherSuspects, positionsOf } from "./suspects.ts";

const kind = {
  sides: { lower: 1, upper: 1 },
  names: diagonalNames,
  overRanks: tridiagonalOverRanks,
};

export const tridiagonalSolver: BandSolver<Task> = {
  ...solverOf({ ...kind, planWhole }),
  options: { ...tridiagonalOptions, out: true },
  hints: {
    transposed: "factorTridiagonal, and then solve(rhs, { transposed: true })",
    signal: "factorTridiagonal, and then solveAsync",
    size: "none: rhs gives the number of rows",
  },
};

/** Fails at any lopsided row, so that the caller can solve again with the right side intact. */
export const firstTrySolver: BandSolver<Task> = {
  ...tridiagonalSolver,
  ...solverOf<Task>({
    ...kind,
    planWhole: (problem, planner) => planWhole(problem, planner, true),
  }),
};

function planWhole(
  { frame, task, firstMethod }: BandProblem<Task>,
  planner: Planner,
  isFirstTry = false,
): Plan<Experience | void> {
  const { device, threads, inputs } = planner;
  const [systems, places] = [systemsOfCall(planner, frame, positionsOf(frame)), placesOf(planner)];
  if (frame.shape.includes(0)) return {};
  const methods =
    task === undefined
      ? methodsFor(device.target, systems, places, threads)
      : [() => task(device.target, systems, places, threads, inputs[4].slot)];
  return planMethods(planner, methods, firstMethod, function* (run, experience) {
    if (isFirstTry && run.report[finding.lopsided] !== 0)
      throw new TridiagonalError([], "has a lopsided row");
    if (isOnlyDoubtful(run.report, experience)) {
      const suspects = yield* gatherSuspects(run, planner, frame);
      if (suspects !== undefined && explain(suspects, run.report) === undefined) return undefined;
    }
    const whole = yield* readSolved(run, planner, frame);
    const examine = (solved: Solved): Examined => examined(solved, planner, usualTrial);
    return explain(yield* mendLopsided(run, planner, whole, examine), run.report, experience);
  });
}
