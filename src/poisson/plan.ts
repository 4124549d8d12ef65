/** Runs a Poisson problem's programs on callers' arrays. */
import { BoundedCache } from "../array/bounded-cache.ts";
import { exclusively, type Communicator } from "../array/communicator.ts";
import { arrayClassOf, type FloatArray } from "../array/dtype.ts";
import { SolveError } from "../array/errors.ts";
import {
  checkKind,
  isPacked,
  packedStride,
  type CheckedArray,
  type NdArray,
} from "../array/ndarray.ts";
import { checkInput, copyArray, DeviceArray, deviceFor, getDevice } from "../device/index.ts";
import { resultFor, runJob, runJobAsync, threadLimit } from "../device/index.ts";
import type { AnyArray, Device, Job, Memory, Program, Result } from "../device/index.ts";
import { finding, findingCount, largeSize } from "../tridiagonal/math/findings.ts";
import { apartFrom, viewOf, type Diagonals, type Output } from "../tridiagonal/operands.ts";
import { shareFindings } from "../tridiagonal/ranks.ts";
import { memoriesOf, runsDirectly, withinReach, type Operands } from "../tridiagonal/reach.ts";
import { ConstantMode } from "./constant-mode.ts";
import { checkFaces, type BoundaryValues } from "./faces.ts";
import { planLinesOverRanks, type LineSolver } from "./lines.ts";
import { PoissonProblem } from "./problem.ts";
import { PoissonPrograms, type Arrangement } from "./programs.ts";
import { checkOptionsExist, checkSettings } from "./settings.ts";
import type { PoissonPlanOptions, Settings } from "./settings.ts";

export interface PoissonRunOptions<Out> {
  /** Where the solution goes. It may be `rhs`. */
  out?: Out;
  values?: BoundaryValues;
}

export interface PoissonResult<Array> {
  solution: Array;
  /** The constant taken from f to make a singular problem solvable; 0 for any other. */
  offset: number;
}

/** One run, checked. */
interface Run extends Operands {
  readonly start: Program;
  readonly values: FloatArray;
  readonly solution: NdArray | DeviceArray;
  /** The caller's `out`, if it is not packed and so another array stands in for it. */
  readonly scattered?: CheckedArray;
}

/** What kernels and the host pass between them. */
interface Messages {
  readonly findings: Int32Array;
  readonly mean: FloatArray;
}

/** From `planPoisson`. It needs no clean-up. */
export class PoissonPlan {
  readonly #cluster?: Communicator;
  readonly #problem: PoissonProblem;
  readonly #matrix: Diagonals;
  readonly #programs: PoissonPrograms;
  readonly #linesOverRanks?: LineSolver;
  readonly #constantMode?: ConstantMode;
  /** The first program of a run, for each arrangement of its arrays. */
  readonly #starts = new BoundedCache<string, Program>(8);
  /** For synchronous runs, which cannot overlap. */
  readonly #messages: Messages;

  constructor(
    private readonly device: Device,
    settings: Settings,
    { threads, cluster }: { threads: number; cluster?: Communicator },
  ) {
    const widest = device.target.features.has("float64") ? "float64" : "float32";
    const problem = (this.#problem = new PoissonProblem(settings, widest, cluster));
    this.#cluster = cluster;
    this.#matrix = problem.matrix();
    this.#programs = new PoissonPrograms(device, problem, threads, cluster !== undefined);
    if (cluster !== undefined)
      this.#linesOverRanks = planLinesOverRanks(device, problem, threads, cluster);
    if (problem.isSingular) this.#constantMode = new ConstantMode(problem, cluster);
    this.#messages = this.#newMessages();
    // The usual run is compiled now, so that it is not slow the first time.
    this.#startFor({ rhs: { offset: 0, stride: packedStride(problem.shape) }, faces: [] });
  }

  run<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: PoissonRunOptions<Out> = {},
  ): PoissonResult<Result<Rhs, Out>> {
    const run = this.#check(rhs, options);
    const job =
      this.#cluster === undefined && runsDirectly(this.device, run.out.shape)
        ? this.#steps(run, memoriesOf(run), this.#messages, true)
        : this.#job(run, this.#messages);
    return conclude(run, runJob(this.device, job)) as PoissonResult<Result<Rhs, Out>>;
  }

