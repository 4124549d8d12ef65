/** The device that opens asynchronously. A page downloads it only then. */
import { webGpuHost } from "#devices";
import { unexpected } from "../array/errors.ts";
import type { Device } from "./device.ts";
import { getDevice, notAvailable, openedDevice, setOpened, type DeviceName } from "./select.ts";
import type { GPUDeviceLike } from "./webgpu/types.ts";

/** What `openDevice` gives for WebGPU. It may stand for the name in any call. */
export interface WebGpu extends Device {
  /** For drawing, and for making buffers that arrays can wrap. */
  readonly gpuDevice: GPUDeviceLike;
  /** A lost device stays lost. `openDevice` then opens a new one. */
  readonly isLost: boolean;
}

const byGpuDevice = new WeakMap<GPUDevice, WebGpu>();
let requesting: Promise<WebGpu> | undefined;

/** The public function is this, once the solvers have their schedules for a GPU. */
export async function openDevice(device?: DeviceName | GPUDeviceLike): Promise<Device> {
  if (typeof device === "object" && device !== null) {
    if ("createComputePipeline" in device) return adopt(device);
    throw unexpected("device", device, "a name or a GPUDevice");
  }
  if (device !== "webgpu") return getDevice(device);
  const opened = openedDevice(device) as WebGpu | undefined;
  if (opened?.isLost === false) return opened;
  return (requesting ??= request().finally(() => (requesting = undefined)));
}

async function request(): Promise<WebGpu> {
  try {
    const gpu = await webGpuHost.findGpu();
    const { requestDevice } = await import("./webgpu/runtime.ts");
    return await adopt(await requestDevice(gpu, webGpuHost.howToGetGpu));
  } catch (cause) {
    const error = notAvailable("webgpu", cause);
    setOpened("webgpu", error);
    throw error;
  }
}

async function adopt(gpuDevice: GPUDevice): Promise<WebGpu> {
  const { WebGpuDevice } = await import("./webgpu/runtime.ts");
  const device = byGpuDevice.get(gpuDevice) ?? webGpuHost.tuned(new WebGpuDevice(gpuDevice));
  byGpuDevice.set(gpuDevice, device);
  setOpened("webgpu", device);
  return device;
}
