/** What a banded or block-tridiagonal solve gives `call/`. */
import { Operation, type Plan, type Planner, type Problem, type Solver } from "../call/index.ts";
import { diagonalCount, maxDiagonals, type Band } from "../tridiagonal/any-band/band.ts";
import { mendLopsided } from "../tridiagonal/any-band/column-scaling.ts";
import { readSolved, type Solved } from "../tridiagonal/any-band/examine.ts";
import type { RankSolver } from "../tridiagonal/any-band/holders.ts";
import { planMethods, solverOf, tridiagonalOptions } from "../tridiagonal/any-band/solver.ts";
import type { BandProblem, SolveOptions } from "../tridiagonal/any-band/solver.ts";
import type { FactorChoices, TridiagonalOptions } from "../tridiagonal/any-band/solver.ts";
import { bandSystems } from "../tridiagonal/any-band/systems.ts";
import { explain, isOnlyDoubtful, type Examined, type Experience } from "../tridiagonal/failure.ts";
import { positionsOf } from "../tridiagonal/suspects.ts";
import { examined } from "./examine.ts";
import { checkBlocks } from "./operands.ts";
import { rankPlanOf } from "./ranks.ts";
import type { RecordsTask } from "./records.ts";
import { BandSchedule } from "./schedule.ts";
import { gatherSuspects } from "./suspects.ts";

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

type Options = BandedOptions & SolveOptions & FactorChoices<RecordsTask>;
export type BandOperation = Operation<Options, Experience | void>;

export const bandedOptions = { ...tridiagonalOptions, checkSingular: true } as const;

function planWhole(
  { frame, firstMethod, task }: BandProblem<RecordsTask>,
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
    const examine = (solved: Solved): Examined => examined(solved, { device, threads });
    const isMarked = isOnlyDoubtful(run.report, experience);
    const suspects = isMarked ? gatherSuspects(whole, run.report) : undefined;
    if (suspects !== undefined && explain(examine(suspects), run.report) === undefined)
      return undefined;
    return explain(yield* mendLopsided(run, planner, whole, examine), run.report, experience);
  });
}

const overRanks: RankSolver = {
  solve(run, { device, inputs, outputs, report, slots }, frame, ranks) {
    const systems = bandSystems(frame, [...inputs, ...outputs], report);
    return rankPlanOf(device, systems, slots, ranks).job(run.bindings, run.report);
  },
  examine: (_, { device, threads }, solved, ranks) => examined(solved, { device, threads, ranks }),
};

/** Each width has its own inputs, and so its own operation, which is made when first needed. */
export function operationsWith(
  own: Pick<Solver<Options>, "hints"> & { options: object },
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
  const kind = { sides, checkBlocks: hasBlocks ? checkBlocks : undefined, planWhole, overRanks };
  return new Operation({ ...solverOf(kind), ...own } as Solver<
    Options,
    Problem,
    Experience | void
  >);
}
