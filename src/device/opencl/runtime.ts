import { OutOfMemoryError } from "../../array/errors.ts";
import type { Procedure } from "../../kernel/ir.ts";
import type { Target } from "../../kernel/target.ts";
import type { Device } from "../device.ts";
import type { Handle } from "../gpu/binding.ts";
import type { Driver, Resource, Stream } from "../gpu/driver.ts";
import { entryName } from "../gpu/printer.ts";
import { GpuDevice } from "../gpu/runtime.ts";
import { KernelCache } from "../host/kernel-cache.ts";
import { hostFreeBytes } from "../host/processor.ts";
import { constants as c, loadOpenCl, type OpenCl } from "./api.ts";
import { chooseHardware, listHardware, type Hardware } from "./hardware.ts";
import { OpenClPrinter } from "./printer.ts";
import { Programs } from "./programs.ts";
import { OpenClStream } from "./stream.ts";

export function openOpenCl(): Device {
  const cl = loadOpenCl();
  const hardware = chooseHardware(listHardware(cl), process.env.MANYCORE_OPENCL_DEVICE);
  // PoCL has a cache of its own, and compiles each kernel a second time when asked for its binary.
  const cache = hardware.isCpu ? undefined : new KernelCache();
  return new GpuDevice(new OpenClDriver(cl, hardware, cache));
}

export class OpenClDriver implements Driver {
  readonly name = "opencl";
  readonly description: string;
  readonly target: Target;
  readonly #context: Handle;
  /** Maps and unmaps pinned memory, apart from all other work. */
  readonly #mappingQueue: Handle;
  readonly #programs: Programs;
  #allocatedBytes = 0;

  constructor(
    private readonly cl: OpenCl,
    private readonly hardware: Hardware,
    cache?: KernelCache,
  ) {
    const { handle, name, target, memoryBytes } = hardware;
    const memory = `${(memoryBytes / 2 ** 30).toFixed(1)} GiB`;
    const lack = target.features.has("float64") ? "" : ", no float64";
    this.description = `${name}, ${target.processors} compute units, ${memory}${lack}`;
    this.target = target;
    this.#context = cl.clCreateContext(null, 1, BigUint64Array.of(handle), null, null);
    this.#mappingQueue = this.#createQueue();
    this.#programs = new Programs(cl, this.#context, hardware, cache);
  }

  /** OpenCL cannot say what is free, so this counts what this process holds. */
  freeBytes(): number {
    const { memoryBytes, maxBufferBytes, isCpu } = this.hardware;
    const free = Math.min(memoryBytes - this.#allocatedBytes, maxBufferBytes);
    return isCpu ? Math.min(free, hostFreeBytes()) : free;
  }

  allocate(byteLength: number): Resource {
    // Drivers grant a buffer at once and fail at its first use, where nothing can be done about it.
    if (byteLength > this.freeBytes()) throw new OutOfMemoryError();
    const handle = this.cl.clCreateBuffer(this.#context, c.CL_MEM_READ_WRITE, byteLength, null);
    this.#allocatedBytes += byteLength;
    const release = (): void => {
      this.cl.clReleaseMemObject(handle);
      this.#allocatedBytes -= byteLength;
    };
    return { handle, release };
  }

  /** OpenCL's idiom: a buffer over the host's pages, mapped for as long as it lives. */
  pin(address: Handle, byteLength: number): Resource {
    const [cl, queue] = [this.cl, this.#mappingQueue];
    const handle = cl.clCreateBuffer(this.#context, c.CL_MEM_USE_HOST_PTR, byteLength, address);
    const [blocking, access] = [1, c.CL_MAP_READ | c.CL_MAP_WRITE];
    try {
      cl.clEnqueueMapBuffer(queue, handle, blocking, access, 0, byteLength, 0, null, null);
    } catch (error) {
      cl.clReleaseMemObject(handle);
      throw error;
    }
    const release = (): void => {
      cl.clEnqueueUnmapMemObject(queue, handle, address, 0, null, null);
      cl.clFinish(queue);
      cl.clReleaseMemObject(handle);
    };
    return { handle, release };
  }

  load(procedure: Procedure): Resource {
    const program = this.#programs.create(this.print(procedure));
    const handle = this.cl.clCreateKernel(program, entryName(procedure));
    // The program lasts until its kernel is released too.
    this.cl.clReleaseProgram(program);
    return { handle, release: () => this.cl.clReleaseKernel(handle) };
  }

  /** The OpenCL C that a kernel compiles from. */
  print(procedure: Procedure): string {
    return new OpenClPrinter(procedure).print();
  }

  createStream(): Stream {
    return new OpenClStream(this.cl, this.#createQueue());
  }

  #createQueue(): Handle {
    return this.cl.clCreateCommandQueue(this.#context, this.hardware.handle, 0n);
  }
}
