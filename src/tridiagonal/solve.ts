import { checkAxis, checkChoice } from "../array/checks.ts";
import type { ClusterOptions } from "../array/communicator.ts";
import type { ArrayInput, NdArray } from "../array/ndarray.ts";
import { DeviceArray, deviceFor, runJob, threadLimit } from "../device/index.ts";
import type { Device, DeviceOptions, Job } from "../device/index.ts";
import { explain, isSuspect, type Solve } from "./failure.ts";
import { finding, findingCount } from "./math/findings.ts";
import { checkMatrix, checkOperand, commonDType, converted, mapDiagonals } from "./operands.ts";
import type { Diagonals, Operand, TridiagonalMatrix } from "./operands.ts";
import { planFor, type Plan } from "./plan.ts";
import { solveOverRanks } from "./ranks.ts";
import { memoriesOf, withinReach } from "./reach.ts";
import { apartFrom, outputFor, type Output, type Solution } from "./results.ts";
import { oneHolder } from "./singular.ts";

export interface TridiagonalOptions extends DeviceOptions, ClusterOptions {
  /** The axis along which each system's rows run; the last unless given. */
  axis?: number;
  /** Whether lower[0] multiplies x[n−1], and upper[n−1] multiplies x[0]. */
  periodic?: boolean;
}

/**
 * Solves lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1] = rhs[i] along one axis of `rhs`,
 * backward stably for every nonsingular matrix. `out` may be `rhs`. With `cluster`, each rank
 * gives a run of the rows, in the order of the ranks, and gets the same rows of x.
 *
 * ```ts
 * solveTridiagonal({ lower: -1, diagonal: 2, upper: -1 }, [1, 2, 3, 4]).data; // 4, 7, 8, 6
 * ```
 *
 * @throws TridiagonalError if a system is singular, or an input or the solution is not finite.
 * The content of `out` is then undefined.
 */
export function solveTridiagonal<
  Rhs extends ArrayInput | DeviceArray,
  Out extends Output | undefined = undefined,
>(
  matrix: TridiagonalMatrix,
  rhs: Rhs,
  options: TridiagonalOptions & { out?: Out } = {},
): Solution<Rhs, Out> {
  const diagonals = checkMatrix(matrix);
  const { lower, diagonal, upper } = diagonals;
  const device = deviceFor(options.device, lower, diagonal, upper, rhs, options.out);
  const right = checkOperand(rhs, "rhs");
  const dtype = commonDType(diagonals, right.dtype);
  const ofOneType = mapDiagonals(diagonals, (each, name) => converted(each, dtype, name));
  return new Call(device, ofOneType, right, options).run() as Solution<Rhs, Out>;
}

/** What earlier solves showed of a matrix that never changes, and was found to have no chain. */
export interface Experience {
  firstMethod: number;
}

/** One solve, from its checked arguments to its result. */
export class Call {
  readonly #solve: Solve;
  readonly #result: NdArray | DeviceArray;
  readonly #threads: number;

  constructor(
    private readonly device: Device,
    matrix: Diagonals,
    given: Operand,
    private readonly options: TridiagonalOptions & { out?: Output },
    private readonly experience?: Experience,
  ) {
    const { dtype } = matrix.diagonal;
    const { shape } = given;
    const axis = checkAxis(options.axis ?? -1, shape.length);
    const periodic =
      options.periodic !== undefined && checkChoice(options.periodic, "periodic", booleans);
    this.#threads = threadLimit(device, options.threads);
    const rhs = converted(given, dtype, "rhs");
    const { result, out } = outputFor(device, rhs, options.out);
    this.#result = result;
    this.#solve = {
      matrix: mapDiagonals(matrix, (each, name) => apartFrom(out, each, name)),
      rhs: apartFrom(out, rhs, "rhs"),
      ...{ out, axis, periodic },
    };
  }

  run(): NdArray | DeviceArray {
    const { device, experience } = this;
    if (!device.sharesHostMemory || this.options.cluster !== undefined)
      return runJob(device, this.job());
    const plan = planFor(device, this.#solve, this.#threads);
    const method = plan.run(memoriesOf(this.#solve), experience?.firstMethod);
    return this.#conclude(plan, method, plan.findings);
  }

  *job(): Job<NdArray | DeviceArray> {
    const { device, experience } = this;
    const { cluster } = this.options;
    if (cluster !== undefined) {
      yield* solveOverRanks(device, this.#solve, this.#threads, cluster);
      return this.#result;
    }
    const plan = planFor(device, this.#solve, this.#threads);
    const findings = new Int32Array(findingCount);
    const method = yield* withinReach(device, this.#solve, experience !== undefined, (arrays) =>
      plan.job(arrays, findings, experience?.firstMethod),
    );
    return this.#conclude(plan, method, findings);
  }

  #conclude(plan: Plan, method: number, findings: Int32Array): NdArray | DeviceArray {
    if (this.experience !== undefined) {
      this.experience.firstMethod = Math.max(this.experience.firstMethod, method);
      findings[finding.opensChain] = 0;
    }
    const failure = isSuspect(findings)
      ? explain(this.#solve, plan.frame, findings, oneHolder)
      : undefined;
    if (failure === undefined) return this.#result;
    if (this.options.out === undefined && this.#result instanceof DeviceArray)
      this.#result.dispose();
    throw failure.error;
  }
}

const booleans = [false, true];
