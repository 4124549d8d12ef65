/** The compiled launches for one arrangement of arrays, and the cache of them. */
import { BoundedCache } from "../array/bounded-cache.ts";
import { dtypes, type FloatArray } from "../array/dtype.ts";
import { sameShape } from "../array/ndarray.ts";
import { DeviceArray, Program, slot } from "../device/index.ts";
import type { Checked, Device, Job, Launch, Memory } from "../device/index.ts";
import type { Target } from "../kernel/index.ts";
import type { Solve } from "./failure.ts";
import { finding, findingCount } from "./math/findings.ts";
import { broadcastView, mapDiagonals, viewOf, type Frame } from "./operands.ts";
import { methodsFor } from "./schedule.ts";
import { systemsAlong, type Places, type Systems } from "./systems.ts";

/** The order of a program's bindings. */
export const slots = [
  ...[slot("read"), slot("read"), slot("read"), slot("read")],
  ...[slot("update"), slot("update")],
];
const [lower, diagonal, upper, rhs, out, findings] = slots;
export const places: Places = { lower, diagonal, upper, rhs, out, findings, shift: diagonal };

/** The slot after those, which only a task has. */
export const notesSlot = slot("update");

export type Method = (
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
) => Launch[];

/** Other work on the systems than the usual solve. It never declines. */
export interface Task {
  readonly method: Method;
  readonly notes: FloatArray;
}

export function systemsOfSolve(solve: Solve, frame: Frame): Systems {
  const views = {
    ...mapDiagonals(solve.matrix, (operand, name) => broadcastView(operand, name, frame)),
    rhs: viewOf(solve.rhs),
    out: viewOf(solve.out),
  };
  const { axis, shape, joins } = frame;
  const isInPlace = solve.out === solve.rhs;
  return { ...systemsAlong(axis, shape, views), dtype: solve.rhs.dtype, joins, isInPlace };
}

/** Methods from the quickest to the one that never declines. Each is compiled when first needed. */
export class Plan {
  readonly frame: Frame;
  /** For synchronous runs, which cannot overlap. */
  readonly findings = new Int32Array(findingCount);
  readonly #systems: Systems;
  readonly #methods: (() => Launch[])[];
  readonly #programs: Program[] = [];
  readonly #tasks = new Map<Method, Program>();

  constructor(
    readonly device: Device,
    solve: Solve,
    private readonly threads: number,
  ) {
    const { axis, periodic } = solve;
    this.frame = { shape: solve.rhs.shape, axis, joins: { before: periodic, after: periodic } };
    this.#systems = systemsOfSolve(solve, this.frame);
    this.#methods = this.frame.shape.includes(0)
      ? [() => []]
      : methodsFor(device.target, this.#systems, places, threads);
  }

  /** Runs on memory that the device can reach, and returns the number of the method that served. */
  *job(
    arrays: readonly Memory[],
    found: Int32Array,
    firstMethod: number,
    task?: Task,
  ): Job<number> {
    for (let method = Math.min(firstMethod, this.#methods.length - 1); ; method++) {
      yield* this.#program(method, task).job(bindingsOf(arrays, found, task));
      if (found[finding.declined] === 0) return method;
    }
  }

  /** The same without a job's overhead, into `this.findings`. */
  run(arrays: readonly Memory[], firstMethod: number, task?: Task): number {
    for (let method = Math.min(firstMethod, this.#methods.length - 1); ; method++) {
      this.#program(method, task).run(bindingsOf(arrays, this.findings, task));
      if (this.findings[finding.declined] === 0) return method;
    }
  }

  #program(number: number, task?: Task): Program {
    const { device } = this;
    if (task === undefined)
      return (this.#programs[number] ??= new Program(device, slots, this.#methods[number]()));
    if (!this.#tasks.has(task.method)) {
      const launches = task.method(device.target, this.#systems, places, this.threads);
      this.#tasks.set(task.method, new Program(device, [...slots, notesSlot], launches));
    }
    return this.#tasks.get(task.method)!;
  }
}

/** Also clears the findings. Spreading and `fill` would add a tenth to the time of a small solve. */
function bindingsOf(arrays: readonly Memory[], found: Int32Array, task?: Task): Memory[] {
  for (let word = 0; word < findingCount; word++) found[word] = 0;
  const bindings = [arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], found];
  if (task !== undefined) bindings.push(task.notes);
  return bindings;
}

const plans = new WeakMap<Device, BoundedCache<string, Plan>>();
/** The newest first. */
const recent: { plan: Plan; signature: number[] }[] = [];
const recentCount = 4;

/** Small solves come in loops, and take less time than making a key would. */
export function planFor(device: Device, solve: Solve, threads: number): Plan {
  const { matrix, rhs, out, axis, periodic } = solve;
  const signature = [dtypes.indexOf(rhs.dtype), axis, +periodic, +(out === rhs), threads];
  describe(matrix.lower, signature);
  describe(matrix.diagonal, signature);
  describe(matrix.upper, signature);
  describe(rhs, signature);
  describe(out, signature);
  for (const each of recent) {
    if (each.plan.device === device && sameShape(signature, each.signature)) return each.plan;
  }
  const cache = plans.get(device) ?? new BoundedCache<string, Plan>(64);
  plans.set(device, cache);
  const plan = cache.obtain(signature.join(), () => new Plan(device, solve, threads));
  if (recent.unshift({ plan, signature }) > recentCount) recent.pop();
  return plan;
}

function describe(operand: Checked, signature: number[]): void {
  const { shape } = operand;
  const stride = operand instanceof DeviceArray ? viewOf(operand).stride : operand.stride;
  signature.push(shape.length);
  for (let axis = 0; axis < shape.length; axis++) signature.push(shape[axis], stride[axis]);
}
