/** A solve that has run, as the host looks at it and tries its matrices on other right sides. */
import type { DType } from "../array/dtype.ts";
import { packedLayout } from "../array/layout.ts";
import { checkArray, type CheckedArray } from "../array/ndarray.ts";
import type { Planner, Run } from "../call/index.ts";
import { freshArray, slot, type Job, type Memory, type Slot } from "../device/index.ts";
import { findingCount } from "./math/findings.ts";
import { recordOf } from "./math/strip.ts";
import { diagonalNames, inputNames, placesOf, systemsOfCall } from "./operands.ts";
import type { Diagonals, Frame } from "./operands.ts";
import type { Task } from "./schedule.ts";
import type { Holders } from "./singular.ts";
import { runSurvey } from "./survey.ts";
import type { Places, Systems } from "./systems.ts";

/** Solves and judges nothing. `findings` is one of the bindings, and ends up as that of all holders. */
export type BareSolve = (bindings: readonly Memory[], findings: Int32Array) => Job;

/** The call's matrices with one more array, packed, which is both the right side and the solution. */
export function trialSystems(
  planner: Planner,
  frame: Frame,
): { systems: Systems; places: Places; slots: Slot[] } {
  const own = slot("update");
  const x = { ...packedLayout(planner.outputs[0]), slot: own, start: own };
  const trial = { ...planner, inputs: planner.inputs.with(3, x), outputs: [x] };
  const slots = [...planner.slots, own];
  return { systems: systemsOfCall(trial, frame), places: placesOf(trial), slots };
}

/** Which rows of the systems this process holds. */
export interface Holding {
  readonly frame: Frame;
  readonly holders: Holders;
  readonly periodic: boolean;
}

export class FinishedSolve {
  readonly dtype: DType;
  readonly isInPlace: boolean;
  #matrix?: Diagonals<CheckedArray>;

  /** `trial` works on `trialSystems`. */
  constructor(
    private readonly run: Run,
    private readonly planner: Planner,
    readonly holding: Holding,
    private readonly trial: BareSolve,
  ) {
    const [out] = planner.outputs;
    this.dtype = out.dtype;
    this.isInPlace = out.slot === planner.inputs[3].slot;
  }

  /** It may have to copy the array from the device. */
  read(name: (typeof inputNames)[number] | "out"): CheckedArray {
    return this.run.read(name === "out" ? this.planner.inputs.length : inputNames.indexOf(name));
  }

  get matrix(): Diagonals<CheckedArray> {
    return (this.#matrix ??= recordOf(diagonalNames, (name) => this.read(name)));
  }

  /** A host array like the solution. */
  fresh(): CheckedArray {
    return checkArray(freshArray(this.planner.device, this.dtype, this.holding.frame.shape), "x");
  }

  survey(task: Task, notes: Float64Array, rhs: CheckedArray, out?: CheckedArray): void {
    runSurvey(this.planner, this.matrix, this.holding.frame, { task, notes, rhs, out });
  }

  /** Solves in place for a `fresh` array, and returns the findings. */
  *solveFor(rhs: CheckedArray): Job<Int32Array> {
    const findings = new Int32Array(findingCount);
    yield* this.trial([...this.run.bindings.with(-1, findings), rhs.data], findings);
    return findings;
  }
}
