/** An H100's target on a CPU's OpenCL driver, so that the schedules an H100 would pick do run. */
import { findNvrtc } from "../../src/device/cuda/nvrtc.ts";
import { CudaPrinter } from "../../src/device/cuda/printer.ts";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { loadOpenCl } from "../../src/device/opencl/api.ts";
import { listHardware } from "../../src/device/opencl/hardware.ts";
import { OpenClPrinter } from "../../src/device/opencl/printer.ts";
import { OpenClDriver } from "../../src/device/opencl/runtime.ts";
import { reportMissing } from "../support/devices.ts";

const localBytes = 227 * 1024;

export const h100Target = {
  vectorBytes: 0,
  vectorRegisters: 128,
  maxGroupSize: 1024,
  subgroupSize: 32,
  localBytes,
  cacheBytes: { l1: localBytes, l2: localBytes, shared: 50 * 2 ** 20 },
  processors: 132,
  features: new Set(["float64", "fma"]),
};

/** `procedures` collects every kernel that the device is given. `limits` make it a smaller GPU. */
export function simulatedH100(limits = {}) {
  const cl = loadOpenCl();
  const hardware = listHardware(cl).find(({ isCpu }) => isCpu);
  if (hardware === undefined) throw new Error("no OpenCL driver runs on the CPU; install PoCL");
  const procedures = [];
  const driver = new OpenClDriver(cl, { ...hardware, target: { ...h100Target, ...limits } });
  driver.print = (procedure) => {
    procedures.push(procedure);
    return new OpenClPrinter(procedure).print();
  };
  return { device: new GpuDevice(driver), procedures };
}

/** A simulated H100 and its compiler, for a suite. Reports what is missing, and then gives nothing. */
export function h100WithNvrtc() {
  try {
    return { ...simulatedH100(), nvrtc: findNvrtc(90) };
  } catch (error) {
    reportMissing("PoCL and NVRTC", error.message);
    return undefined;
  }
}

/** Compiles a kernel for sm_90, and returns what the assembler reports of it. */
export function resourcesOnH100(procedure, nvrtc = findNvrtc(90)) {
  const { image, log } = nvrtc.compile(new CudaPrinter(procedure).print());
  const [stackBytes, spilledBytes, registers] = [
    /(\d+) bytes stack frame/,
    /(\d+) bytes spill stores/,
    /Used (\d+) registers/,
  ].map((pattern) => Number(pattern.exec(log)[1]));
  return { stackBytes, spilledBytes, registers, imageBytes: image.length };
}
