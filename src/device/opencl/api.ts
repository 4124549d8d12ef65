/** The part of OpenCL 1.2 that the device uses. A test holds all of it against CL/cl.h. */
import { DeviceError, OutOfMemoryError } from "../../array/errors.ts";
import { bind, type Bound, type Library, type Parameter } from "../gpu/binding.ts";
import { loadForGood } from "../host/foreign-library.ts";

/** What follows the objects and the name of a query: the room, the answer and its size. */
const answer = ["size", "pointer", "size*"] as const;
/** How every queued command ends: the events to wait for, and the one to make. */
const events = ["uint", "pointer", "pointer"] as const;
const transfer = ["pointer", "pointer", "uint", "size", "size", "pointer", ...events] as const;
/** Two origins and a region, the device's two pitches and the host's two. */
const rectangle = ["pointer", "pointer", "pointer", "size", "size", "size", "size"] as const;
const rowTransfer = ["pointer", "pointer", "uint", ...rectangle, "pointer", ...events] as const;

export const signatures = {
  clGetPlatformIDs: ["uint", "pointer", "int*"],
  clGetPlatformInfo: ["pointer", "uint", ...answer],
  clGetDeviceIDs: ["pointer", "u64", "uint", "pointer", "int*"],
  clGetDeviceInfo: ["pointer", "uint", ...answer],
  clCreateContext: ["pointer", "uint", "pointer", "pointer", "pointer", "status*"],
  clReleaseContext: ["pointer"],
  clCreateCommandQueue: ["pointer", "pointer", "u64", "status*"],
  clReleaseCommandQueue: ["pointer"],
  clFlush: ["pointer"],
  clFinish: ["pointer"],

  clCreateBuffer: ["pointer", "u64", "size", "pointer", "status*"],
  clReleaseMemObject: ["pointer"],
  clEnqueueMapBuffer: ["pointer", "pointer", "uint", "u64", "size", "size", ...events, "status*"],
  clEnqueueUnmapMemObject: ["pointer", "pointer", "pointer", ...events],
  clEnqueueWriteBuffer: transfer,
  clEnqueueReadBuffer: transfer,
  clEnqueueWriteBufferRect: rowTransfer,
  clEnqueueReadBufferRect: rowTransfer,
  clEnqueueCopyBuffer: ["pointer", "pointer", "pointer", "size", "size", "size", ...events],
  clEnqueueFillBuffer: ["pointer", "pointer", "pointer", "size", "size", "size", ...events],

  clCreateProgramWithSource: ["pointer", "uint", "pointer", "pointer", "status*"],
  clCreateProgramWithBinary: [
    "pointer",
    "uint",
    "pointer",
    "pointer",
    "pointer",
    "pointer",
    "status*",
  ],
  clBuildProgram: ["pointer", "uint", "pointer", "string", "pointer", "pointer"],
  clGetProgramInfo: ["pointer", "uint", ...answer],
  clGetProgramBuildInfo: ["pointer", "pointer", "uint", ...answer],
  clReleaseKernel: ["pointer"],
  clReleaseProgram: ["pointer"],
  clCreateKernel: ["pointer", "string", "status*"],
  clGetKernelWorkGroupInfo: ["pointer", "pointer", "uint", ...answer],
  clSetKernelArg: ["pointer", "uint", "size", "pointer"],
  clEnqueueNDRangeKernel: [
    "pointer",
    "pointer",
    "uint",
    "pointer",
    "pointer",
    "pointer",
    ...events,
  ],

  clEnqueueMarkerWithWaitList: ["pointer", "uint", "pointer", "handle*"],
  clEnqueueBarrierWithWaitList: ["pointer", ...events],
  clGetEventInfo: ["pointer", "uint", ...answer],
  clWaitForEvents: ["uint", "pointer"],
  clReleaseEvent: ["pointer"],
} as const satisfies Record<string, readonly Parameter[]>;

