import { tabulate } from "../array/arithmetic.ts";
import { checkAxis, checkChoice, checkInteger } from "../array/checks.ts";
import { arrayClassOf, isComplex, partsOf, realOf, type DType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkArray, formatShape } from "../array/ndarray.ts";
import type { CheckedArray, NdArray } from "../array/ndarray.ts";
import {
  checkInput,
  copyArray,
  DeviceArray,
  deviceFor,
  zeroedArray,
  runJobAsync,
} from "../device/index.ts";
import type { AnyArray, Device, Result } from "../device/index.ts";
import { Bands, entriesOf, systemsOf } from "./bands.ts";
import { estimateConditions, type Climber } from "./condition.ts";
import { logDeterminantOf } from "./determinant.ts";
import { checkMatrix, commonDType, converted, copyOf, mapDiagonals } from "./operands.ts";
import { onHost, viewOf, type Diagonals, type Frame, type TridiagonalMatrix } from "./operands.ts";
import type { Output } from "./operands.ts";
import { Call, type Experience, type TridiagonalOptions } from "./call.ts";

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

type Matrix = Diagonals<CheckedArray | number>;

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
  const device = deviceFor(options.device, ...Object.values(given));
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
  readonly #forms = new Map<string, { matrix: Diagonals; experience: Experience }>();

  constructor(
    private readonly device: Device,
    private readonly matrix: Matrix,
    private readonly options: FactorOptions,
  ) {
    const isConstant = Object.values(matrix).every((each) => typeof each === "number");
    this.#dtype = commonDType(matrix, isConstant ? "float64" : "float32");
    this.#frame = frameOf(matrix, options);
    const { shape, axis } = this.#frame;
    const zero = new (arrayClassOf(this.#dtype))(partsOf(this.#dtype));
    const zeros = { data: zero, dtype: this.#dtype, shape, stride: shape.map(() => 0), offset: 0 };
    const { matrix: own, experience } = this.#form(this.#dtype, false);
    experience.isCleared = false;
    new Call(device, own, zeros, { ...options, axis, out: undefined }, experience).run();
  }

  /** The number of rows. */
  get size(): number {
    return this.#frame.shape[this.#frame.axis];
  }

  /** Solves for one more right side. With `out` of the matrix's dtype, it allocates no array. */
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
    const [frame, bands] = [this.#frame, this.#bands("a condition estimate")];
    const work = checkArray(zeroedArray(this.device, this.#dtype, frame.shape), "work");
    const vectorOf = entriesOf(work, viewOf(work), frame);
    function* climbers(): Generator<Climber> {
      for (const system of systemsOf(frame))
        yield { band: bands.at(system), vector: vectorOf(system) };
    }
    const solve = (transposed: boolean): unknown =>
      this.#call(work, { out: work, transposed }, frame.axis).run();
    const data = estimateConditions(climbers, this.size, solve);
    return { data, dtype: "float64", shape: frame.shape.toSpliced(frame.axis, 1) };
  }

  /** Each determinant as sign·exp(logAbs), in arrays of the batch's shape. A sign has modulus 1. */
  logDeterminant(): { sign: NdArray; logAbs: NdArray } {
    const [frame, bands] = [this.#frame, this.#bands("a determinant")];
    const shape = frame.shape.toSpliced(frame.axis, 1);
    const parts = isComplex(this.#dtype) ? 2 : 1;
    const sign = zeroedArray(this.device, parts === 2 ? "complex128" : "float64", shape);
    const logAbs = zeroedArray(this.device, "float64", shape);
    let which = 0;
    for (const system of systemsOf(frame)) {
      const determinant = logDeterminantOf(bands.at(system), this.size, frame.joins.before);
      sign.data.set(determinant.sign.slice(0, parts), which * parts);
      logAbs.data[which++] = determinant.logAbs;
    }
    return { sign, logAbs };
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
    const { matrix, experience } = this.#form(commonDType(this.matrix, rhs.dtype), transposed);
    return new Call(device, matrix, rhs, { ...this.options, axis, out }, experience);
  }

  #form(dtype: DType, transposed: boolean): { matrix: Diagonals; experience: Experience } {
    const key = transposed ? `${dtype} transposed` : dtype;
    let form = this.#forms.get(key);
    if (form === undefined) {
      const source = transposed ? transposeOf(this.matrix, this.#frame) : this.matrix;
      const matrix = mapDiagonals(source, (each, name) => converted(each, dtype, name));
      // Rounding to another precision can make a matrix singular.
      const experience = { firstMethod: 0, isCleared: realOf(dtype) === realOf(this.#dtype) };
      this.#forms.set(key, (form = { matrix, experience }));
    }
    return form;
  }

  #bands(purpose: string): Bands {
    this.#checkWhole(purpose);
    return new Bands(this.#form(this.#dtype, false).matrix, this.#frame);
  }

  #checkWhole(purpose: string): void {
    if (this.options.cluster === undefined) return;
    throw new ArgumentError(`${purpose} needs the whole matrix; this one is split over a cluster`);
  }
}

/** The smallest right side that the matrix can be given. */
function frameOf(
  matrix: Matrix,
  { axis: givenAxis = -1, periodic = false, size }: FactorOptions,
): Frame {
  const shapes = mapDiagonals(matrix, (each) => (typeof each === "number" ? [] : each.shape));
  const batched = Object.values(shapes).filter(({ length }) => length > 1);
  const rank = batched.at(0)?.length ?? 1;
  const axis = rank > 1 ? checkAxis(givenAxis, rank) : 0;
  const rows = size ?? rowsShownBy(shapes.diagonal, axis);
  const lengthAlong = (which: number): number =>
    batched.find((shape) => shape[which] !== 1)?.[which] ?? 1;
  const shape = tabulate(rank, lengthAlong).with(axis, checkInteger(rows, "size"));
  return { shape, axis, joins: { before: periodic, after: periodic } };
}

function rowsShownBy(diagonalShape: readonly number[], axis: number): number {
  if (diagonalShape.length === 1) return diagonalShape[0];
  if (diagonalShape.length > 1 && diagonalShape[axis] !== 1) return diagonalShape[axis];
  throw new ArgumentError("diagonal is constant along the rows; expected the option size");
}

function transposeOf({ lower, diagonal, upper }: Matrix, frame: Frame): Matrix {
  return { lower: rolled(upper, 1, frame), diagonal, upper: rolled(lower, -1, frame) };
}

/** Moves each entry `by` rows down, round the ring. Only diagonals with corners need it. */
function rolled(entries: CheckedArray | number, by: 1 | -1, frame: Frame): CheckedArray | number {
  if (typeof entries === "number" || entries.shape.length === 0) return entries;
  const axis = entries.shape.length > 1 ? frame.axis : 0;
  const rows = frame.shape[frame.axis];
  if (entries.shape[axis] !== rows || rows < 2) return entries;
  const result = copyOf(entries);
  const part = (array: CheckedArray, start: number, length: number): CheckedArray => {
    return { ...array, shape: array.shape.with(axis, length), offset: start * array.stride[axis] };
  };
  const cut = (rows + by) % rows;
  copyArray(part(entries, 0, rows - cut), part(result, cut, rows - cut));
  copyArray(part(entries, rows - cut, cut), part(result, 0, cut));
  return result;
}
