import { DeviceError } from "../../array/errors.ts";
import { cString, type Handle } from "../gpu/binding.ts";
import { KernelCache } from "../host/kernel-cache.ts";
import { koffi } from "../host/koffi.ts";
import { constants as c, query, statuses, type OpenCl } from "./api.ts";
import type { Hardware } from "./hardware.ts";

/** Turns OpenCL C into built programs, compiling only those that no cache holds. */
export class Programs {
  readonly #devices: BigUint64Array;
  readonly #options: string;

  constructor(
    private readonly cl: OpenCl,
    private readonly context: Handle,
    private readonly hardware: Hardware,
    private readonly cache?: KernelCache,
  ) {
    this.#devices = BigUint64Array.of(hardware.handle);
    const rounding = hardware.roundsCorrectly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "";
    this.#options = `-cl-std=CL1.2 -w${rounding}`;
  }

  create(source: string): Handle {
    const key = KernelCache.key(this.hardware.identity, this.#options, source);
    return this.#restore(key) ?? this.#compile(key, source);
  }

  #restore(key: string): Handle | undefined {
    const binary = this.cache?.get(key);
    if (binary === undefined) return undefined;
    const { cl, context } = this;
    const [starts, lengths] = listOf(binary);
    try {
      return this.#build(
        cl.clCreateProgramWithBinary(context, 1, this.#devices, lengths, starts, null),
      );
    } catch {
      // A driver may change without changing its version. The source still compiles.
      return undefined;
    }
  }

  #compile(key: string, source: string): Handle {
    const text = Buffer.from(source);
    const program = this.cl.clCreateProgramWithSource(this.context, 1, ...listOf(text));
    this.#build(program);
    this.cache?.set(key, this.#binaryOf(program));
    return program;
  }

  #build(program: Handle): Handle {
    const { cl, hardware } = this;
    try {
      cl.clBuildProgram(program, 1, this.#devices, this.#options, null, null);
      return program;
    } catch (error) {
      const log = query((room, answer) =>
        cl.clGetProgramBuildInfo(program, hardware.handle, c.CL_PROGRAM_BUILD_LOG, room, answer),
      );
      cl.clReleaseProgram(program);
      if ((error as Error).cause !== statuses.CL_BUILD_PROGRAM_FAILURE) throw error;
      const reason = cString(log).slice(0, 2000);
      throw new DeviceError(`${hardware.name} could not compile a kernel: ${reason}`);
    }
  }

  #binaryOf(program: Handle): Buffer {
    const size = new BigUint64Array(1);
    this.cl.clGetProgramInfo(program, c.CL_PROGRAM_BINARY_SIZES, size.byteLength, size);
    const binary = Buffer.alloc(Number(size[0]));
    const [starts] = listOf(binary);
    this.cl.clGetProgramInfo(program, c.CL_PROGRAM_BINARIES, starts.byteLength, starts);
    return binary;
  }
}

/** OpenCL takes texts and binaries as a list of addresses and a list of lengths. */
function listOf(bytes: Buffer): [BigUint64Array, BigUint64Array] {
  const starts = BigUint64Array.of(koffi().address(bytes));
  // The list keeps the bytes alive, since the collector cannot see an address.
  return [Object.assign(starts, { bytes }), BigUint64Array.of(BigInt(bytes.length))];
}
