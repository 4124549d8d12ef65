/** What a tridiagonal solve gives `call/`: its methods, and the step from their findings to an error. */
import { checkAxis, checkFlag } from "../array/checks.ts";
import type { ClusterOptions } from "../array/communicator.ts";
import { sameLayout } from "../array/layout.ts";
import { commonDType, deviceOptions } from "../call/index.ts";
import type { AnyArray, OptionNames, Plan, Planner, Problem, Run, Solver } from "../call/index.ts";
import type { DeviceOptions, Job, Launch, Program } from "../device/index.ts";
import { examined, tested } from "./examine.ts";
import { explain, inaccuracies, isOnlyDoubtful, isSuspect, type Experience } from "./failure.ts";
import { finishedSolve, usualTrial } from "./finished.ts";
import { finding, findingCount } from "./math/findings.ts";
import { inputNames, placesOf, systemsOfCall, type Frame } from "./operands.ts";
import { planOverRanks } from "./ranks.ts";
import { methodsFor, type Task } from "./schedule.ts";
import { oneHolder } from "./singular.ts";
import { gatherSuspects, positionsOf, reportLengthOf } from "./suspects.ts";

export interface TridiagonalOptions extends DeviceOptions, ClusterOptions {
  /** The axis along which each system's rows run; the last unless given. */
  axis?: number;
  /** Whether lower[0] multiplies x[n−1], and upper[n−1] multiplies x[0]. */
  periodic?: boolean;
}

export const tridiagonalOptions: OptionNames<TridiagonalOptions> = {
  axis: true,
  periodic: true,
  cluster: true,
  ...deviceOptions,
};

/** What a factorization adds. A task's notes are one more input, and if it writes them, an output in place. */
export interface FactorChoices<T = Task> {
  firstMethod?: number;
  task?: T;
  writesNotes?: boolean;
}

interface TridiagonalProblem extends Problem, FactorChoices {
  readonly frame: Frame;
}

type Options = TridiagonalOptions & { out?: AnyArray };

export const tridiagonalSolver: Solver<Options, TridiagonalProblem, Experience | void> = {
  options: { ...tridiagonalOptions, out: true },
  hints: {
    transposed: "factorTridiagonal, and then solve(rhs, { transposed: true })",
    signal: "factorTridiagonal, and then solveAsync",
    size: "none: rhs gives the number of rows",
  },
  inputs: [...inputNames, "notes"],
  takesNumbers: [0, 1, 2],

  problemOf(inputs, options: Options & FactorChoices) {
    const { axis, periodic, cluster, firstMethod, task, writesNotes = false } = options;
    const [dtype, [{ shape }, ...notes]] = [commonDType(inputs), inputs.slice(3)];
    const isRing = checkFlag(periodic ?? false, "periodic");
    const joins = { before: isRing, after: isRing };
    const frame = { shape, axis: checkAxis(axis ?? -1, shape.length), joins };
    return {
      frame,
      reportLength: cluster === undefined ? reportLengthOf(frame) : findingCount,
      inputDTypes: inputNames.map(() => dtype),
      outputs: [{ dtype, shape }, ...(writesNotes ? notes : [])],
      followedInput: 3,
      cluster,
      firstMethod,
      task,
    };
  },

  worksInPlace: (_, input, from, to) => input >= 3 && sameLayout(from, to),

  plan: (problem, planner) =>
    problem.cluster === undefined
      ? planWhole(problem, planner)
      : planOverRanks(problem.frame, planner, problem.cluster),
};

function planWhole(
  { frame, task, firstMethod }: TridiagonalProblem,
  planner: Planner,
): Plan<Experience | void> {
  const { device, threads, inputs } = planner;
  const [systems, places] = [systemsOfCall(planner, frame, positionsOf(frame)), placesOf(planner)];
  if (frame.shape.includes(0)) return {};
  const methods =
    task === undefined
      ? methodsFor(device.target, systems, places, threads)
      : [() => task(device.target, systems, places, threads, inputs[4].slot)];
  return planMethods(planner, methods, firstMethod, (run, experience) =>
    judge(run, planner, frame, experience),
  );
}

/**
 * Methods from the quickest to the one that never declines. Each is compiled when first needed.
 * `judge` throws if a suspect solve has failed.
 */
export function planMethods(
  planner: Planner,
  methods: readonly (() => Launch[])[],
  firstMethod: number | undefined,
  judge: (run: Run, experience: Experience | void) => Job,
): Plan<Experience | void> {
  const first = Math.min(firstMethod ?? 0, methods.length - 1);
  const programs: Program[] = [];
  const programOf = (method: number): Program =>
    (programs[method] ??= planner.compile(methods[method]()));
  return {
    program: programOf(first),
    isDone: (findings, experience) =>
      findings[finding.declined] === 0 && !isSuspect(findings, experience),
    *finish(run, experience) {
      const findings = run.report;
      let method = first;
      while (findings[finding.declined] !== 0) {
        findings.fill(0);
        yield* run.perform(programOf(++method));
      }
      if (isSuspect(findings, experience)) yield* judge(run, experience);
      if (experience === undefined) return;
      experience.firstMethod = Math.max(experience.firstMethod, method);
      experience.isCleared = true;
    },
  };
}

/** The marked parts can clear a solve, but only the whole of it is ever refused. */
function* judge(run: Run, planner: Planner, frame: Frame, experience: Experience | void): Job {
  if (experience === undefined && isOnlyDoubtful(run.report)) {
    const suspects = yield* gatherSuspects(run, planner, frame);
    if (suspects !== undefined && inaccuracies(tested(suspects), run.report).length === 0) return;
  }
  const holding = { frame, holders: oneHolder, periodic: frame.joins.before, trial: usualTrial };
  const solve = yield* finishedSolve(run, planner, holding);
  const failure = explain(examined(solve), run.report, experience);
  if (failure !== undefined) throw failure.error;
}
