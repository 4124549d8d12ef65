import { product } from "../../array/arithmetic.ts";
import { checkAxis, checkChoice, checkNoOptions } from "../../array/checks.ts";
import { arrayClassOf, isComplex, partsOf, realOf, type DType } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkArray, formatShape, type ArrayKind, type NdArray } from "../../array/ndarray.ts";
import {
  asyncOptions,
  checkOptions,
  commonDType,
  copyOf,
  deviceFor,
  inputLayout,
  Operation,
} from "../../call/index.ts";
import type { AnyArray, AsyncOptions, OptionNames, Result, Widened } from "../../call/index.ts";
import { DeviceArray, freshArray, markUnchanging, type Device } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import type { Experience } from "../failure.ts";
import { checkMatrix, mapDiagonals } from "../operands.ts";
import type { DTypeWith, Frame, Output, TridiagonalMatrix } from "../operands.ts";
import type { Task } from "../schedule.ts";
import { tridiagonalOptions, tridiagonalSolver } from "../solver.ts";
import type { FactorChoices, TridiagonalOptions } from "../solver.ts";
import { estimateConditions } from "./condition.ts";
import { logDeterminantOf, notesPerDeterminant, noteTerms } from "./determinant.ts";
import { findWeakRow } from "./dominance.ts";
import { frameOf, transposeOf, type Matrix } from "./matrix-forms.ts";
import { emptyRecords, maxRecordedRows, maxRepeatedSystems, record, repeat } from "./records.ts";
import type { Survey } from "../survey.ts";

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

const factorOptions: OptionNames<FactorOptions> = { size: true, ...tridiagonalOptions };
const factorHints = { out: "it in each solve", transposed: "it in each solve" };
const solveOptions: OptionNames<FactorSolveOptions<Output>> = { out: true, transposed: true };
const solveHints = {
  ...Object.fromEntries(
    Object.keys(factorOptions).map((name) => [name, "it in factorTridiagonal"]),
  ),
  signal: "solveAsync",
};

const solving = new Operation<TridiagonalOptions & FactorChoices, Experience>({
  ...tridiagonalSolver,
  options: { ...tridiagonalOptions, firstMethod: true, task: true },
});

type SolveArguments = [
  inputs: (AnyArray | number)[],
  outs: (AnyArray | undefined)[],
  options: TridiagonalOptions & FactorChoices,
];

/** The matrix or its transpose, in one dtype. */
interface Form extends Experience {
  readonly dtype: DType;
  readonly matrix: Matrix;
  records?: NdArray;
}

/** How one right side is solved for. */
interface Way {
  readonly form: Form;
  readonly axis: number;
  readonly task?: Task;
}

/** Past this, a trial solve on every core is as quick as one core's look at the rows. */
const maxSurveyedRows = 2 ** 17;

/**
 * Prepares matrices for many solves. It copies them, so later changes do not matter.
 *
 * @throws TridiagonalError if a matrix is singular to working precision, or not finite.
 */
export function factorTridiagonal<M extends TridiagonalMatrix>(
  matrix: M,
  options: FactorOptions = {},
): TridiagonalFactorization<DTypeWith<"float32", M>> {
  checkMatrix(matrix);
  const checked = checkOptions(options, factorOptions, factorHints);
  const device = deviceFor(checked.device, [matrix.lower, matrix.diagonal, matrix.upper]);
  const copies = mapDiagonals(matrix as TridiagonalMatrix, (each, name) => {
    if (typeof each === "number") return each;
    return each instanceof DeviceArray
      ? checkArray(each.read(), name)
      : copyOf(checkArray(each, name));
  });
  return new TridiagonalFactorization(device, copies, { ...checked });
}

/** From `factorTridiagonal`. It needs no clean-up. `D` is the least dtype of its solutions. */
export class TridiagonalFactorization<D extends DType = DType> {
  readonly #frame: Frame;
  readonly #kinds: ArrayKind[];
  readonly #dtype: DType;
  /** The matrix and its transpose, in each dtype that a right side has asked for. */
  readonly #forms = new Map<string, Form>();

  /** @internal */
  constructor(
    private readonly device: Device,
    private readonly matrix: Matrix,
    private readonly options: FactorOptions,
  ) {
    this.#kinds = Object.values(matrix).flatMap((each) => (typeof each === "number" ? [] : each));
    this.#dtype = commonDType(this.#kinds);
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
  ): Result<Rhs, Out, Widened<D, Rhs>> {
    const { out, transposed } = checkOptions(options, solveOptions, solveHints);
    return this.#solve(this.#wayFor(rhs, transposed), rhs, out) as never;
  }

