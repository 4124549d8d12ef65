/** A factorization's matrix, or its transpose, in one dtype: what it keeps, and its solves. */
import { product } from "../../array/arithmetic.ts";
import { arrayClassOf, isComplex, partsOf } from "../../array/dtype.ts";
import type { DType, FloatArray } from "../../array/dtype.ts";
import type { CheckedArray, NdArray } from "../../array/ndarray.ts";
import { copyOf, type AnyArray, type Operation, type OptionNames } from "../../call/index.ts";
import { freshArray, markUnchanging, threadLimit, waitingDevice } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { HostMatrix, repeatedZero } from "../any-band/host-matrix.ts";
import { tridiagonalOptions } from "../any-band/solver.ts";
import type { FactorChoices, TridiagonalOptions } from "../any-band/solver.ts";
import { wholeFrame } from "../any-band/systems.ts";
import type { Experience } from "../failure.ts";
import type { Subject } from "../survey.ts";
import type { Matrix } from "./matrix.ts";

export type FormOptions<Task> = TridiagonalOptions & FactorChoices<Task>;
export const formOptions: OptionNames<FormOptions<unknown>> = {
  ...tridiagonalOptions,
  firstMethod: true,
  task: true,
  writesNotes: true,
  keepsRhs: true,
};

type FormCall<Task> = [
  inputs: (AnyArray | number)[],
  outs: (AnyArray | undefined)[],
  options: FormOptions<Task>,
];

/** How a short matrix on a CPU keeps its elimination on record. The records are the tasks' notes. */
export interface Recorder<Task> {
  /** Solves one system, and fills in the records, which start as zeros. */
  readonly record: Task;
  /** Solves any systems of that matrix from them. */
  readonly repeat: Task;
  /** The most systems that it solves sooner than a tile does. */
  readonly maxSystems: number;
  /** The numbers on record. */
  lengthFor(rows: number): number;
}

/** A longer system is solved sooner by splitting it. */
const maxRecordedRows = 4096;

/** What all forms of a factorization share. */
export type Setting = Omit<Subject, "matrix"> & Pick<TridiagonalOptions, "cluster">;

/** (re + i·im)·2^exponent. */
export type Term = Readonly<Record<"re" | "im" | "exponent", number>>;

function inDType(diagonal: CheckedArray | number, dtype: DType): CheckedArray {
  if (typeof diagonal !== "number")
    return diagonal.dtype === dtype ? diagonal : copyOf(diagonal, dtype);
  const data = new (arrayClassOf(dtype))(partsOf(dtype)).fill(diagonal, 0, 1);
  return { data, dtype, shape: [], stride: [], offset: 0 };
}

export abstract class Form<Task = unknown> implements Experience {
  firstMethod = 0;
  isCleared = false;
  /** From the lowest up. */
  protected readonly diagonals: readonly (NdArray | FloatArray | number)[];
  /** The same, for surveys. Over ranks it is only this rank's rows, and serves none. */
  protected readonly onHost: HostMatrix;
  /** The number of rows, if this is one matrix that may go on record. Otherwise 0. */
  readonly #recordedRows: number;
  #records?: FloatArray;
  #isLopsided?: boolean;

  constructor(
    private readonly solving: Pick<Operation<FormOptions<Task>, Experience>, "run" | "runAsync">,
    private readonly recorder: Recorder<Task>,
    protected readonly setting: Setting,
    source: Matrix,
    protected readonly dtype: DType,
  ) {
    const arrays = source.diagonals.map((each) => inDType(each, dtype));
    this.diagonals = arrays.map((own, which) => {
      const given = source.diagonals[which];
      if (typeof given === "number") return given;
      if (!setting.device.sharesHostMemory) markUnchanging(own.data);
      // A call reads a bare typed array sooner.
      return own.shape.length === 1 && !isComplex(dtype) ? own.data : own;
    });
    const { device, threads, frame, cluster } = setting;
    const band = { lower: source.lower, upper: arrays.length - 1 - source.lower, block: 1 };
    const named = wholeFrame(frame, band, false, source.names);
    this.onHost = new HostMatrix(named, arrays, device, threadLimit(device, threads));
    const rows = frame.shape[frame.axis];
    const isLone = cluster === undefined && product(frame.shape) === rows;
    const isShort = rows <= maxRecordedRows && !frame.joins.before;
    this.#recordedRows = isLone && isShort && !hasThreadGroups(device.target) ? rows : 0;
  }

