/** Asks an adapter for a device with its real limits, and says what kernels may ask of that. */
import { floorPowerOfTwo } from "../../array/arithmetic.ts";
import { DeviceError } from "../../array/errors.ts";
import type { Target } from "../../kernel/target.ts";
import { defaultTuning } from "../../kernel/tuning.ts";
import { gpuTarget } from "../gpu/target.ts";

/** A device gets the defaults, which are far lower, unless it asks. */
const usedLimits = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupsPerDimension",
] as const;

export async function requestDevice(gpu: GPU, howToGetOne: string): Promise<GPUDevice> {
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (adapter === null) throw new DeviceError(`WebGPU found no GPU; ${howToGetOne}`);
  const requiredLimits = Object.fromEntries(usedLimits.map((name) => [name, adapter.limits[name]]));
  return adapter.requestDevice({ label: "manycore", requiredLimits });
}

export function descriptionOf({ adapterInfo, limits }: GPUDevice): string {
  const { vendor, architecture, description, isFallbackAdapter } = adapterInfo ?? {};
  const name = description || `${vendor ?? ""} ${architecture ?? ""}`.trim() || "a GPU";
  const largest = `arrays of up to ${Math.round(limits.maxStorageBufferBindingSize / 2 ** 20)} MiB`;
  return `${name}${isFallbackAdapter ? " (software)" : ""}, ${largest}, no float64`;
}

export function targetOf(limits: GPUSupportedLimits): Target {
  const threads = Math.min(
    256,
    limits.maxComputeInvocationsPerWorkgroup,
    limits.maxComputeWorkgroupSizeX,
  );
  // A shader may keep a few words for itself.
  const localBytes = limits.maxComputeWorkgroupStorageSize - 64;
  // WebGPU tells none of these. They are those of a modest GPU.
  const [subgroupSize, processors, sharedCacheBytes] = [32, 32, 2 ** 22];
  return gpuTarget(
    {
      maxGroupSize: floorPowerOfTwo(threads),
      localBytes,
      subgroupSize,
      processors,
      // WGSL's fma may round twice.
      features: new Set(),
      // A shader compiles quickly, and a page runs the same small job for every frame.
      specialisesFrom: 2 ** 14,
      // The local memory of a larger tile would leave many GPUs room for only one at a time.
      tuning: { ...defaultTuning, fftGroupSize: 64 },
    },
    sharedCacheBytes,
  );
}
