/** What a solve of any band gives `call/`: its options, its problem, and the turns of its methods. */
import { tabulate } from "../../array/arithmetic.ts";
import { checkAxis, checkFlag } from "../../array/checks.ts";
import type { ClusterOptions } from "../../array/communicator.ts";
import { sameLayout } from "../../array/layout.ts";
import { commonDType, deviceOptions, type AnyArray, type InputKind } from "../../call/index.ts";
import type { OptionNames, Plan, Planner, Problem, Run, Solver } from "../../call/index.ts";
import type { DeviceOptions, Job, Launch, Program } from "../../device/index.ts";
import { isSuspect, type Experience, type Failure } from "../failure.ts";
import { finding, findingCount } from "../math/findings.ts";
import { reportLengthOf } from "../suspects.ts";
import { diagonalCount, type Band } from "./band.ts";
import { planAmongHolders, type RankSolver } from "./holders.ts";
import { labelOf, wholeFrame, type BandFrame } from "./systems.ts";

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
export interface FactorChoices<Task> {
  firstMethod?: number;
  task?: Task;
  writesNotes?: boolean;
  /** Whether the right side must outlast the solve, even one in place. */
  keepsRhs?: boolean;
}

export interface BandProblem<Task> extends Problem, FactorChoices<Task> {
  readonly frame: BandFrame;
}

export type SolveOptions = TridiagonalOptions & { out?: AnyArray };
export type BandSolver<Task> = Solver<SolveOptions, BandProblem<Task>, Experience | void>;

/** What sets one kind of solve apart. */
export interface SolveKind<Task> extends Pick<BandFrame, "names"> {
  readonly sides: Omit<Band, "block">;
  /** If the entries are blocks, this checks them and returns their side. */
  readonly checkBlocks?: (inputs: readonly InputKind[]) => number;
  readonly planWhole: BandSolver<Task>["plan"];
  readonly overRanks: RankSolver;
}

/** The inputs are the diagonals from the lowest up, the right side, and any notes. */
export function solverOf<Task>(kind: SolveKind<Task>): Omit<BandSolver<Task>, "options"> {
  const { sides, names, checkBlocks, planWhole, overRanks } = kind;
  const [band, hasBlocks] = [{ ...sides, block: 1 }, checkBlocks !== undefined];
  const count = diagonalCount(band);
  const problemOf = (
    inputs: readonly InputKind[],
    options: SolveOptions & FactorChoices<Task>,
  ): BandProblem<Task> => {
    const [dtype, rhs] = [commonDType(inputs), inputs[count]];
    const written = options.writesNotes === true ? inputs.slice(count + 1) : [];
    const block = checkBlocks?.(inputs) ?? 1;
    const shape = hasBlocks ? rhs.shape.slice(0, -1) : rhs.shape;
    const isRing = checkFlag(options.periodic ?? false, "periodic");
    const joins = { before: isRing, after: isRing };
    const frame = { shape, axis: checkAxis(options.axis ?? -1, shape.length), joins };
    return {
      frame: wholeFrame(frame, { ...sides, block }, hasBlocks, names),
      reportLength: options.cluster === undefined ? reportLengthOf(frame) : findingCount,
      inputDTypes: tabulate(count + 1, () => dtype),
      outputs: [{ dtype, shape: rhs.shape }, ...written],
      followedInput: count,
      cluster: options.cluster,
      firstMethod: options.firstMethod,
      task: options.task,
      keepsRhs: options.keepsRhs,
    };
  };
  return {
    inputs: [
      ...tabulate(count, (which) => labelOf({ band, hasBlocks, names }, which)),
      "rhs",
      "notes",
    ],
    takesNumbers: hasBlocks ? [] : tabulate(count, Number),
    problemOf,
    worksInPlace: ({ keepsRhs }, input, from, to) =>
      input >= (keepsRhs === true ? count + 1 : count) && sameLayout(from, to),
    plan: (problem, planner) =>
      problem.cluster === undefined
        ? planWhole(problem, planner)
        : planAmongHolders(overRanks, problem.frame, planner, problem.cluster),
  };
}

/**
 * Methods from the quickest to the one that never declines. Each is compiled when first needed.
 * `judge` says why a suspect solve has failed, if it has.
 */
export function planMethods(
  planner: Planner,
  methods: readonly (() => Launch[])[],
  firstMethod: number | undefined,
  judge: (run: Run, experience: Experience | void) => Job<Failure | undefined>,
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
      const failure = isSuspect(findings, experience) ? yield* judge(run, experience) : undefined;
      if (failure !== undefined) throw failure.error;
      if (experience === undefined) return;
      experience.firstMethod = Math.max(experience.firstMethod, method);
      experience.isCleared = true;
    },
  };
}
