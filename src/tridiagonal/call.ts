/** One solve, from its checked arguments to its result or its error. */
import { checkAxis, checkChoice } from "../array/checks.ts";
import { exclusively, type ClusterOptions, type Communicator } from "../array/communicator.ts";
import type { NdArray } from "../array/ndarray.ts";
import { DeviceArray, resultFor, runJob, threadLimit } from "../device/index.ts";
import type { Checked, Device, DeviceOptions, Job, Memory } from "../device/index.ts";
import { explain, isSuspect, type Solve } from "./failure.ts";
import { finding, findingCount } from "./math/findings.ts";
import { apartFrom, converted, mapDiagonals, type Diagonals, type Output } from "./operands.ts";
import { planFor, type Plan, type Task } from "./plan.ts";
import { solveOverRanks } from "./ranks.ts";
import { memoriesOf, runsDirectly, withinReach } from "./reach.ts";
import { oneHolder } from "./singular.ts";

export interface TridiagonalOptions extends DeviceOptions, ClusterOptions {
  /** The axis along which each system's rows run; the last unless given. */
  axis?: number;
  /** Whether lower[0] multiplies x[n−1], and upper[n−1] multiplies x[0]. */
  periodic?: boolean;
}

/** What earlier solves showed of a matrix that never changes. */
export interface Experience {
  firstMethod: number;
  /** Whether it is known to have no singular chain in this precision. */
  isCleared: boolean;
}

const booleans = [false, true];

export class Call {
  readonly solve: Solve;
  readonly #result: NdArray | DeviceArray;
  readonly #ownsResult: boolean;
  readonly #threads: number;
  readonly #cluster?: Communicator;
  #direct?: { plan: Plan; arrays: readonly Memory[] };

  constructor(
    private readonly device: Device,
    matrix: Diagonals,
    given: Checked,
    options: TridiagonalOptions & { out?: Output },
    private readonly experience?: Experience,
    private readonly task?: Task,
  ) {
    const axis = checkAxis(options.axis ?? -1, given.shape.length);
    const periodic = checkChoice(options.periodic ?? false, "periodic", booleans);
    this.#threads = threadLimit(device, options.threads);
    this.#cluster = options.cluster;
    const rhs = converted(given, matrix.diagonal.dtype, "rhs");
    const [result, out] = resultFor(device, rhs, options.out, rhs instanceof DeviceArray);
    this.#result = result;
    this.#ownsResult = options.out === undefined;
    if (this.#ownsResult) {
      this.solve = { matrix, rhs, out, axis, periodic };
    } else {
      const apart = mapDiagonals(matrix, (each, name) => apartFrom(out, each, name));
      this.solve = { matrix: apart, rhs: apartFrom(out, rhs, "rhs"), out, axis, periodic };
    }
  }

  /** The plan, once `run` has given it the arrays as they are. */
  get directPlan(): Plan | undefined {
    return this.#direct?.plan;
  }

  run(): NdArray | DeviceArray {
    if (this.#direct === undefined) {
      const isDirect =
        this.#cluster === undefined && runsDirectly(this.device, this.solve.rhs.shape);
      if (!isDirect) return runJob(this.device, this.job());
      const plan = planFor(this.device, this.solve, this.#threads);
      this.#direct = { plan, arrays: memoriesOf(this.solve) };
    }
    const { plan, arrays } = this.#direct;
    const method = plan.run(arrays, this.experience?.firstMethod ?? 0, this.task);
    return this.#conclude(plan, method, plan.findings);
  }

  *job(): Job<NdArray | DeviceArray> {
    const { device, solve, experience } = this;
    if (this.#cluster !== undefined) {
      yield* exclusively(
        this.#cluster,
        solveOverRanks(device, solve, this.#threads, this.#cluster),
      );
      return this.#result;
    }
    const plan = planFor(device, solve, this.#threads);
    const findings = new Int32Array(findingCount);
    const method = yield* withinReach(device, solve, experience !== undefined, (arrays) =>
      plan.job(arrays, findings, experience?.firstMethod ?? 0, this.task),
    );
    return this.#conclude(plan, method, findings);
  }

  #conclude(plan: Plan, method: number, findings: Int32Array): NdArray | DeviceArray {
    const { experience, solve } = this;
    if (experience?.isCleared === true) findings[finding.opensChain] = 0;
    const failure = isSuspect(findings)
      ? explain(solve, plan.frame, findings, oneHolder)
      : undefined;
    if (failure === undefined) {
      if (experience !== undefined) {
        experience.firstMethod = Math.max(experience.firstMethod, method);
        experience.isCleared = true;
      }
      return this.#result;
    }
    if (this.#ownsResult && this.#result instanceof DeviceArray) this.#result.dispose();
    throw failure.error;
  }
}
