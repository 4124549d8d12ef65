/// <reference lib="esnext.disposable" preserve="true" />
import { product } from "../array/arithmetic.ts";
import { checkNoOptions } from "../array/checks.ts";
import { bytesOf, type DType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import type { NdArray } from "../array/ndarray.ts";
import type { Device } from "./device.ts";
import { freshArray } from "./fresh-array.ts";
import { download, runJob, runJobAsync } from "./job.ts";
import type { DeviceMemory } from "./memory.ts";
import { poolOf, type Loan } from "./pool.ts";

/** Gives back the memory of arrays that were dropped without `dispose`, once the event loop turns. */
export const forgotten = new FinalizationRegistry<() => void>((giveBack) => giveBack());

/** A packed array that stays on a device between calls. Its content starts undefined. */
export class DeviceArray<D extends DType = DType> {
  readonly shape: readonly number[];
  readonly #loan: Loan;
  #isDisposed = false;
  /** The owner, until it disposes of the array, and each call under way. */
  #holders = 1;

  /** @internal Use `toDevice`. */
  constructor(
    readonly device: Device,
    readonly dtype: D,
    shape: readonly number[],
  ) {
    this.shape = Object.freeze([...shape]);
    this.#loan = poolOf(device).borrow(product(shape) * bytesOf(dtype));
    forgotten.register(this, this.#loan.release, this);
  }

  /** @internal */
  get memory(): DeviceMemory {
    if (this.#isDisposed) throw new ArgumentError("the device array has been disposed");
    return this.#loan.memory;
  }

  /** @internal Keeps the memory, whatever `dispose` says, until the function returned is called. */
  hold(): () => void {
    this.#holders++;
    return () => this.#letGo();
  }

  /** A fresh copy on the host. */
  read(): NdArray<D, ArrayBuffer> {
    checkNoOptions(arguments, 0);
    const result = freshArray(this.device, this.dtype, this.shape);
    runJob(this.device, download(this.memory, result.data));
    return result;
  }

  async readAsync(): Promise<NdArray<D, ArrayBuffer>> {
    checkNoOptions(arguments, 0);
    const result = freshArray(this.device, this.dtype, this.shape);
    await runJobAsync(this.device, download(this.memory, result.data)).finally(this.hold());
    return result;
  }

  /** Gives the memory back for other calls to use, as soon as those under way have ended. */
  dispose(): void {
    if (!this.#isDisposed) this.#letGo();
    this.#isDisposed = true;
  }

  #letGo(): void {
    if (--this.#holders > 0) return;
    forgotten.unregister(this);
    this.#loan.release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
