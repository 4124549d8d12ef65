import { product } from "../../array/arithmetic.ts";
import { checkAxis, checkChoice } from "../../array/checks.ts";
import { arrayClassOf, isComplex, partsOf, realOf } from "../../array/dtype.ts";
import type { DType, FloatArray } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkArray, formatShape, type CheckedArray, type NdArray } from "../../array/ndarray.ts";
import { checkInput, DeviceArray, deviceFor, freshArray, getDevice } from "../../device/index.ts";
import { runJobAsync, threadLimit } from "../../device/index.ts";
import type { AnyArray, Device, Result } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { Call, type Experience, type TridiagonalOptions } from "../call.ts";
import { checkMatrix, commonDType, converted, copyOf, mapDiagonals, onHost } from "../operands.ts";
import type { Diagonals, Frame, Output, TridiagonalMatrix } from "../operands.ts";
import { planFor, type Method, type Task } from "../plan.ts";
import { memoriesOf } from "../reach.ts";
import { estimateConditions } from "./condition.ts";
import { logDeterminantOf, notesPerDeterminant, noteTerms } from "./determinant.ts";
import { findWeakRow } from "./dominance.ts";
import { frameOf, transposeOf, type Matrix } from "./matrix-forms.ts";
import { emptyRecords, maxRecordedRows, maxRepeatedSystems, record, repeat } from "./records.ts";

export interface FactorOptions extends TridiagonalOptions {
  /** The number of rows. Needed only where `diagonal` is constant, and so does not show it. */
  size?: number;
}

export interface FactorSolveOptions<Out> {
  /** Where the solution goes. It may be `rhs`. */
  out?: Out;
  /** Solve Aᵀx = rhs. Nothing is conjugated. */
  transposed?: boolean;
}

/** The matrix or its transpose, in one dtype. */
interface Form extends Experience {
  readonly matrix: Diagonals;
  records?: FloatArray;
}

/** Past this, a trial solve on every core is as quick as one core's look at the rows. */
const maxSurveyedRows = 2 ** 17;

/**
 * Prepares matrices for many solves. It copies them, so later changes do not matter.
 *
 * @throws TridiagonalError if a matrix is singular or not finite.
 */
export function factorTridiagonal(
  matrix: TridiagonalMatrix,
  options: FactorOptions = {},
): TridiagonalFactorization {
  const given = checkMatrix(matrix);
  const device = deviceFor(options.device, given.lower, given.diagonal, given.upper);
  const copies = mapDiagonals(given, (each) =>
    typeof each === "number" ? each : each instanceof DeviceArray ? onHost(each) : copyOf(each),
  );
  return new TridiagonalFactorization(device, copies, { ...options, device });
}

/** From `factorTridiagonal`. It needs no clean-up. */
export class TridiagonalFactorization {
  readonly #frame: Frame;
  readonly #dtype: DType;
  /** The matrix and its transpose, in each dtype that a right side has asked for. */
  readonly #forms = new Map<string, Form>();

