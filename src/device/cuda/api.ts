/** The part of CUDA's driver API that the device uses. A test holds all of it against cuda.h. */
import { DeviceError, OutOfMemoryError } from "../../array/errors.ts";
import { bind, type Bound, type Library, type Parameter } from "../gpu/binding.ts";
import type { Owner } from "../gpu/owner.ts";
import { koffi } from "../host/koffi.ts";

const dimensions = ["uint", "uint", "uint"] as const;

/** These need no context. */
export const setupSignatures = {
  cuInit: ["uint"],
  cuDriverGetVersion: ["int*"],
  cuGetErrorName: ["int", "handle*"],
  cuGetErrorString: ["int", "handle*"],
  cuDeviceGetCount: ["int*"],
  cuDeviceGet: ["int*", "int"],
  cuDeviceGetName: ["pointer", "int", "int"],
  cuDeviceGetAttribute: ["int*", "int", "int"],
  cuDevicePrimaryCtxRetain: ["handle*", "int"],
  cuDevicePrimaryCtxRelease_v2: ["int"],
  cuCtxSetCurrent: ["pointer"],
} as const satisfies Record<string, readonly Parameter[]>;

/** These work in the thread's current context. */
export const contextSignatures = {
  cuMemGetInfo_v2: ["size*", "pointer"],
  cuMemAlloc_v2: ["handle*", "size"],
  cuMemFree_v2: ["u64"],
  cuMemHostRegister_v2: ["pointer", "size", "uint"],
  cuMemHostUnregister: ["pointer"],
  cuMemcpyHtoDAsync_v2: ["u64", "pointer", "size", "pointer"],
  cuMemcpyDtoHAsync_v2: ["pointer", "u64", "size", "pointer"],
  cuMemcpyDtoDAsync_v2: ["u64", "u64", "size", "pointer"],
  cuMemcpy2DAsync_v2: ["pointer", "pointer"],
  cuMemsetD8Async: ["u64", "byte", "size", "pointer"],

  cuModuleLoadData: ["handle*", "pointer"],
  cuModuleUnload: ["pointer"],
  cuModuleGetFunction: ["handle*", "pointer", "string"],
  cuFuncSetAttribute: ["pointer", "int", "int"],
  cuLaunchKernel: [
    "pointer",
    ...dimensions,
    ...dimensions,
    "uint",
    "pointer",
    "pointer",
    "pointer",
  ],

  cuStreamCreate: ["handle*", "uint"],
  cuStreamSynchronize: ["pointer"],
  cuStreamDestroy_v2: ["pointer"],
  cuStreamWaitEvent: ["pointer", "pointer", "uint"],
  cuEventCreate: ["handle*", "uint"],
  cuEventRecord: ["pointer", "pointer"],
  cuEventQuery: ["pointer"],
  cuEventSynchronize: ["pointer"],
  cuEventDestroy_v2: ["pointer"],
} as const satisfies Record<string, readonly Parameter[]>;

export const constants = {
  CUDA_SUCCESS: 0,
  CUDA_ERROR_OUT_OF_MEMORY: 2,
  CUDA_ERROR_NOT_READY: 600,
  CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: 1,
  CU_DEVICE_ATTRIBUTE_WARP_SIZE: 10,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: 16,
  CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: 38,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 76,
  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: 97,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: 8,
  CU_MEMORYTYPE_HOST: 1,
  CU_MEMORYTYPE_DEVICE: 2,
  CU_STREAM_NON_BLOCKING: 1,
  CU_EVENT_DISABLE_TIMING: 2,
} as const;

/** The fields of each structure. All take 8 bytes, an enumeration with its padding. */
export const structures = {
  CUDA_MEMCPY2D: [
    ...["srcXInBytes", "srcY", "srcMemoryType", "srcHost", "srcDevice", "srcArray", "srcPitch"],
    ...["dstXInBytes", "dstY", "dstMemoryType", "dstHost", "dstDevice", "dstArray", "dstPitch"],
    ...["WidthInBytes", "Height"],
  ],
};

export type Setup = Bound<typeof setupSignatures>;
export type Context = Bound<typeof contextSignatures>;

export function bindSetup(library: Library): Setup {
  const setup: Setup = bind(library, setupSignatures, (status, symbol) => {
    throw failure(setup, status, symbol);
  });
  return setup;
}

/**
 * Binds the calls to a GPU's primary context, which other CUDA libraries in the process share.
 * Any of them may change the thread's current context, so each call sets it first.
 */
export function bindContext(library: Library, setup: Setup, gpu: number, owner: Owner): Context {
  const context = setup.cuDevicePrimaryCtxRetain(gpu);
  owner.releaseAtExit(setup.cuDevicePrimaryCtxRelease_v2, BigInt(gpu));
  owner.prepareExit(setup.cuCtxSetCurrent, context);
  const check = (status: number, symbol: string): void => {
    if (symbol === "cuEventQuery" && status === constants.CUDA_ERROR_NOT_READY) return;
    throw failure(setup, status, symbol);
  };
  return bind(library, contextSignatures, check, () => setup.cuCtxSetCurrent(context));
}

function failure(setup: Setup, status: number, symbol: string): DeviceError {
  const message = `CUDA's ${symbol} failed with ${describe(setup, status, symbol)}`;
  if (status !== constants.CUDA_ERROR_OUT_OF_MEMORY) return new DeviceError(message);
  return new OutOfMemoryError(`the cuda device is out of memory: ${message}`);
}

function describe(setup: Setup, status: number, symbol: string): string {
  if (symbol.startsWith("cuGetError")) return `status ${status}`;
  try {
    const texts = [setup.cuGetErrorName(status), setup.cuGetErrorString(status)];
    const [name, meaning] = texts.map((address) => koffi().decode.string(address));
    return `${name} (${meaning})`;
  } catch {
    // The toolkit's stub of the driver, for one, knows no names.
    return `status ${status}`;
  }
}
