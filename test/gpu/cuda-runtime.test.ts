import { spawnSync } from "node:child_process";
import { afterEach, describe, expect, it, vi } from "vitest";
import { DeviceError } from "../../src/array/errors.ts";
import { CudaDriver } from "../../src/device/cuda/runtime.ts";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { toDevice } from "../../src/call/index.ts";
import { poolOf } from "../../src/device/index.ts";
import { conformanceCases, conformsToInterpreter, runCase } from "../support/conformance.ts";
import { reportMissing } from "../support/devices.ts";
import { obeysCommands } from "./commands.ts";
import { hostCompiler } from "./host-cuda.ts";
import { mockDriver } from "./mock-driver.ts";

function open(options, cache = new KernelCache()) {
  const [mock, compiler] = [mockDriver(options), hostCompiler()];
  return { mock, compiler, device: new GpuDevice(new CudaDriver(mock, () => compiler, cache)) };
}

afterEach(() => vi.unstubAllEnvs());

describe("the cuda device on a mock driver", () => {
  if (process.platform !== "linux" || spawnSync("c++", ["--version"]).status !== 0) {
    return reportMissing("a C++ compiler on Linux", "c++ was not found");
  }
  const shared = open();
  conformsToInterpreter(shared.device);
  obeysCommands(shared.device);

  it("leaves no event and no device memory behind", () => {
    poolOf(shared.device).trim();
    shared.device.perform({ kind: "wait" });
    expect([shared.mock.liveEvents(), shared.mock.allocations.size]).toEqual([0, 0]);
  });

  it("compiles a kernel once for all processes", () => {
    new KernelCache().inWorkFolder((folder) => {
      const runs = [0, 1].map(() => open({}, new KernelCache(folder)));
      for (const { device } of runs) runCase(device, conformanceCases(device.target).at(-1));
      expect(runs.map(({ compiler }) => compiler.compilations)).toEqual([1, 0]);
    });
  });

  it("copies a pinned array without staging, and unpins it only after the copy", () => {
    const { device, mock } = open();
    const [pinned, memory] = ["pinned", "device"].map((place) => device.allocate(24, place));
    const array = pinned.view(Float64Array).fill(5).subarray(1);
    expect([array, array.slice()].map((each) => device.isPinned(each))).toEqual([true, false]);
    device.perform({ kind: "copy", from: array, to: memory });
    expect(mock.pins.size).toBe(1);
    pinned.allocation.free();
    expect([mock.pins.size, device.isPinned(array), array[0]]).toEqual([0, false, 5]);
    expect(new Float64Array([...mock.allocations.values()][0].buffer)[1]).toBe(5);
  });

  it("never blocks in an asynchronous call", async () => {
    const { device, mock } = open();
    const array = toDevice([1, 2, 3], device);
    mock.calls.length = 0;
    expect([...(await array.readAsync()).data]).toEqual([1, 2, 3]);
    expect(mock.calls).not.toContain("cuEventSynchronize");
  });

  it("names a call that fails, and works afterwards", () => {
    const { device, mock } = open();
    mock.faults.cuMemcpyHtoDAsync_v2 = 12345;
    expect(() => toDevice([1], device)).toThrow("cuMemcpyHtoDAsync_v2 failed with status 12345");
    mock.faults = {};
    expect([...toDevice([4], device).read().data]).toEqual([4]);
  });

  it.each(["read", "readAsync"])(
    "gives no result from %s once queued work failed",
    async (read) => {
      const { device, mock } = open();
      const array = toDevice([1, 2, 3], device);
      mock.faults = { cuEventSynchronize: 700, cuEventQuery: 700 };
      await expect(async () => array[read]()).rejects.toThrow(
        "CUDA_ERROR_ILLEGAL_ADDRESS (an illegal",
      );
      mock.faults = {};
      expect(() => array.read()).toThrow(/stays unusable/);
    },
  );

  it("keeps a failure to free for the next call, since a finalizer cannot catch it", () => {
    const { device, mock } = open();
    const array = toDevice([1], device);
    mock.faults.cuMemFree_v2 = 700;
    array.dispose();
    poolOf(device).trim();
    expect(() => toDevice([1], device)).toThrow(/cuMemFree_v2 failed/);
  });
});

describe("choosing a GPU", () => {
  it("says that there is none", () => {
    expect(() => open({ gpus: 0 })).toThrow(DeviceError);
    expect(() => open({ gpus: 0 })).toThrow("no CUDA-capable device is detected");
  });

  it("gives the ranks of a host one each", () => {
    vi.stubEnv("OMPI_COMM_WORLD_RANK", "9");
    vi.stubEnv("OMPI_COMM_WORLD_LOCAL_RANK", "6");
    expect(open({ gpus: 4 }).device.description).toMatch(/^Mock 42, GPU 2, sm_90/);
  });

  it("follows MANYCORE_CUDA_DEVICE, and refuses one that is not there", () => {
    vi.stubEnv("MANYCORE_CUDA_DEVICE", "3");
    expect(open({ gpus: 4 }).device.description).toContain("GPU 3");
    expect(() => open({ gpus: 2 })).toThrow('MANYCORE_CUDA_DEVICE is "3"; expected 0 to 1');
  });
});
