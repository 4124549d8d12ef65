/** Which OpenCL devices there are, which one to take, and what kernels may ask of it. */
import { clamp, floorPowerOfTwo } from "../../array/arithmetic.ts";
import { DeviceError } from "../../array/errors.ts";
import type { Feature, Target } from "../../kernel/target.ts";
import { cString, type Handle } from "../gpu/binding.ts";
import { gpuTarget } from "../gpu/target.ts";
import { localRank } from "../host/launcher.ts";
import { constants as c, howToInstall, query, statuses, type OpenCl } from "./api.ts";

export interface Hardware {
  readonly handle: Handle;
  readonly name: string;
  /** Everything about the driver that compiled code depends on. */
  readonly identity: string;
  readonly isCpu: boolean;
  readonly preference: number;
  readonly memoryBytes: number;
  readonly maxBufferBytes: number;
  /** The most threads in a workgroup. A kernel may be given fewer. */
  readonly maxThreads: number;
  readonly roundsCorrectly: boolean;
  readonly target: Target;
}

/**
 * The device whose number or part of whose name is `setting`. Without one it is a GPU with memory of
 * its own, or else any GPU, or else any device; ranks on one host take turns among equals.
 */
export function chooseHardware(all: readonly Hardware[], setting = ""): Hardware {
  if (all.length === 0) throw new DeviceError(`no OpenCL driver offers a device; ${howToInstall}`);
  if (setting === "") {
    const best = Math.max(...all.map(({ preference }) => preference));
    const equals = all.filter(({ preference }) => preference === best);
    return equals[localRank() % equals.length];
  }
  const chosen = /^\d+$/.test(setting)
    ? all.at(Number(setting))
    : all.find(({ name }) => name.toLowerCase().includes(setting.toLowerCase()));
  if (chosen !== undefined) return chosen;
  const choices = all.map(({ name }, number) => `${number} (${name})`).join(", ");
  throw new DeviceError(`MANYCORE_OPENCL_DEVICE is "${setting}"; expected one of ${choices}`);
}

export function listHardware(cl: OpenCl): Hardware[] {
  const platforms = handles((room, list) => cl.clGetPlatformIDs(room, list));
  return platforms.flatMap((platform) =>
    handles((room, list) => cl.clGetDeviceIDs(platform, c.CL_DEVICE_TYPE_ALL, room, list)).map(
      (device) => describe(cl, platform, device),
    ),
  );
}

/** OpenCL reports an empty list as a failure. */
function handles(ask: (room: number, list: BigUint64Array | null) => number): Handle[] {
  try {
    const list = new BigUint64Array(ask(0, null));
    if (list.length > 0) ask(list.length, list);
    return [...list];
  } catch (error) {
    const { cause } = error as Error;
    if (cause === statuses.CL_PLATFORM_NOT_FOUND_KHR || cause === statuses.CL_DEVICE_NOT_FOUND) {
      return [];
    }
    throw error;
  }
}

function describe(cl: OpenCl, platform: Handle, handle: Handle): Hardware {
  const info = (what: number): Buffer =>
    query((room, answer) => cl.clGetDeviceInfo(handle, what, room, answer));
  const text = (what: number): string => cString(info(what));
  const number = (what: number): number => {
    const bytes = info(what);
    return bytes.length === 8 ? Number(bytes.readBigUInt64LE()) : bytes.readUInt32LE();
  };
  const has = (what: number, flag: number): boolean => (number(what) & flag) !== 0;

  const vendor = query((room, to) => cl.clGetPlatformInfo(platform, c.CL_PLATFORM_NAME, room, to));
  const name = `${text(c.CL_DEVICE_NAME)}, ${cString(vendor)}`;
  const isCpu = has(c.CL_DEVICE_TYPE, c.CL_DEVICE_TYPE_CPU);
  const isGpu = has(c.CL_DEVICE_TYPE, c.CL_DEVICE_TYPE_GPU);
  const features = new Set<Feature>();
  if (text(c.CL_DEVICE_EXTENSIONS).includes("cl_khr_fp64")) features.add("float64");
  if (has(c.CL_DEVICE_SINGLE_FP_CONFIG, c.CL_FP_FMA)) features.add("fma");
  // NVIDIA's driver takes a few bytes of local memory for itself. A CPU gets a GPU's limit.
  const ownLocalBytes = number(c.CL_DEVICE_LOCAL_MEM_SIZE);
  const localBytes = isCpu ? Math.min(ownLocalBytes, 48 * 1024) : ownLocalBytes - 64;
  const maxThreads = number(c.CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const sharedCache = Math.max(2 ** 20, number(c.CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
  return {
    handle,
    name,
    identity: [name, text(c.CL_DEVICE_VERSION), text(c.CL_DRIVER_VERSION)].join("\n"),
    isCpu,
    preference: isGpu ? (number(c.CL_DEVICE_HOST_UNIFIED_MEMORY) === 0 ? 2 : 1) : 0,
    memoryBytes: number(c.CL_DEVICE_GLOBAL_MEM_SIZE),
    maxBufferBytes: number(c.CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    maxThreads,
    roundsCorrectly: has(c.CL_DEVICE_SINGLE_FP_CONFIG, c.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    target: gpuTarget(
      {
        // Larger groups fit only kernels with few registers. Schedules want a power of two and two
        // subgroups at least; where that is too many, threads take turns.
        maxGroupSize: clamp(floorPowerOfTwo(maxThreads), 64, 256),
        subgroupSize: 32,
        localBytes,
        processors: number(c.CL_DEVICE_MAX_COMPUTE_UNITS),
        features,
      },
      sharedCache,
    ),
  };
}