export const constants = {
  CL_PLATFORM_NAME: 0x902,
  CL_DEVICE_TYPE: 0x1000,
  CL_DEVICE_MAX_COMPUTE_UNITS: 0x1002,
  CL_DEVICE_MAX_WORK_GROUP_SIZE: 0x1004,
  CL_DEVICE_MAX_MEM_ALLOC_SIZE: 0x1010,
  CL_DEVICE_SINGLE_FP_CONFIG: 0x101b,
  CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: 0x101e,
  CL_DEVICE_GLOBAL_MEM_SIZE: 0x101f,
  CL_DEVICE_LOCAL_MEM_SIZE: 0x1023,
  CL_DEVICE_NAME: 0x102b,
  CL_DRIVER_VERSION: 0x102d,
  CL_DEVICE_VERSION: 0x102f,
  CL_DEVICE_EXTENSIONS: 0x1030,
  CL_DEVICE_HOST_UNIFIED_MEMORY: 0x1035,
  CL_PROGRAM_BINARY_SIZES: 0x1165,
  CL_PROGRAM_BINARIES: 0x1166,
  CL_PROGRAM_BUILD_LOG: 0x1183,
  CL_KERNEL_WORK_GROUP_SIZE: 0x11b0,
  CL_EVENT_COMMAND_EXECUTION_STATUS: 0x11d3,
  CL_COMPLETE: 0,
  CL_FP_FMA: 1 << 5,
  CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT: 1 << 7,
  CL_DEVICE_TYPE_CPU: 1 << 1,
  CL_DEVICE_TYPE_GPU: 1 << 2,
  CL_DEVICE_TYPE_ALL: 0xffffffffn,
  CL_MEM_READ_WRITE: 1n << 0n,
  CL_MEM_USE_HOST_PTR: 1n << 3n,
  CL_MAP_READ: 1n << 0n,
  CL_MAP_WRITE: 1n << 1n,
} as const;

/** OpenCL has no call that names a status. These are the ones that users may meet. */
export const statuses = {
  CL_DEVICE_NOT_FOUND: -1,
  CL_DEVICE_NOT_AVAILABLE: -2,
  CL_COMPILER_NOT_AVAILABLE: -3,
  CL_MEM_OBJECT_ALLOCATION_FAILURE: -4,
  CL_OUT_OF_RESOURCES: -5,
  CL_OUT_OF_HOST_MEMORY: -6,
  CL_BUILD_PROGRAM_FAILURE: -11,
  CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: -14,
  CL_INVALID_VALUE: -30,
  CL_INVALID_COMMAND_QUEUE: -36,
  CL_INVALID_BINARY: -42,
  CL_INVALID_WORK_GROUP_SIZE: -54,
  CL_INVALID_BUFFER_SIZE: -61,
  CL_INVALID_GLOBAL_WORK_SIZE: -63,
  CL_PLATFORM_NOT_FOUND_KHR: -1001,
} as const;

export type OpenCl = Bound<typeof signatures>;

const libraryNames: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/System/Library/Frameworks/OpenCL.framework/OpenCL",
  win32: "OpenCL.dll",
};

export const howToInstall =
  "install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian: pocl-opencl-icd)";

export function loadOpenCl(): OpenCl {
  const name = libraryNames[process.platform] ?? "libOpenCL.so.1";
  let library: Library;
  try {
    library = loadForGood(name);
  } catch (cause) {
    throw new DeviceError(`${name} was not found; ${howToInstall}`, { cause });
  }
  return bind(library, signatures, checkStatus);
}

export function checkStatus(status: number, symbol: string): never {
  const [name] = Object.entries(statuses).find(([, value]) => value === status) ?? [status];
  const shortages: number[] = [
    statuses.CL_MEM_OBJECT_ALLOCATION_FAILURE,
    statuses.CL_OUT_OF_HOST_MEMORY,
    statuses.CL_INVALID_BUFFER_SIZE,
  ];
  const message = `OpenCL's ${symbol} failed with ${name}`;
  if (!shortages.includes(status)) throw new DeviceError(message, { cause: status });
  throw new OutOfMemoryError(`the opencl device is out of memory: ${message}`, { cause: status });
}

/** Asks a `clGet…Info` function for the size of its answer, and then for the answer. */
export function query(ask: (room: number, answer: Buffer | null) => number): Buffer {
  const bytes = Buffer.alloc(ask(0, null));
  if (bytes.length > 0) ask(bytes.length, bytes);
  return bytes;
}
