/** OpenCL devices at the least that the standard allows, made by changing a driver's answers. */
import { describe, expect, it } from "vitest";
import { DeviceError } from "../../src/array/errors.ts";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { constants as c, loadOpenCl } from "../../src/device/opencl/api.ts";
import { chooseHardware, listHardware } from "../../src/device/opencl/hardware.ts";
import { OpenClDriver } from "../../src/device/opencl/runtime.ts";
import { conformanceCases, runCase } from "../support/conformance.ts";
import { reportMissing } from "../support/devices.ts";
import { referenceDevice } from "../support/reference-device.ts";
import { bitProductJob, fftJob, tridiagonalJob } from "./workloads.ts";

describe("a small OpenCL GPU", () => {
  let real;
  try {
    real = loadOpenCl();
    chooseHardware(listHardware(real));
  } catch (error) {
    return reportMissing("opencl", error.message);
  }

  /** It has 32 KiB of local memory, and refuses a group of more than `kernelLimit` threads. */
  function open({ deviceLimit = 1024, kernelLimit = deviceLimit }) {
    const answers = {
      [c.CL_DEVICE_TYPE]: c.CL_DEVICE_TYPE_GPU,
      [c.CL_DEVICE_LOCAL_MEM_SIZE]: 2 ** 15,
      [c.CL_DEVICE_MAX_WORK_GROUP_SIZE]: deviceLimit,
      [c.CL_KERNEL_WORK_GROUP_SIZE]: kernelLimit,
    };
    const changed =
      (ask) =>
      (...args) => {
        const [size, [what, , answer]] = [ask(...args), args.slice(-3)];
        if (answer !== null && what in answers) {
          new DataView(answer.buffer, answer.byteOffset).setBigUint64(
            0,
            BigInt(answers[what]),
            true,
          );
        }
        return size;
      };
    const cl = {
      ...real,
      clGetDeviceInfo: changed(real.clGetDeviceInfo),
      clGetKernelWorkGroupInfo: changed(real.clGetKernelWorkGroupInfo),
      clEnqueueNDRangeKernel(...args) {
        expect(args[5][0]).toBeLessThanOrEqual(kernelLimit);
        return real.clEnqueueNDRangeKernel(...args);
      },
    };
    return new GpuDevice(new OpenClDriver(cl, chooseHardware(listHardware(cl))));
  }

  const slicedCoo = bitProductJob({ rows: 3000, columns: 3000, gpuFormat: "sliced-coo" });

  it("has room for sliced-coo", () => slicedCoo(open({})));

  it.each([
    ["a transform", fftJob({ shape: [3, 1000], axis: 1, kind: "dct2" }, 0)],
    ["a tridiagonal system", tridiagonalJob({ shape: [5000], axis: 0, dtype: "float32" })],
    ["a bit product", slicedCoo],
  ])("solves %s when kernels get only 48 threads", (_, job) => job(open({ kernelLimit: 48 })));

  it("gives the interpreter's bits with one thread to a group", () => {
    const device = open({ deviceLimit: 1 });
    const cooperation = conformanceCases(device.target).at(-1);
    expect(runCase(device, cooperation)).toEqual(
      runCase(referenceDevice(device.target), cooperation),
    );
  });

  it("says so when a kernel gets no thread at all", () => {
    const device = open({ kernelLimit: 0 });
    const run = () => runCase(device, conformanceCases(device.target).at(-1));
    expect(run).toThrow(DeviceError);
    expect(run).toThrow(/cooperation needs 64 threads.* cannot run it with even one/);
  });
});