  /** The same, leaving the event loop free. The arrays must be left alone until it settles. */
  async runAsync<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: PoissonRunOptions<Out> = {},
  ): Promise<PoissonResult<Result<Rhs, Out>>> {
    const run = this.#check(rhs, options);
    const offset = await runJobAsync(this.device, this.#job(run, this.#newMessages()));
    return conclude(run, offset) as PoissonResult<Result<Rhs, Out>>;
  }

  #check(input: AnyArray, options: PoissonRunOptions<Output | undefined>): Run {
    const problem = this.#problem;
    const device = deviceFor(this.device, input, options.out);
    const given = checkInput(input, "rhs");
    checkKind(given, "rhs", problem.dtype, problem.shape);
    const { faces, values } = checkFaces(options.values, problem);
    const [solution, wanted] = resultFor(
      device,
      problem,
      options.out,
      given instanceof DeviceArray,
    );
    const scattered = wanted instanceof DeviceArray || isPacked(wanted) ? undefined : wanted;
    const out = scattered === undefined ? wanted : resultFor(device, problem, undefined, false)[1];
    const rhs = options.out === undefined ? given : apartFrom(out, given, "rhs");
    const start = this.#startFor({ rhs: rhs === out ? undefined : viewOf(rhs), faces });
    return { matrix: this.#matrix, rhs, out, start, values, solution, scattered };
  }

  #startFor(arrangement: Arrangement): Program {
    const { rhs, faces } = arrangement;
    const key = `${rhs?.stride.join()} ${faces.map(({ name }) => name).join()}`;
    return this.#starts.obtain(key, () => this.#programs.start(arrangement));
  }

  #job(run: Run, messages: Messages): Job<number> {
    const job = withinReach(this.device, run, true, (arrays) =>
      this.#steps(run, arrays, messages, false),
    );
    return exclusively(this.#cluster, job);
  }

  /** Returns the offset. With `isDirect`, programs run at once, which saves a small solve's time. */
  *#steps(run: Run, arrays: readonly Memory[], messages: Messages, isDirect: boolean): Job<number> {
    const { findings, mean } = messages;
    const bindings = [...arrays, findings.fill(0), mean, run.values];
    const { finish } = this.#programs;
    yield* perform(run.start, bindings, isDirect);
    if (this.#linesOverRanks !== undefined) yield* this.#linesOverRanks(arrays, findings);
    const { offset = 0, size = 0 } = this.#constantMode?.solve(mean) ?? {};
    if (!(size <= largeSize)) findings[finding.large] = 1;
    this.#checkFinite(findings);
    if (finish !== undefined) yield* perform(finish, bindings, isDirect);
    if (findings[finding.large] !== 0) {
      yield* perform(this.#programs.findOverflow, bindings, isDirect);
      this.#checkFinite(findings);
    }
    return offset;
  }

  #checkFinite(findings: Int32Array): void {
    if (this.#cluster !== undefined) shareFindings(this.#cluster, findings);
    if (findings[finding.notFinite] === 0) return;
    const causes = "rhs or a boundary value is not finite or too large, or the problem is singular";
    throw new SolveError(`the solution is not finite: ${causes}`);
  }

  #newMessages(): Messages {
    const { dtype, shape, lineAxis, isSingular } = this.#problem;
    const mean = new (arrayClassOf(dtype))(isSingular ? shape[lineAxis] : 1);
    return { findings: new Int32Array(findingCount), mean };
  }
}

function* perform(program: Program, bindings: readonly Memory[], isDirect: boolean): Job {
  if (isDirect) program.run(bindings);
  else yield* program.job(bindings);
}

function conclude({ out, scattered, solution }: Run, offset: number): PoissonResult<unknown> {
  if (scattered !== undefined) copyArray(out as CheckedArray, scattered);
  return { solution, offset };
}

/** Plans repeated solves on one grid. Boundary values may change from run to run. */
export function planPoisson(options: PoissonPlanOptions): PoissonPlan {
  checkOptionsExist(options);
  const device = getDevice(options.device);
  const settings = checkSettings(options, options.shape, options.dtype ?? "float64");
  const threads = threadLimit(device, options.threads);
  return new PoissonPlan(device, settings, { threads, cluster: options.cluster });
}