  /** Of the moduli, for each matrix. They are the 1-norms of the transposes. */
  largestRowSums(): Float64Array {
    return this.onHost.largest("norm");
  }

  /** Gives the terms whose sum is a system's determinant. */
  abstract determinants(): (system: number) => Term[];

  /** Whether a solve may report the finding `lopsided`. */
  protected abstract mayBeLopsided(): boolean;

  /** Throws for any matrix that a solve would refuse. */
  check(): void {
    // A matrix whose every row is clearly dominant is not singular, and needs no trial to show it.
    if (this.#mayBeSurveyed() && !this.onHost.largest("weakness").includes(Infinity)) {
      this.#isLopsided = false;
      return;
    }
    this.isCleared = false;
    // Until the matrix is cleared, a solve tries a random right side too.
    if (this.#mayNeedMending()) this.solveOnHost(this.onHost.randomRightSide(), undefined);
    else if (this.#recordedRows > 0) this.#record();
    else this.solveOnHost(this.zeros(), undefined);
  }

  /** A solve of the factorization's own, on arrays of the frame's shape, that waits on any device. */
  solveOnHost(rhs: NdArray, out: NdArray | undefined): void {
    const { device, frame } = this.setting;
    const [inputs, outs, options] = this.#call(rhs, product(frame.shape), out, frame.axis);
    const { firstMethod } = this;
    this.#run([inputs, outs, { ...options, device: waitingDevice(device) }]);
    // Another device has other methods.
    if (waitingDevice(device) !== device) this.firstMethod = firstMethod;
  }

  /** `rhs` has `length` elements. */
  solve(rhs: AnyArray, length: number, out: AnyArray | undefined, axis?: number): AnyArray {
    return this.#run(this.#call(rhs, length, out, axis));
  }

  async solveAsync(
    signal: AbortSignal | undefined,
    ...given: Parameters<Form["solve"]>
  ): Promise<AnyArray> {
    const [x] = await this.solving.runAsync(...this.#call(...given), signal, this);
    return x;
  }

  #run(call: FormCall<Task>): AnyArray {
    return this.solving.run(call[0], call[1], call[2], this)[0];
  }

  #call(rhs: AnyArray, length: number, out: AnyArray | undefined, axis?: number): FormCall<Task> {
    const { device, threads, frame, cluster } = this.setting;
    const { repeat, maxSystems } = this.recorder;
    const keepsRhs = this.#mayNeedMending();
    if (!keepsRhs && length > 0 && length <= maxSystems * this.#recordedRows) {
      const inputs = [...this.diagonals, rhs, this.#records ?? this.#record()];
      return [inputs, [out], { device, threads, axis, task: repeat }];
    }
    const [periodic, { firstMethod }] = [frame.joins.before, this];
    return [
      [...this.diagonals, rhs],
      [out],
      { device, threads, axis, periodic, cluster, firstMethod, keepsRhs },
    ];
  }

  #mayBeSurveyed(): boolean {
    return this.setting.cluster === undefined && !this.setting.frame.shape.includes(0);
  }

  /** Mending a lopsided solve takes its right side, and records would not report the need. */
  #mayNeedMending(): boolean {
    return (this.#isLopsided ??= this.#mayBeSurveyed() && this.mayBeLopsided());
  }

  #record(): FloatArray {
    const [{ device, threads, frame }, { recorder }] = [this.setting, this];
    const length = recorder.lengthFor(this.#recordedRows);
    const records = freshArray(device, this.dtype, [length], "zeros").data;
    this.#run([
      [...this.diagonals, this.zeros(), records],
      [undefined, records],
      { device, threads, axis: frame.axis, task: recorder.record, writesNotes: true },
    ]);
    return (this.#records = records);
  }

  /** A right side that takes no memory. */
  protected zeros(): CheckedArray {
    return repeatedZero(this.dtype, this.setting.frame.shape);
  }
}
