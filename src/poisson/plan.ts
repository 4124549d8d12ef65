/** Transforms along every axis but one, a tridiagonal solve along that one, and the way back. */
import { product } from "../array/arithmetic.ts";
import { BoundedCache } from "../array/bounded-cache.ts";
import type { Communicator } from "../array/communicator.ts";
import { arrayClassOf, type FloatArray, type RealDType } from "../array/dtype.ts";
import { ArgumentError, SolveError } from "../array/errors.ts";
import { checkKind, isPacked, packedStride, type ArrayInput } from "../array/ndarray.ts";
import {
  copyArray,
  copyLaunch,
  DeviceArray,
  deviceFor,
  getDevice,
  Program,
} from "../device/index.ts";
import { runJob, runJobAsync, slot, threadLimit } from "../device/index.ts";
import type { Device, Job, Launch, Memory, Reference, StridedPlace } from "../device/index.ts";
import { fftPasses } from "../fft/passes.ts";
import { finding, findingCount, largeSize } from "../tridiagonal/math/findings.ts";
import { checkOperand, copyOf, type Diagonals, type Operand } from "../tridiagonal/operands.ts";
import { places, slots } from "../tridiagonal/plan.ts";
import { withinReach } from "../tridiagonal/reach.ts";
import { apartFrom, outputFor, type Output, type Solution } from "../tridiagonal/results.ts";
import { integrateTwice } from "./axis.ts";
import { faceLaunches, type BoundaryValues } from "./faces.ts";
import { planLines, type LineSolver } from "./lines.ts";
import { overflowLaunch } from "./overflow.ts";
import { PoissonProblem, type PoissonOptions, type PoissonPlanOptions } from "./problem.ts";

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

type Input = ArrayInput | DeviceArray;

/** From `planPoisson`. It needs no clean-up. */
export class PoissonPlan {
  readonly #device: Device;
  readonly #threads: number;
  readonly #cluster?: Communicator;
  readonly #problem: PoissonProblem;
  readonly #matrix: Diagonals;
  /** The constant mode's line, on its way to and from the host. */
  readonly #meanSlot = slot("update");
  readonly #forward: Program;
  readonly #solveLines: LineSolver;
  readonly #inverse: Program;
  #forwardInPlace?: Program;
  #findOverflow?: Program;

