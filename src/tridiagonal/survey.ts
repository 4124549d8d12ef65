/** Kernels that read each system once, on a CPU and in float64, and note a few numbers about it. */
import { clamp } from "../array/arithmetic.ts";
import { isComplex, type DType } from "../array/dtype.ts";
import type { NdArray } from "../array/ndarray.ts";
import { deviceOptions, Operation, type Problem, type Solver } from "../call/index.ts";
import { getDevice, launch, type Device, type DeviceOptions } from "../device/index.ts";
import { buffer, defineKernel, f64, family, hasThreadGroups } from "../kernel/index.ts";
import type { Builder, Expr, F64, Index } from "../kernel/index.ts";
import { Field, scaleFor, type Num, type Real } from "./math/numbers.ts";
import type { Row } from "./math/strip.ts";
import { inputNames, placesOf, systemsOfCall, type Diagonals, type Frame } from "./operands.ts";
import type { Task } from "./schedule.ts";
import { countOf, elementAt, lineArguments, lineParameters, noAxis } from "./systems.ts";
import { shareOfGroup, type Share } from "./systems.ts";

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

/** For numbers of any size. */
export function modulusOf(x: Num): Real {
  if (x.im === undefined) return x.modulus();
  const scale = scaleFor(x.size());
  return x.scale(scale).modulus().div(scale);
}

const rowsPerThread = 2 ** 13;

/** Its notes are a Float64Array, with `noteCount` numbers for each system in row-major order. */
export function defineSurvey(
  name: string,
  noteCount: number,
  body: (system: SurveyedSystem) => void,
): Task {
  const kernelOf = family(`tridiagonal survey of ${name}`, (dtype: DType) => {
    const parameters = { ...lineParameters(dtype), notes: buffer(f64) };
    return defineKernel({ name: `tridiagonal_${name}`, parameters }, (k, given) => {
      const notes = given.notes.at(k.group.mul(noteCount));
      const note = (position: number): Real => notes.load(position);
      const setNote = (position: number, x: Real): void => notes.store(position, x as Expr<F64>);
      body(new SurveyedSystem(k, dtype, shareOfGroup(k, given, k.group), note, setNote));
    });
  });
  return (_, systems, places, mostThreads, notes) => {
    const lines = { ...systems, across: noAxis, perGroup: 1, outer: systems.batch };
    const groups = countOf(systems.batch);
    const threads = clamp(
      Math.floor((groups * systems.rows.length) / rowsPerThread),
      1,
      mostThreads,
    );
    const args = { ...lineArguments(lines, places), notes };
    return [launch(kernelOf(systems.dtype), { groups, threads }, args)];
  };
}

interface SurveyOptions extends DeviceOptions {
  task: Task;
  axis: number;
  before: boolean;
  after: boolean;
}

const surveyor: Solver<SurveyOptions, Problem & SurveyOptions> = {
  options: { task: true, axis: true, before: true, after: true, ...deviceOptions },
  inputs: [...inputNames, "notes", "out"],
  takesNumbers: [0, 1, 2],
  problemOf: (inputs, options) => ({
    ...options,
    inputDTypes: inputs.slice(0, 4).map(() => inputs[3].dtype),
    outputs: inputs.slice(4),
  }),
  worksInPlace: () => true,
  plan({ task, axis, before, after }, planner) {
    const { device, threads, inputs, outputs, compile } = planner;
    const [notes, out = inputs[3]] = outputs;
    const frame: Frame = { shape: out.shape, axis, joins: { before, after } };
    const solve = { ...planner, outputs: [out], report: notes.slot };
    return {
      program: compile(
        task(device.target, systemsOfCall(solve, frame), placesOf(solve), threads, notes.slot),
      ),
    };
  },
};

/** Takes a matrix, a right side, and then the notes and perhaps an `out`, which are its outputs too. */
const surveying = new Operation(surveyor);

/** Runs on the given device if that is a CPU. */
export function runSurvey(
  { device, threads }: { device: Device; threads?: number },
  { lower, diagonal, upper }: Diagonals<NdArray | number>,
  { axis, joins }: Frame,
  { task, notes, rhs, out }: { task: Task; notes: Float64Array; rhs: NdArray; out?: NdArray },
): void {
  const cpu = hasThreadGroups(device.target) ? getDevice() : device;
  const outs = out === undefined ? [notes] : [notes, out];
  const options = { device: cpu, threads, task, axis, ...joins };
  surveying.run([lower, diagonal, upper, rhs, ...outs], outs, options);
}
