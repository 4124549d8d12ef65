/** A factorization's matrix, or its transpose, in one dtype: what it keeps, and its solves. */
import { product } from "../../array/arithmetic.ts";
import { arrayClassOf, isComplex, partsOf } from "../../array/dtype.ts";
import type { DType, FloatArray } from "../../array/dtype.ts";
import type { CheckedArray, NdArray } from "../../array/ndarray.ts";
import { copyOf, type AnyArray, type Operation } from "../../call/index.ts";
import { markUnchanging, threadLimit, waitingDevice } from "../../device/index.ts";
import { HostMatrix, repeatedZero } from "../any-band/host-matrix.ts";
import { wholeFrame } from "../any-band/systems.ts";
import type { Experience } from "../failure.ts";
import type { FactorChoices, TridiagonalOptions } from "../solver.ts";
import type { Subject } from "../survey.ts";
import type { Matrix } from "./matrix.ts";

export type FormOptions = TridiagonalOptions & FactorChoices;
export type FormCall = [
  inputs: (AnyArray | number)[],
  outs: (AnyArray | undefined)[],
  options: FormOptions,
];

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

export abstract class Form implements Experience {
  firstMethod = 0;
  isCleared = false;
  /** From the lowest up. */
  protected readonly diagonals: readonly (NdArray | FloatArray | number)[];
  /** The same, for surveys. Over ranks it is only this rank's rows, and serves none. */
  protected readonly onHost: HostMatrix;

  constructor(
    private readonly solving: Pick<Operation<FormOptions, Experience>, "run" | "runAsync">,
    protected readonly setting: Setting,
    source: Matrix,
    protected readonly dtype: DType,
  ) {
    const arrays = source.diagonals.map((each) => inDType(each, dtype));
    this.diagonals = arrays.map((own, which) => {
      const given = source.diagonals[which];
      if (typeof given === "number") return given;
      markUnchanging(own.data);
      // A call reads a bare typed array sooner.
      return own.shape.length === 1 && !isComplex(dtype) ? own.data : own;
    });
    const { device, threads, frame } = setting;
    const band = { lower: source.lower, upper: arrays.length - 1 - source.lower, block: 1 };
    const named = Object.assign(wholeFrame(frame, band), { names: source.names });
    this.onHost = new HostMatrix(named, arrays, device, threadLimit(device, threads));
  }

  /** Of the moduli, for each matrix. They are the 1-norms of the transposes. */
  largestRowSums(): Float64Array {
    return this.onHost.largest("norm");
  }

  /** Gives the terms whose sum is a system's determinant. */
  abstract determinants(): (system: number) => Term[];

  /** Throws for any matrix that a solve would refuse. */
  check(): void {
    const { cluster, frame } = this.setting;
    const mayBeSurveyed = cluster === undefined && !frame.shape.includes(0);
    // A matrix whose every row is clearly dominant is not singular, and needs no trial to show it.
    if (mayBeSurveyed && !this.onHost.largest("weakness").includes(Infinity)) return;
    this.isCleared = false;
    this.trySolving();
  }

  /** Until the matrix is cleared, a solve tries a random right side too. */
  protected trySolving(): void {
    this.solveOnHost(this.zeros(), undefined);
  }

  /** A solve of the factorization's own, on arrays of the frame's shape, that waits on any device. */
  solveOnHost(rhs: NdArray, out: NdArray | undefined): void {
    const { device, frame } = this.setting;
    const [inputs, outs, options] = this.call(rhs, product(frame.shape), out, frame.axis);
    const { firstMethod } = this;
    this.run([inputs, outs, { ...options, device: waitingDevice(device) }]);
    // Another device has other methods.
    if (waitingDevice(device) !== device) this.firstMethod = firstMethod;
  }

  /** `rhs` has `length` elements. */
  solve(rhs: AnyArray, length: number, out: AnyArray | undefined, axis?: number): AnyArray {
    return this.run(this.call(rhs, length, out, axis));
  }

  async solveAsync(
    signal: AbortSignal | undefined,
    ...given: Parameters<Form["solve"]>
  ): Promise<AnyArray> {
    const [x] = await this.solving.runAsync(...this.call(...given), signal, this);
    return x;
  }

  protected run(call: FormCall): AnyArray {
    return this.solving.run(call[0], call[1], call[2], this)[0];
  }

  protected call(
    rhs: AnyArray,
    _length: number,
    out: AnyArray | undefined,
    axis?: number,
  ): FormCall {
    const { device, threads, frame, cluster } = this.setting;
    const [periodic, { firstMethod }] = [frame.joins.before, this];
    return [
      [...this.diagonals, rhs],
      [out],
      { device, threads, axis, periodic, cluster, firstMethod },
    ];
  }

  /** A right side that takes no memory. */
  protected zeros(): CheckedArray {
    return repeatedZero(this.dtype, this.setting.frame.shape);
  }
}
