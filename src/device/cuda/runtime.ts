import { DeviceError } from "../../array/errors.ts";
import type { Procedure } from "../../kernel/ir.ts";
import type { Target } from "../../kernel/target.ts";
import type { Device } from "../device.ts";
import { cString, type Handle, type Library } from "../gpu/binding.ts";
import type { Driver, LoadedKernel, Resource, Stream } from "../gpu/driver.ts";
import { Owner } from "../gpu/owner.ts";
import { entryName } from "../gpu/printer.ts";
import { GpuDevice } from "../gpu/runtime.ts";
import { gpuTarget } from "../gpu/target.ts";
import { KernelCache } from "../host/kernel-cache.ts";
import { localRank } from "../host/launcher.ts";
import { bindContext, bindSetup, constants as c, type Context, type Setup } from "./api.ts";
import { loadDriver } from "./libraries.ts";
import { findNvrtc, type Nvrtc } from "./nvrtc.ts";
import { CudaPrinter } from "./printer.ts";
import { CudaStream } from "./stream.ts";

export function openCuda(): Device {
  return new GpuDevice(new CudaDriver(loadDriver(), findNvrtc, new KernelCache()));
}

export class CudaDriver implements Driver {
  readonly name = "cuda";
  readonly description: string;
  readonly target: Target;
  readonly #owner = new Owner();
  readonly #cu: Context;
  readonly #compiler: Nvrtc;

  constructor(
    library: Library,
    findCompiler: (architecture: number, driverMajor: number) => Nvrtc,
    private readonly cache: KernelCache,
  ) {
    const setup = bindSetup(library);
    setup.cuInit(0);
    const ordinal = chooseOrdinal(setup.cuDeviceGetCount(), process.env.MANYCORE_CUDA_DEVICE);
    const gpu = setup.cuDeviceGet(ordinal);
    const architecture =
      10 * setup.cuDeviceGetAttribute(c.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu) +
      setup.cuDeviceGetAttribute(c.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu);
    this.#compiler = findCompiler(architecture, Math.floor(setup.cuDriverGetVersion() / 1000));
    this.#cu = bindContext(library, setup, gpu, this.#owner);
    this.target = targetOf(setup, gpu);

    const name = Buffer.alloc(256);
    setup.cuDeviceGetName(name, name.length, gpu);
    const parts = [`GPU ${ordinal}`, `sm_${architecture}`, this.#compiler.name];
    this.description = [cString(name), ...parts].join(", ");
  }

  freeBytes(): number {
    return this.#cu.cuMemGetInfo_v2(new BigUint64Array(1));
  }

  allocate(byteLength: number): Resource {
    return this.#owner.own(this.#cu.cuMemAlloc_v2(byteLength), this.#cu.cuMemFree_v2);
  }

  pin(address: Handle, byteLength: number): Resource {
    this.#cu.cuMemHostRegister_v2(address, byteLength, 0);
    return this.#owner.own(address, this.#cu.cuMemHostUnregister);
  }

  load(procedure: Procedure): LoadedKernel {
    const source = new CudaPrinter(procedure).print();
    const key = KernelCache.key(this.#compiler.name, ...this.#compiler.options, source);
    // An ELF image must be aligned, which a copy is.
    const module = this.#cu.cuModuleLoadData(new Uint8Array(this.#imageOf(key, source)));
    const kernel = this.#cu.cuModuleGetFunction(module, entryName(procedure));
    // Without this a launch may ask for 48 KiB only.
    const sharedLimit = c.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    this.#cu.cuFuncSetAttribute(kernel, sharedLimit, this.target.localBytes);
    const owned = this.#owner.own(module, this.#cu.cuModuleUnload);
    return { ...owned, handle: kernel, groupSize: procedure.groupSize };
  }

  createStream(): Stream {
    const stream = new CudaStream(this.#cu);
    this.#owner.own(stream.handle, this.#cu.cuStreamDestroy_v2);
    this.#owner.prepareExit(this.#cu.cuStreamSynchronize, stream.handle);
    return stream;
  }

  #imageOf(key: string, source: string): Uint8Array {
    const cached = this.cache.get(key);
    if (cached !== undefined) return cached;
    const { image } = this.#compiler.compile(source);
    this.cache.set(key, image);
    return image;
  }
}

/** Ranks on one host take a GPU each, and share them if there are too few. */
function chooseOrdinal(count: number, setting = ""): number {
  if (count === 0) throw new DeviceError("the NVIDIA driver sees no GPU");
  if (setting === "") return localRank() % count;
  if (/^\d+$/.test(setting) && Number(setting) < count) return Number(setting);
  throw new DeviceError(`MANYCORE_CUDA_DEVICE is "${setting}"; expected 0 to ${count - 1}`);
}

function targetOf(setup: Setup, gpu: number): Target {
  const attribute = (name: number): number => setup.cuDeviceGetAttribute(name, gpu);
  const limits = {
    maxGroupSize: attribute(c.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
    subgroupSize: attribute(c.CU_DEVICE_ATTRIBUTE_WARP_SIZE),
    localBytes: attribute(c.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    processors: attribute(c.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
    features: new Set(["float64", "fma"] as const),
  };
  return gpuTarget(limits, attribute(c.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
}
