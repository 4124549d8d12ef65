import { product } from "../array/arithmetic.ts";
import { bytesOf, type DType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkArray, type ArrayInput, type NdArray } from "../array/ndarray.ts";
import { packedData } from "./copy.ts";
import type { Device } from "./device.ts";
import { freshArray } from "./fresh-array.ts";
import { download, runJob, runJobAsync, upload } from "./job.ts";
import type { DeviceMemory } from "./memory.ts";
import { poolOf, type Loan } from "./pool.ts";
import { getDevice, type DeviceOptions } from "./select.ts";

/** Gives back the memory of arrays that were dropped without `dispose`, once the event loop turns. */
export const forgotten = new FinalizationRegistry<() => void>((giveBack) => giveBack());

/** A packed array that stays on a device between calls. Its content starts undefined. */
export class DeviceArray {
  readonly shape: readonly number[];
  #loan?: Loan;

  constructor(
    readonly device: Device,
    readonly dtype: DType,
    shape: readonly number[],
  ) {
    this.shape = Object.freeze([...shape]);
    this.#loan = poolOf(device).borrow(product(shape) * bytesOf(dtype));
    forgotten.register(this, this.#loan.release, this);
  }

  get memory(): DeviceMemory {
    if (this.#loan === undefined) throw new ArgumentError("the device array has been disposed");
    return this.#loan.memory;
  }

  /** A fresh copy on the host. */
  read(): NdArray {
    const result = freshArray(this.device, this.dtype, this.shape);
    runJob(this.device, download(this.memory, result.data));
    return result;
  }

  async readAsync(): Promise<NdArray> {
    const result = freshArray(this.device, this.dtype, this.shape);
    await runJobAsync(this.device, download(this.memory, result.data));
    return result;
  }

  /** Gives the memory back for other calls to use. No asynchronous call may still be using the array. */
  dispose(): void {
    forgotten.unregister(this);
    this.#loan?.release();
    this.#loan = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Copies an array to a device, where calls that are given it run and leave their results. */
export function toDevice(x: ArrayInput, device?: DeviceOptions["device"]): DeviceArray {
  const array = checkArray(x, "x");
  const result = new DeviceArray(getDevice(device), array.dtype, array.shape);
  runJob(result.device, upload(packedData(array), result.memory));
  return result;
}

/** The device for a call: the one that holds its device arrays, or else the one asked for. */
export function deviceFor(asked: DeviceOptions["device"], ...operands: unknown[]): Device {
  let device = asked === undefined ? undefined : getDevice(asked);
  for (const operand of operands) {
    if (!(operand instanceof DeviceArray)) continue;
    device ??= operand.device;
    if (device === operand.device) continue;
    const where = `an array is on ${operand.device.name}, but the call runs on ${device.name}`;
    throw new ArgumentError(`${where}; move it with toDevice(array.read(), device)`);
  }
  return device ?? getDevice();
}