  constructor(options: PoissonPlanOptions) {
    this.#device = getDevice(options.device);
    const { target } = this.#device;
    this.#threads = threadLimit(this.#device, options.threads);
    this.#cluster = options.cluster;
    this.#problem = new PoissonProblem(
      options,
      target.features.has("float64") ? "float64" : "float32",
    );
    this.#matrix = this.#problem.matrix();
    this.#forward = this.#planForward(places.rhs);
    this.#solveLines = planLines(this.#device, this.#problem, this.#threads, this.#cluster);
    this.#inverse = this.#program([
      ...this.#copyMean("back"),
      ...this.#transform("inverse", places.out),
    ]);
  }

  run<Rhs extends Input, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: PoissonRunOptions<Out> = {},
  ): PoissonResult<Solution<Rhs, Out>> {
    return runJob(this.#device, this.#job(rhs, options)) as PoissonResult<Solution<Rhs, Out>>;
  }

  /** The same, leaving the event loop free. The arrays must be left alone until it settles. */
  async runAsync<Rhs extends Input, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: PoissonRunOptions<Out> = {},
  ): Promise<PoissonResult<Solution<Rhs, Out>>> {
    const result = await runJobAsync(this.#device, this.#job(rhs, options));
    return result as PoissonResult<Solution<Rhs, Out>>;
  }

  *#job(input: Input, options: PoissonRunOptions<Output | undefined>): Job<PoissonResult<unknown>> {
    const { dtype, shape, lineAxis, line } = this.#problem;
    const device = deviceFor(this.#device, input, options.out);
    const given = checkOperand(input, "rhs");
    checkKind(given, "rhs", dtype, shape);
    const faces = faceLaunches(device.target, this.#problem, options.values ?? [], places.out);
    const { result, out: wanted } = outputFor(device, given, options.out);
    const out = packed(wanted);
    const rhs = apartFrom(out, packed(given), "rhs");
    const solve = { matrix: this.#matrix, rhs, out, axis: lineAxis, periodic: line.isPeriodic };
    const offset = yield* withinReach(device, solve, true, (arrays) => this.#steps(arrays, faces));
    if (out !== wanted && !(out instanceof DeviceArray || wanted instanceof DeviceArray))
      copyArray(out, wanted);
    return { solution: result, offset };
  }

  *#steps(arrays: readonly Memory[], faces: readonly Launch[]): Job<number> {
    const { dtype, shape, lineAxis, isSingular } = this.#problem;
    const findings = new Int32Array(findingCount);
    const mean = new (arrayClassOf(dtype))(isSingular ? shape[lineAxis] : 1);
    const bindings = [...arrays, findings, mean];
    const isInPlace = arrays.at(-1) === arrays.at(-2);
    if (faces.length > 0) {
      yield* this.#program([...this.#copyGrid(isInPlace ? places.out : places.rhs), ...faces]).job(
        bindings,
      );
    }
    if (faces.length === 0 && !isInPlace) yield* this.#forward.job(bindings);
    else yield* (this.#forwardInPlace ??= this.#planForward(places.out)).job(bindings);
    const offset = isSingular ? this.#solveMean(mean) : 0;
    yield* this.#solveLines([...arrays, findings]);
    if (!mean.every((value) => Math.abs(value) <= largeSize)) findings[finding.large] = 1;
    this.#checkFinite(findings);
    yield* this.#inverse.job(bindings);
    if (findings[finding.large] !== 0) {
      this.#findOverflow ??= this.#program([
        overflowLaunch(this.#device.target, this.#problem, this.#threads),
      ]);
      yield* this.#findOverflow.job(bindings);
      this.#checkFinite(findings);
    }
    return offset;
  }

  /** Adds the other ranks' findings to these, so that all go on or throw alike. */
  #checkFinite(findings: Int32Array): void {
    this.#cluster?.allGather(findings).forEach((word, position) => {
      findings[position % findingCount] |= word;
    });
    if (findings[finding.notFinite] === 0) return;
    const causes = "rhs or a boundary value is not finite or too large, or the problem is singular";
    throw new SolveError(`the solution is not finite: ${causes}`);
  }

  /** Every rank solves the whole of the singular line, and keeps its own part in `mean`. */
  #solveMean(mean: FloatArray): number {
    const { line, shares, start } = this.#problem;
    const padded = new Float64Array(Math.max(...shares));
    padded.set(mean);
    const gathered = this.#cluster?.allGather(padded) ?? padded;
    const whole = gathered.filter(
      (_, i) => i % padded.length < shares[Math.floor(i / padded.length)],
    );
    const offset = integrateTwice(line, whole);
    mean.set(whole.subarray(start, start + mean.length));
    return offset;
  }

  #planForward(source: Reference): Program {
    return this.#program([...this.#transform("forward", source), ...this.#copyMean("out")]);
  }

  /** From `source` to the output. Going forward it scales, so that the constant mode is a mean. */
  #transform(direction: "forward" | "inverse", source: Reference): Launch[] {
    const { shape, axes, lineAxis } = this.#problem;
    const others = [...axes.keys()].filter((axis) => axis !== lineAxis).reverse();
    if (others.length === 0) return this.#copyGrid(source);
    const passes = fftPasses(this.#device.target, this.#threads, {
      shape,
      transforms: others.map((axis) => ({ axis, kind: axes[axis][direction] })),
      ...{ input: this.#grid(source), output: this.#grid(places.out) },
      scale: direction === "forward" ? 1 / product(others.map((axis) => axes[axis].gain)) : 1,
    });
    return passes.map((pass) => pass.launch);
  }

  #copyGrid(source: Reference): Launch[] {
    if (source === places.out) return [];
    const [from, to] = [this.#grid(source), this.#grid(places.out)];
    return [copyLaunch(this.#device.target, this.#problem.shape, from, to, this.#threads)];
  }

  #copyMean(way: "out" | "back"): Launch[] {
    const { dtype, shape, lineAxis, isSingular } = this.#problem;
    if (!isSingular) return [];
    const inGrid = { start: places.out, dtype, stride: [packedStride(shape)[lineAxis]] };
    const apart = { start: this.#meanSlot, dtype, stride: [1] };
    const [from, to] = way === "out" ? [inGrid, apart] : [apart, inGrid];
    return [copyLaunch(this.#device.target, [shape[lineAxis]], from, to)];
  }

  #grid(start: Reference): StridedPlace {
    return { start, dtype: this.#problem.dtype, stride: packedStride(this.#problem.shape) };
  }

  #program(launches: readonly Launch[]): Program {
    return new Program(this.#device, [...slots, this.#meanSlot], launches);
  }
}

function packed(operand: Operand): Operand {
  return operand instanceof DeviceArray || isPacked(operand) ? operand : copyOf(operand);
}

/** Plans repeated solves on one grid. Boundary values may change from run to run. */
export function planPoisson(options: PoissonPlanOptions): PoissonPlan {
  return new PoissonPlan(options);
}

const plans = new WeakMap<Device, BoundedCache<string, PoissonPlan>>();

/**
 * Solves ∇²u − shift·u = rhs by second-order differences in one to three dimensions. The arrays
 * hold the unknowns only, so a vertex grid leaves out its Dirichlet faces. A singular problem
 * yields the solution of zero mean. With `cluster`, each rank gives a slab along the stretched
 * axis, or else along axis 0.
 */
export function solvePoisson<Rhs extends Input, Out extends Output | undefined = undefined>(
  rhs: Rhs,
  options: PoissonOptions & PoissonRunOptions<Out>,
): PoissonResult<Solution<Rhs, Out>> {
  if (typeof options !== "object" || options === null) {
    throw new ArgumentError("the options are missing; expected at least { boundary }");
  }
  const device = deviceFor(options.device, rhs, options.out);
  const given = checkOperand(rhs, "rhs");
  const { boundary, spacing, grid, shift, threads, cluster } = options;
  const choices = {
    shape: given.shape,
    dtype: given.dtype as RealDType,
    boundary,
    spacing,
    grid,
    shift,
    threads,
  };
  const create = (): PoissonPlan => new PoissonPlan({ ...choices, device, cluster });
  const cache = plans.get(device) ?? new BoundedCache<string, PoissonPlan>(8);
  plans.set(device, cache);
  // Planning over ranks is collective, so it cannot depend on one rank's cache.
  const plan = cluster === undefined ? cache.obtain(JSON.stringify(choices), create) : create();
  return plan.run(given as Rhs, options);
}
