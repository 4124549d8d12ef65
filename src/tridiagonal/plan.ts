/** The compiled launches for one arrangement of arrays, and the cache of them. */
import { BoundedCache } from "../array/bounded-cache.ts";
import { dtypes } from "../array/dtype.ts";
import { sameShape } from "../array/ndarray.ts";
import { DeviceArray, Program, slot } from "../device/index.ts";
import type { Checked, Device, Job, Launch, Memory } from "../device/index.ts";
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
  readonly #methods: ((() => Launch[]) | Program)[];

  constructor(
    readonly device: Device,
    solve: Solve,
    threads: number,
  ) {
    const { axis, periodic } = solve;
    this.frame = { shape: solve.rhs.shape, axis, joins: { before: periodic, after: periodic } };
    const systems = systemsOfSolve(solve, this.frame);
    this.#methods = this.frame.shape.includes(0)
      ? [() => []]
      : methodsFor(device.target, systems, places, threads);
  }

  /** Runs on memory that the device can reach, and returns the number of the method that served. */
  *job(arrays: readonly Memory[], found: Int32Array, firstMethod = 0): Job<number> {
    for (let method = Math.min(firstMethod, this.#methods.length - 1); ; method++) {
      yield* this.#program(method).job([...arrays, found.fill(0)]);
      if (found[finding.declined] === 0) return method;
    }
  }

  /** The same without a job's overhead. The last binding is `this.findings`. */
  run(bindings: readonly Memory[], firstMethod = 0): number {
    const found = this.findings;
    for (let method = Math.min(firstMethod, this.#methods.length - 1); ; method++) {
      for (let word = 0; word < findingCount; word++) found[word] = 0;
      this.#program(method).run(bindings);
      if (found[finding.declined] === 0) return method;
    }
  }

  #program(number: number): Program {
    const method = this.#methods[number];
    if (method instanceof Program) return method;
    return (this.#methods[number] = new Program(this.device, slots, method()));
  }
}

const plans = new WeakMap<Device, BoundedCache<string, Plan>>();
let recent: { plan: Plan; signature: number[] } | undefined;

/** Small solves come in loops, and take less time than making a key would. */
export function planFor(device: Device, solve: Solve, threads: number): Plan {
  const { matrix, rhs, out, axis, periodic } = solve;
  const signature = [dtypes.indexOf(rhs.dtype), axis, +periodic, +(out === rhs), threads];
  describe(matrix.lower, signature);
  describe(matrix.diagonal, signature);
  describe(matrix.upper, signature);
  describe(rhs, signature);
  describe(out, signature);
  if (recent?.plan.device === device && sameShape(signature, recent.signature)) return recent.plan;
  const cache = plans.get(device) ?? new BoundedCache<string, Plan>(64);
  plans.set(device, cache);
  recent = {
    signature,
    plan: cache.obtain(signature.join(), () => new Plan(device, solve, threads)),
  };
  return recent.plan;
}

function describe(operand: Checked, signature: number[]): void {
  const { shape } = operand;
  const stride = operand instanceof DeviceArray ? viewOf(operand).stride : operand.stride;
  signature.push(shape.length);
  for (let axis = 0; axis < shape.length; axis++) signature.push(shape[axis], stride[axis]);
}