  constructor(
    private readonly device: Device,
    private readonly matrix: Matrix,
    private readonly options: FactorOptions,
  ) {
    const isConstant = Object.values(matrix).every((each) => typeof each === "number");
    this.#dtype = commonDType(matrix, isConstant ? "float64" : "float32");
    this.#frame = frameOf(matrix, options);
    if (this.#isClearlyDominant()) return;
    const form = this.#form(this.#dtype, false);
    form.isCleared = false;
    if (this.#mayRecord()) this.#record(form);
    else this.#solveForZero(form);
  }

  /** The number of rows. */
  get size(): number {
    return this.#frame.shape[this.#frame.axis];
  }

  /** Solves for one more right side. With `out` of the matrix's dtype, a repeat allocates no array. */
  solve<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: FactorSolveOptions<Out> = {},
  ): Result<Rhs, Out> {
    return this.#call(rhs, options).run() as Result<Rhs, Out>;
  }

  /** The same, leaving the event loop free. The arrays must be left alone until it settles. */
  async solveAsync<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: FactorSolveOptions<Out> = {},
  ): Promise<Result<Rhs, Out>> {
    return (await runJobAsync(this.device, this.#call(rhs, options).job())) as Result<Rhs, Out>;
  }

  /**
   * A lower bound on each matrix's condition number in the 1-norm, seldom under a third of it. The
   * result has the shape of the batch, which for one matrix is `[]`.
   */
  conditionEstimate(): NdArray {
    this.#checkWhole("a condition estimate");
    const { shape, axis } = this.#frame;
    const [rhs, x] = [0, 1].map(() => checkArray(freshArray(this.device, this.#dtype, shape), "x"));
    const solves = [false, true].map((transposed) => this.#call(rhs, { out: x, transposed }, axis));
    const data = estimateConditions({
      systems: product(this.#batchShape),
      rows: this.size,
      survey: (method, notes) => this.#survey(method, notes, x, rhs),
      solve: (transposed) => void solves[Number(transposed)].run(),
    });
    return { data, dtype: "float64", shape: this.#batchShape };
  }

  /** Each determinant as sign·exp(logAbs), in arrays of the batch's shape. A sign has modulus 1. */
  logDeterminant(): { sign: NdArray; logAbs: NdArray } {
    this.#checkWhole("a determinant");
    const shape = this.#batchShape;
    const notes = new Float64Array(product(shape) * notesPerDeterminant);
    this.#survey(noteTerms, notes);
    const parts = isComplex(this.#dtype) ? 2 : 1;
    const sign = freshArray(this.device, parts === 2 ? "complex128" : "float64", shape);
    const logAbs = freshArray(this.device, "float64", shape);
    const kind = { rows: this.size, periodic: this.#frame.joins.before };
    for (let system = 0; system < logAbs.data.length; system++) {
      const determinant = logDeterminantOf(notes, system, kind);
      for (let part = 0; part < parts; part++)
        sign.data[system * parts + part] = determinant.sign[part];
      logAbs.data[system] = determinant.logAbs;
    }
    return { sign, logAbs };
  }

  get #batchShape(): number[] {
    return this.#frame.shape.toSpliced(this.#frame.axis, 1);
  }

  #call(
    given: AnyArray,
    { out, transposed = false }: FactorSolveOptions<Output | undefined>,
    axis = this.options.axis,
  ): Call {
    if (checkChoice(transposed, "transposed", [false, true]))
      this.#checkWhole("a transposed solve");
    const rhs = checkInput(given, "rhs");
    if (rhs.shape[checkAxis(axis ?? -1, rhs.shape.length)] !== this.size) {
      const expected = `expected ${this.size} rows along axis ${axis ?? -1}`;
      throw new ArgumentError(`rhs has shape ${formatShape(rhs.shape)}; ${expected}`);
    }
    const device = deviceFor(this.device, rhs, out);
    const form = this.#form(commonDType(this.matrix, rhs.dtype), transposed);
    const repeats = product(rhs.shape) <= maxRepeatedSystems * this.size && this.#mayRecord();
    const task = repeats
      ? { method: repeat, notes: form.records ?? this.#record(form) }
      : undefined;
    const { periodic, threads, cluster } = this.options;
    const options = { axis, periodic, threads, cluster, out };
    return new Call(device, form.matrix, rhs, options, form, task);
  }

  #form(dtype: DType, transposed: boolean): Form {
    const key = transposed ? `${dtype} transposed` : dtype;
    let form = this.#forms.get(key);
    if (form === undefined) {
      const source = transposed ? transposeOf(this.matrix, this.#frame) : this.matrix;
      const matrix = mapDiagonals(source, (each, name) => converted(each, dtype, name));
      // Rounding to another precision can make a matrix singular.
      const isCleared = realOf(dtype) === realOf(this.#dtype);
      this.#forms.set(key, (form = { matrix, firstMethod: 0, isCleared }));
    }
    return form;
  }

  /** Whether this process holds all of just one matrix, of some rows but not too many. */
  #isLone(maxRows: number): boolean {
    const isWhole = this.options.cluster === undefined && product(this.#frame.shape) === this.size;
    return isWhole && this.size > 0 && this.size <= maxRows;
  }

  #mayRecord(): boolean {
    const isOnCpu = !hasThreadGroups(this.device.target);
    return isOnCpu && !this.#frame.joins.before && this.#isLone(maxRecordedRows);
  }

  #isClearlyDominant(): boolean {
    if (!this.#isLone(maxSurveyedRows)) return false;
    const notes = new Float64Array(1);
    this.#survey(findWeakRow, notes);
    return notes[0] === 0;
  }

  #record(form: Form): FloatArray {
    const notes = emptyRecords(this.device, form.matrix.diagonal.dtype, this.size);
    this.#solveForZero(form, { method: record, notes });
    return (form.records = notes);
  }

  /** Throws for any matrix that another solve would refuse. */
  #solveForZero(form: Form, task?: Task): void {
    const zeros = this.#zeros(form.matrix.diagonal.dtype);
    const options = { ...this.options, axis: this.#frame.axis, out: undefined };
    new Call(this.device, form.matrix, zeros, options, form, task).run();
  }

  #survey(method: Method, notes: Float64Array, rhs = this.#zeros(this.#dtype), out = rhs): void {
    const device = hasThreadGroups(this.device.target) ? getDevice() : this.device;
    const { matrix } = this.#form(this.#dtype, false);
    const solve = { matrix, rhs, out, axis: this.#frame.axis, periodic: this.#frame.joins.before };
    const plan = planFor(device, solve, threadLimit(device, this.options.threads));
    plan.run(memoriesOf(solve), 0, { method, notes });
  }

  /** A right side that takes no memory. */
  #zeros(dtype: DType): CheckedArray {
    const { shape } = this.#frame;
    const data = new (arrayClassOf(dtype))(partsOf(dtype));
    return { data, dtype, shape, stride: shape.map(() => 0), offset: 0 };
  }

  #checkWhole(purpose: string): void {
    if (this.options.cluster === undefined) return;
    throw new ArgumentError(`${purpose} needs the whole matrix; this one is split over a cluster`);
  }
}