  /** The same, leaving the event loop free. The arrays must be left alone until it settles. */
  async solveAsync<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: FactorSolveOptions<Out> & AsyncOptions = {},
  ): Promise<Result<Rhs, Out, Widened<D, Rhs>>> {
    const { out, transposed, signal } = checkOptions(
      options,
      { ...solveOptions, ...asyncOptions },
      solveHints,
    );
    const way = this.#wayFor(rhs, transposed);
    const [x] = await solving.runAsync(...this.#arguments(way, rhs, out), signal, way.form);
    way.form.isCleared = true;
    return x as never;
  }

  /**
   * A lower bound on each matrix's condition number in the 1-norm, seldom under a third of it. The
   * result has the shape of the batch, which for one matrix is `[]`.
   */
  conditionEstimate(): NdArray<"float64", ArrayBuffer> {
    checkNoOptions(arguments, 0);
    this.#checkWhole("a condition estimate");
    const { shape, axis } = this.#frame;
    const [rhs, x] = [0, 1].map(() => freshArray(this.device, this.#dtype, shape));
    const ways = [false, true].map((transposed) => this.#wayFor(rhs, transposed, axis));
    const data = estimateConditions({
      systems: product(this.#batchShape),
      rows: this.size,
      survey: (task, notes) => this.#survey(task, notes, x, rhs),
      solve: (transposed) => void this.#solve(ways[Number(transposed)], rhs, x),
    });
    return { data, dtype: "float64", shape: this.#batchShape };
  }

  /** Each determinant as sign·exp(logAbs), in arrays of the batch's shape. A sign has modulus 1. */
  logDeterminant(): {
    sign: NdArray<"float64" | "complex128", ArrayBuffer>;
    logAbs: NdArray<"float64", ArrayBuffer>;
  } {
    checkNoOptions(arguments, 0);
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

  /** Checks a right side, and says how to solve for it. */
  #wayFor(given: AnyArray, transposed: unknown = false, axis = this.options.axis ?? -1): Way {
    const isTransposed = checkChoice(transposed, "transposed", [false, true]);
    if (isTransposed) this.#checkWhole("a transposed solve");
    const rhs = inputLayout(given, "rhs");
    if (rhs.shape[checkAxis(axis, rhs.shape.length)] !== this.size) {
      const expected = `expected ${this.size} rows along axis ${axis}`;
      throw new ArgumentError(`rhs has shape ${formatShape(rhs.shape)}; ${expected}`);
    }
    const form = this.#form(commonDType([...this.#kinds, rhs]), isTransposed);
    const repeats = product(rhs.shape) <= maxRepeatedSystems * this.size && this.#mayRecord();
    if (repeats && form.records === undefined) this.#record(form);
    return { form, axis, task: repeats ? repeat : undefined };
  }

  #arguments(
    { form, axis, task }: Way,
    rhs: AnyArray,
    out?: AnyArray,
    notes = form.records!,
  ): SolveArguments {
    const { matrix, firstMethod } = form;
    const { periodic, threads, cluster } = this.options;
    const options = { device: this.device, axis, periodic, threads, cluster, firstMethod, task };
    const inputs = [matrix.lower, matrix.diagonal, matrix.upper, rhs];
    return task === undefined
      ? [inputs, [out], options]
      : [[...inputs, notes], [out, notes], options];
  }

  #solve(way: Way, rhs: AnyArray, out?: AnyArray, notes?: NdArray): AnyArray {
    const [x] = solving.run(...this.#arguments(way, rhs, out, notes), way.form);
    way.form.isCleared = true;
    return x;
  }

  #form(dtype: DType, transposed: boolean): Form {
    const key = transposed ? `${dtype} transposed` : dtype;
    let form = this.#forms.get(key);
    if (form === undefined) {
      const source = transposed ? transposeOf(this.matrix, this.#frame) : this.matrix;
      const matrix = mapDiagonals(source, (each) => {
        if (typeof each === "number") return each;
        const own = each.dtype === dtype ? each : copyOf(each, dtype);
        markUnchanging(own.data);
        return own;
      });
      // Rounding to another precision can make a matrix singular.
      const isCleared = realOf(dtype) === realOf(this.#dtype);
      this.#forms.set(key, (form = { dtype, matrix, firstMethod: 0, isCleared }));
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

  #record(form: Form): void {
    const notes = emptyRecords(this.device, form.dtype, this.size);
    this.#solveForZero(form, record, notes);
    form.records = notes;
  }

  /** Throws for any matrix that another solve would refuse. */
  #solveForZero(form: Form, task?: Task, notes?: NdArray): void {
    this.#solve({ form, axis: this.#frame.axis, task }, this.#zeros(form.dtype), undefined, notes);
  }

  #survey(
    survey: Survey,
    notes: Float64Array,
    rhs = this.#zeros(this.#dtype),
    out?: NdArray,
  ): void {
    const { matrix } = this.#form(this.#dtype, false);
    survey(
      { device: this.device, threads: this.options.threads, matrix, frame: this.#frame },
      notes,
      rhs,
      out,
    );
  }

  /** A right side that takes no memory. */
  #zeros(dtype: DType): NdArray {
    const { shape } = this.#frame;
    const data = new (arrayClassOf(dtype))(partsOf(dtype));
    return { data, dtype, shape, stride: shape.map(() => 0) };
  }

  #checkWhole(purpose: string): void {
    if (this.options.cluster === undefined) return;
    throw new ArgumentError(`${purpose} needs the whole matrix; this one is split over a cluster`);
  }
}
