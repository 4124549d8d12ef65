/** What a banded or block-tridiagonal solve gives `call/`. */
import { tabulate } from "../array/arithmetic.ts";
import { checkAxis, checkFlag } from "../array/checks.ts";
import type { Communicator } from "../array/communicator.ts";
import { sameLayout } from "../array/layout.ts";
import { commonDType, Operation } from "../call/index.ts";
import type { AnyArray, InputKind, Plan, Planner, Problem, Solver } from "../call/index.ts";
import { diagonalCount, maxDiagonals, type Band } from "../tridiagonal/any-band/band.ts";
import {
  bandSystems,
  labelOf,
  wholeFrame,
  type BandFrame,
} from "../tridiagonal/any-band/systems.ts";
import { explain, isOnlyDoubtful, isSuspect } from "../tridiagonal/failure.ts";
import type { Experience, Failure } from "../tridiagonal/failure.ts";
import { findingCount } from "../tridiagonal/math/findings.ts";
import { planAmongHolders, shareFindings } from "../tridiagonal/ranks.ts";
import {
  planMethods,
  tridiagonalOptions,
  type FactorChoices,
  type TridiagonalOptions,
} from "../tridiagonal/solver.ts";
import { positionsOf, reportLengthOf } from "../tridiagonal/suspects.ts";
import { examined, readSolved } from "./examine.ts";
import { checkBlocks } from "./operands.ts";
import { frameAmong, rankPlanOf } from "./ranks.ts";
import type { RecordsTask } from "./records.ts";
import { BandSchedule } from "./schedule.ts";
import { gatherSuspects, type SolvedBands } from "./suspects.ts";

export interface BandedOptions extends TridiagonalOptions {
  /** Whether the diagonals wrap round, so that x[−1] is x[n−1] and x[n] is x[0]. */
  periodic?: boolean;
  /**
   * With `false`, a matrix that is singular to working precision is solved and not refused. The
   * solution then has a small residual, but may have no right digit.
   */
  checkSingular?: boolean;
}

export type BlockTridiagonalOptions = Omit<BandedOptions, "axis">;

export type SolveOptions = BandedOptions & FactorChoices<RecordsTask> & { out?: AnyArray };
export type BandOperation = Operation<SolveOptions, Experience | void>;

interface BandProblem extends Problem, FactorChoices<RecordsTask> {
  readonly frame: BandFrame;
}

export const bandedOptions = { ...tridiagonalOptions, checkSingular: true } as const;

type BandSolver = Solver<SolveOptions, BandProblem, Experience | void>;

function solverFor(sides: Omit<Band, "block">, hasBlocks: boolean): Omit<BandSolver, "options"> {
  const band = { ...sides, block: 1 };
  const count = diagonalCount(band);
  const problemOf = (inputs: readonly InputKind[], options: SolveOptions): BandProblem => {
    const [dtype, rhs] = [commonDType(inputs), inputs[count]];
    const written = options.writesNotes === true ? inputs.slice(count + 1) : [];
    const block = hasBlocks ? checkBlocks(inputs) : 1;
    const shape = hasBlocks ? rhs.shape.slice(0, -1) : rhs.shape;
    const isRing = checkFlag(options.periodic ?? false, "periodic");
    const joins = { before: isRing, after: isRing };
    const frame = { shape, axis: checkAxis(options.axis ?? -1, shape.length), joins };
    return {
      frame: wholeFrame(frame, { ...sides, block }, hasBlocks),
      reportLength: options.cluster === undefined ? reportLengthOf(frame) : findingCount,
      inputDTypes: tabulate(count + 1, () => dtype),
      outputs: [{ dtype, shape: rhs.shape }, ...written],
      followedInput: count,
      cluster: options.cluster,
      firstMethod: options.firstMethod,
      task: options.task,
    };
  };
  return {
    inputs: [...tabulate(count, (which) => labelOf({ band, hasBlocks }, which)), "rhs", "notes"],
    takesNumbers: hasBlocks ? [] : tabulate(count, Number),
    problemOf,
    worksInPlace: (_, input, from, to) => input >= count && sameLayout(from, to),
    plan: (problem, planner) =>
      problem.cluster === undefined
        ? planWhole(problem, planner)
        : planOverRanks(problem.frame, planner, problem.cluster),
  };
}

function planWhole(
  { frame, firstMethod, task }: BandProblem,
  planner: Planner,
): Plan<Experience | void> {
  const { device, threads, inputs, outputs, report } = planner;
  const count = diagonalCount(frame.band);
  const operands = [...inputs.slice(0, count + 1), outputs[0]];
  const systems = bandSystems(frame, operands, report, positionsOf(frame));
  if (outputs[0].shape.includes(0)) return {};
  const methods =
    task === undefined
      ? new BandSchedule(device.target, systems, threads).methods()
      : [() => task(systems, threads, inputs[count + 1].slot)];
  return planMethods(planner, methods, firstMethod, function* (run, experience) {
    const whole = yield* readSolved(run, planner, frame);
    const failureOf = (solved: SolvedBands): Failure | undefined =>
      explain(examined(solved, { device, threads }), run.report, experience);
    // The marked systems can clear a solve, but only the whole of it is ever refused.
    const isMarked = experience === undefined && isOnlyDoubtful(run.report);
    const suspects = isMarked ? gatherSuspects(whole, run.report) : undefined;
    if (suspects !== undefined && failureOf(suspects) === undefined) return;
    const failure = failureOf(whole);
    if (failure !== undefined) throw failure.error;
  });
}

function planOverRanks(
  whole: BandFrame,
  planner: Planner,
  cluster: Communicator,
): Plan<Experience | void> {
  const { device, threads, inputs, outputs, report, slots } = planner;
  const agreed = { frame: whole, dtype: outputs[0].dtype, band: whole.band };
  return planAmongHolders(agreed, cluster, function* (run, ranks, experience) {
    const frame = frameAmong(whole, ranks);
    const systems = bandSystems(frame, [...inputs, ...outputs], report);
    yield* rankPlanOf(device, systems, slots, { ...ranks, threads }).job(run.bindings, run.report);
    shareFindings(ranks.holders, run.report);
    if (!isSuspect(run.report, experience)) return undefined;
    const solved = yield* readSolved(run, planner, frame);
    return explain(examined(solved, { device, threads, ranks }), run.report, experience);
  });
}

/** Each width has its own inputs, and so its own operation, which is made when first needed. */
export function operationsWith(
  own: Pick<Solver<SolveOptions>, "hints"> & { options: object },
): (lower: number, upper: number) => BandOperation {
  const made: BandOperation[] = [];
  return (lower, upper) =>
    (made[lower * (maxDiagonals + 1) + upper] ??= operationOf({ lower, upper }, false, own));
}

export function operationOf(
  sides: Omit<Band, "block">,
  hasBlocks: boolean,
  own: Parameters<typeof operationsWith>[0],
): BandOperation {
  return new Operation({ ...solverFor(sides, hasBlocks), ...own } as BandSolver);
}
