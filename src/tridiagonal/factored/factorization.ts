/** Matrices of any band that are kept for many solves. */
import { product } from "../../array/arithmetic.ts";
import { checkAxis, checkFlag, checkNoOptions } from "../../array/checks.ts";
import { floatTypeOf, realOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape, type ArrayKind, type NdArray } from "../../array/ndarray.ts";
import { asyncOptions, checkOptions, commonDType } from "../../call/index.ts";
import { deviceFor, inputLayout } from "../../call/index.ts";
import type {
  AnyArray,
  AsyncOptions,
  Hints,
  OptionNames,
  Result,
  Widened,
} from "../../call/index.ts";
import { tridiagonalOptions, type TridiagonalOptions } from "../any-band/solver.ts";
import { recordOf } from "../math/strip.ts";
import type { Coefficients, Output } from "../operands.ts";
import { estimateConditions } from "./condition.ts";
import { logDeterminants } from "./determinant.ts";
import type { Form, Setting } from "./form.ts";
import { copiesOf, frameOf, transposeOf, type Matrix } from "./matrix.ts";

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

/** What differs between the widths of a band. */
export interface Factored {
  /** The function that makes the factorization, for messages. */
  readonly maker: string;
  readonly newForm: (setting: Setting, source: Matrix, dtype: DType) => Form;
}

/**
 * From `factorTridiagonal` or `factorBanded`. It needs no clean-up. `D` is the least dtype of its
 * solutions.
 */
export class Factorization<D extends DType = DType> {
  readonly #matrix: Matrix;
  readonly #makeForm: Factored["newForm"];
  readonly #solveHints: Hints;
  readonly #setting: Setting;
  readonly #axis?: number;
  readonly #kinds: ArrayKind[];
  readonly #dtype: DType;
  /** Of the matrix and of its transpose, by the dtype of the right side. */
  readonly #forms: Partial<Record<DType, Form>>[] = [{}, {}];

  /** @internal */
  constructor(
    { maker, newForm }: Factored,
    given: { diagonals: readonly Coefficients[]; names: readonly string[]; lower: number },
    unchecked: FactorOptions,
  ) {
    const options = checkOptions(unchecked, factorOptions, factorHints);
    const { axis, threads, cluster } = options;
    const device = deviceFor(options.device, given.diagonals);
    const diagonals = copiesOf(given.diagonals, given.names);
    const matrix = (this.#matrix = { diagonals, names: given.names, lower: given.lower });
    const misplaced = recordOf(Object.keys(factorOptions), () => `it in ${maker}`);
    this.#solveHints = { ...misplaced, signal: "solveAsync" };
    this.#makeForm = newForm;
    this.#kinds = diagonals.filter((each) => typeof each !== "number");
    this.#dtype = commonDType(this.#kinds);
    this.#setting = { device, threads, cluster, frame: frameOf(matrix, options) };
    this.#axis = axis;
    this.#form(this.#dtype, false).check();
  }

  /** The number of rows. */
  get size(): number {
    const { shape, axis } = this.#setting.frame;
    return shape[axis];
  }

  /** Solves for one more right side. With `out` of the matrix's dtype, a repeat allocates no array. */
  solve<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: FactorSolveOptions<Out> = {},
  ): Result<Rhs, Out, Widened<D, Rhs>> {
    const { out, transposed } = checkOptions(options, solveOptions, this.#solveHints);
    const { dtype, shape } = this.#checkRhs(rhs);
    return this.#form(dtype, transposed).solve(rhs, product(shape), out, this.#axis) as never;
  }

  /** The same, leaving the event loop free. The arrays must be left alone until it settles. */
  async solveAsync<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
    rhs: Rhs,
    options: FactorSolveOptions<Out> & AsyncOptions = {},
  ): Promise<Result<Rhs, Out, Widened<D, Rhs>>> {
    const { out, transposed, signal } = checkOptions(
      options,
      { ...solveOptions, ...asyncOptions },
      this.#solveHints,
    );
    const { dtype, shape } = this.#checkRhs(rhs);
    const form = this.#form(dtype, transposed);
    return (await form.solveAsync(signal, rhs, product(shape), out, this.#axis)) as never;
  }

  /**
   * A lower bound on each matrix's condition number in the 1-norm, seldom under a third of it. The
   * result has the shape of the batch, which for one matrix is `[]`.
   */
  conditionEstimate(): NdArray<"float64", ArrayBuffer> {
    checkNoOptions(arguments, 0);
    this.#checkWhole("a condition estimate");
    const { shape, axis } = this.#setting.frame;
    const forms = [false, true].map((transposed) => this.#form(this.#dtype, transposed));
    const data = estimateConditions(forms, this.#dtype, this.#setting);
    return { data, dtype: "float64", shape: shape.toSpliced(axis, 1) };
  }

  /** Each determinant as sign·exp(logAbs), in arrays of the batch's shape. A sign has modulus 1. */
  logDeterminant(): {
    sign: NdArray<"float64" | "complex128", ArrayBuffer>;
    logAbs: NdArray<"float64", ArrayBuffer>;
  } {
    checkNoOptions(arguments, 0);
    this.#checkWhole("a determinant");
    return logDeterminants(this.#form(this.#dtype, false), this.#dtype, this.#setting);
  }

  #checkRhs(given: AnyArray): ArrayKind {
    const [dtype, axis] = [floatTypeOf(given), this.#axis ?? -1];
    const rhs =
      dtype === undefined
        ? inputLayout(given, "rhs")
        : { dtype, shape: [(given as FloatArray).length] };
    if (rhs.shape[checkAxis(axis, rhs.shape.length)] === this.size) return rhs;
    const expected = `expected ${this.size} rows along axis ${axis}`;
    throw new ArgumentError(`rhs has shape ${formatShape(rhs.shape)}; ${expected}`);
  }

  /** The form that solves for a right side of this dtype. */
  #form(ofRhs: DType, transposed = false): Form {
    const forms = this.#forms[Number(checkFlag(transposed, "transposed"))];
    return (forms[ofRhs] ??= this.#newForm(ofRhs, transposed));
  }

  #newForm(ofRhs: DType, transposed: boolean): Form {
    const dtype = commonDType([...this.#kinds, { dtype: ofRhs, shape: [] }]);
    if (dtype !== ofRhs) return this.#form(dtype, transposed);
    if (transposed) this.#checkWhole("a transposed solve");
    const source = transposed ? transposeOf(this.#matrix, this.#setting.frame) : this.#matrix;
    const form = this.#makeForm(this.#setting, source, dtype);
    // Rounding to another precision can make a matrix singular.
    form.isCleared = realOf(dtype) === realOf(this.#dtype);
    return form;
  }

  #checkWhole(purpose: string): void {
    if (this.#setting.cluster === undefined) return;
    throw new ArgumentError(`${purpose} needs the whole matrix; this one is split over a cluster`);
  }
}
