/** Kernels that read each system once, on a CPU and in float64, and note a few numbers about it. */
import { clamp } from "../array/arithmetic.ts";
import { isComplex, type DType } from "../array/dtype.ts";
import type { ArrayInput, NdArray } from "../array/ndarray.ts";
import { deviceOptions, Operation, type Problem } from "../call/index.ts";
import { getDevice, launch, waitingDevice } from "../device/index.ts";
import type { Device, DeviceOptions } from "../device/index.ts";
import { buffer, defineKernel, f64, family, hasThreadGroups } from "../kernel/index.ts";
import type { Builder, Expr, F64, Index } from "../kernel/index.ts";
import { eachSystem, elementAt, lineArguments, lineParameters, shareOfGroup } from "./groups.ts";
import type { Share } from "./groups.ts";
import { Field, type Num, type Real } from "./math/numbers.ts";
import type { Row } from "./math/strip.ts";
import { inputNames, placesOf, systemsOfCall, type Diagonals, type Frame } from "./operands.ts";
import type { Task } from "./schedule.ts";
import { countOf } from "./systems.ts";

/** One system, as a survey's kernel sees it. */
export class SurveyedSystem {
  /** float64 or complex128. */
  readonly field: Field;
  readonly stored: Field;

  constructor(
    readonly k: Builder,
    dtype: DType,
    readonly share: Share,
    readonly note: (position: number) => Real,
    readonly setNote: (position: number, value: Real) => void,
  ) {
    this.field = new Field(k, isComplex(dtype) ? "complex128" : "float64");
    this.stored = new Field(k, dtype);
  }

  eachRow(body: (row: Expr<Index>) => void): void {
    this.k.loop(0, this.share.rows, body);
  }

  /** A corner that does not count is zero. */
  entry(name: keyof Row | "out", row: Expr<Index>): Num {
    const { lowerStart, upperEnd } = this.share;
    const read = (): Num => this.stored.load(elementAt(this.share[name], row)).to(f64);
    if (name === "lower") return this.field.branch(row.ge(lowerStart), read);
    return name === "upper" ? this.field.branch(row.lt(upperEnd), read) : read();
  }

  write(row: Expr<Index>, value: Num): void {
    this.stored.store(elementAt(this.share.out, row), value.to(this.stored.type));
  }
}

const rowsPerThread = 2 ** 13;

/** Its notes have `noteCount` numbers for each system in row-major order. It always runs on a CPU. */
export function defineSurvey(
  name: string,
  noteCount: number,
  body: (system: SurveyedSystem) => void,
): Survey {
  const kernelOf = family(`tridiagonal survey of ${name}`, (dtype: DType) => {
    const parameters = { ...lineParameters(dtype), notes: buffer(f64) };
    return defineKernel({ name: `tridiagonal_${name}`, parameters }, (k, given) => {
      const notes = given.notes.at(k.group.mul(noteCount));
      const note = (position: number): Real => notes.load(position);
      const setNote = (position: number, x: Real): void => notes.store(position, x as Expr<F64>);
      body(new SurveyedSystem(k, dtype, shareOfGroup(k, given, k.group), note, setNote));
    });
  });
  const survey = surveyOf((_, systems, places, mostThreads, notes) => {
    const groups = countOf(systems.batch);
    const threads = clamp(
      Math.floor((groups * systems.rows.length) / rowsPerThread),
      1,
      mostThreads,
    );
    const args = { ...lineArguments(eachSystem(systems), places), notes };
    return [launch(kernelOf(systems.dtype), { groups, threads }, args)];
  });
  return (subject, ...arrays) =>
    survey(
      hasThreadGroups(subject.device.target) ? { ...subject, device: getDevice() } : subject,
      ...arrays,
    );
}

/** Some matrices, and where to work on them. */
export interface Subject {
  readonly device: Device;
  readonly threads?: number;
  readonly matrix: Diagonals<ArrayInput | number>;
  readonly frame: Frame;
}

export type Survey = (subject: Subject, notes: Float64Array, rhs: NdArray, out?: NdArray) => void;

type SurveyOptions = DeviceOptions & Frame["joins"] & { axis: number };

/** The notes and any `out` are both inputs and outputs. */
export function surveyOf(task: Task): Survey {
  const operation = new Operation<SurveyOptions>({
    options: { axis: true, before: true, after: true, ...deviceOptions },
    inputs: [...inputNames, "notes", "out"],
    takesNumbers: [0, 1, 2],
    problemOf: (inputs, options) => ({
      ...options,
      inputDTypes: inputs.slice(0, 4).map(() => inputs[3].dtype),
      outputs: inputs.slice(4),
    }),
    worksInPlace: () => true,
    plan({ axis, before, after }: Problem & SurveyOptions, planner) {
      const { device, threads, inputs, outputs, compile } = planner;
      const [notes, out = inputs[3]] = outputs;
      const frame: Frame = { shape: out.shape, axis, joins: { before, after } };
      const solve = { ...planner, outputs: [out], report: notes.slot };
      const [systems, places] = [systemsOfCall(solve, frame), placesOf(solve)];
      return { program: compile(task(device.target, systems, places, threads, notes.slot)) };
    },
  });
  return ({ device, threads, matrix, frame: { axis, joins } }, notes, rhs, out) => {
    const inputs = [matrix.lower, matrix.diagonal, matrix.upper, rhs, notes];
    if (out !== undefined) inputs.push(out);
    const options = {
      device: waitingDevice(device),
      threads,
      axis,
      before: joins.before,
      after: joins.after,
    };
    operation.run(inputs, out === undefined ? [notes] : [notes, out], options);
  };
}
