import { DeviceError, OutOfMemoryError } from "../../array/errors.ts";
import type { Procedure } from "../../kernel/ir.ts";
import type { Target } from "../../kernel/target.ts";
import type { Device } from "../device.ts";
import type { Handle } from "../gpu/binding.ts";
import type { Driver, LoadedKernel, Resource, Stream } from "../gpu/driver.ts";
import { Owner } from "../gpu/owner.ts";
import { entryName } from "../gpu/printer.ts";
import { GpuDevice } from "../gpu/runtime.ts";
import { keepingEnvironment } from "../host/foreign-library.ts";
import { KernelCache } from "../host/kernel-cache.ts";
import { hostFreeBytes } from "../host/processor.ts";
import { constants as c, loadOpenCl, type OpenCl } from "./api.ts";
import { CoarsePrinter } from "./coarse-printer.ts";
import { chooseHardware, listHardware, type Hardware } from "./hardware.ts";
import { OpenClPrinter } from "./printer.ts";
import { Programs } from "./programs.ts";
import { OpenClStream } from "./stream.ts";

export function openOpenCl(): Device {
  const cl = loadOpenCl();
  const all = keepingEnvironment(() => listHardware(cl));
  const hardware = chooseHardware(all, process.env.MANYCORE_OPENCL_DEVICE);
  // PoCL has a cache of its own, and compiles each kernel a second time when asked for its binary.
  const cache = hardware.isCpu ? undefined : new KernelCache();
  return new GpuDevice(new OpenClDriver(cl, hardware, cache));
}

export class OpenClDriver implements Driver {
  readonly name = "opencl";
  readonly description: string;
  readonly target: Target;
  readonly #owner = new Owner();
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
    this.#owner.own(this.#context, cl.clReleaseContext);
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
    const buffer = this.#owner.own(handle, this.cl.clReleaseMemObject);
    this.#allocatedBytes += byteLength;
    const release = (): void => {
      buffer.release();
      this.#allocatedBytes -= byteLength;
    };
    return { handle, release };
  }

  /** OpenCL's idiom: a buffer over the host's pages, mapped for as long as it lives. */
  pin(address: Handle, byteLength: number): Resource {
    const [cl, queue] = [this.cl, this.#mappingQueue];
    const handle = cl.clCreateBuffer(this.#context, c.CL_MEM_USE_HOST_PTR, byteLength, address);
    const buffer = this.#owner.own(handle, cl.clReleaseMemObject);
    const [blocking, access] = [1, c.CL_MAP_READ | c.CL_MAP_WRITE];
    try {
      cl.clEnqueueMapBuffer(queue, handle, blocking, access, 0, byteLength, 0, null, null);
    } catch (error) {
      buffer.release();
      throw error;
    }
    const release = (): void => {
      cl.clEnqueueUnmapMemObject(queue, handle, address, 0, null, null);
      cl.clFinish(queue);
      buffer.release();
    };
    return { handle, release };
  }

  /** How many threads a kernel may have depends on its registers, so only compiling it tells. */
  load(procedure: Procedure): LoadedKernel {
    const { cl, hardware } = this;
    const limit = new BigUint64Array(1);
    let groupSize = Math.min(procedure.groupSize, hardware.maxThreads);
    for (; groupSize > 0; groupSize = Number(limit[0])) {
      const program = this.#programs.create(this.print(procedure, groupSize));
      const handle = cl.clCreateKernel(program, entryName(procedure));
      const kernel = this.#owner.own(handle, cl.clReleaseKernel);
      // The program lasts until its kernel is released too.
      cl.clReleaseProgram(program);
      cl.clGetKernelWorkGroupInfo(handle, hardware.handle, c.CL_KERNEL_WORK_GROUP_SIZE, 8, limit);
      if (groupSize <= limit[0]) return { ...kernel, groupSize };
      kernel.release();
    }
    const need = `${procedure.name} needs ${procedure.groupSize} threads to a group`;
    throw new DeviceError(`${need}, and ${hardware.name} cannot run it with even one`);
  }

  /** The OpenCL C that a kernel compiles from. */
  print(procedure: Procedure, threads: number): string {
    const isWhole = threads === procedure.groupSize;
    return (isWhole ? new OpenClPrinter(procedure) : new CoarsePrinter(procedure, threads)).print();
  }

  createStream(): Stream {
    return new OpenClStream(this.cl, this.#createQueue());
  }

  #createQueue(): Handle {
    const queue = this.cl.clCreateCommandQueue(this.#context, this.hardware.handle, 0n);
    this.#owner.own(queue, this.cl.clReleaseCommandQueue);
    this.#owner.prepareExit(this.cl.clFinish, queue);
    return queue;
  }
}
