import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { findLibrary } from "../../src/device/cuda/libraries.ts";
import { findNvrtc } from "../../src/device/cuda/nvrtc.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { reportMissing } from "../support/devices.ts";
import { resourcesOnH100, simulatedH100 } from "./simulated-h100.ts";
import { bitProductJob, fftJob, formulaJob, tridiagonalJob } from "./workloads.ts";

const kernel = 'extern "C" __global__ void f(float* x) { x[0] = x[1] * x[2] + x[3] / x[4]; }';

describe("NVRTC", () => {
  let nvrtc;
  try {
    nvrtc = findNvrtc(90);
  } catch (error) {
    return reportMissing("NVRTC", error.message);
  }

  it("makes machine code for a GPU that it knows", () => {
    expect(nvrtc.compile(kernel).image.toString("latin1", 0, 4)).toBe("\x7fELF");
  });

  it("makes PTX for a newer one, with nothing fused and exact division", () => {
    const ptx = findNvrtc(990).compile(kernel).image.toString();
    expect(ptx).toMatch(/mul\.rn\.f32[^]*div\.rn\.f32[^]*add\.rn\.f32[^]*\0$/);
  });

  it("passes on the compiler's complaint", () => {
    expect(() => nvrtc.compile("nonsense")).toThrow(/could not compile a kernel: .*error/);
  });

  it("is refused where it does not suit the GPU or the driver", () => {
    expect(() => findNvrtc(20)).toThrow("too new for an sm_20 GPU");
    expect(() => findNvrtc(90, 10)).toThrow("the driver runs CUDA 10 at most");
  });
});

describe("the oldest NVRTC", () => {
  const { MANYCORE_TEST_NVRTC11: MANYCORE_NVRTC } = process.env;
  if (MANYCORE_NVRTC === undefined) {
    return reportMissing("NVRTC 11.2", "name the library in MANYCORE_TEST_NVRTC11");
  }

  it("compiles kernels of every solver, and reports their spills", () => {
    const nvrtc = findNvrtc(80, 11, { MANYCORE_NVRTC });
    const { device, procedures } = simulatedH100();
    fftJob({ shape: [8, 1024], axis: 1 }, 0)(device);
    tridiagonalJob({ shape: [600, 512], axis: 1 })(device);
    formulaJob([20, 70])(device);
    bitProductJob({ rows: 300, columns: 400, width: 512 })(device);
    expect(procedures.length).toBeGreaterThan(2);
    for (const each of procedures) expect(resourcesOnH100(each, nvrtc).spilledBytes).toBe(0);
  });
});

it.each([
  [90, 13, "CUDA 13 toolkit, conda's cuda-nvrtc=13 or pip's nvidia-cuda-nvrtc==13.*,"],
  [90, 12, "CUDA 12 toolkit, conda's cuda-nvrtc=12 or pip's nvidia-cuda-nvrtc-cu12,"],
  [70, 13, "CUDA 12 toolkit"],
  [37, 12, "CUDA 11 toolkit, conda's cudatoolkit=11 or pip's nvidia-cuda-nvrtc-cu11,"],
  [60, 10, "update NVIDIA's driver"],
  [30, 11, "too old"],
])("the advice for sm_%i and a driver of CUDA %i suits both", (architecture, driver, advice) => {
  expect(() => findNvrtc(architecture, driver, { MANYCORE_NVRTC: "/absent" })).toThrow(advice);
});

/** Makes empty libraries, and a Python whose packages are in `root`/site. */
function install(root, python, libraries) {
  for (const path of libraries) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
  }
  writeFileSync(join(root, python), `#!/bin/sh\necho\necho '${root}/site'\n`, { mode: 0o700 });
}

describe.runIf(process.platform === "linux")("looking for NVRTC", () => {
  it("takes no other library than the one named", () => {
    const env = { MANYCORE_NVRTC: "/absent/libnvrtc.so.12" };
    expect(() => findNvrtc(90, 13, env)).toThrow(/absent\/libnvrtc.so.12 does not load.*install/);
  });

  it("tries the toolkit, conda and pip in turn, newest first", () => {
    new KernelCache().inWorkFolder((root) => {
      const expected = [
        "toolkit/lib64/libnvrtc.so.13",
        "toolkit/lib64/libnvrtc.so.11.2",
        "conda/lib/libnvrtc.so.12",
        "site/nvidia/cu13/lib/libnvrtc.so.13",
        "site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
      ].map((path) => join(root, path));
      install(root, "python3", [...expected, join(root, "conda/lib/libnvrtc-builtins.so.12.9")]);
      const env = { CUDA_HOME: `${root}/toolkit`, CONDA_PREFIX: `${root}/conda`, PATH: root };
      const found = [...findLibrary("nvrtc", env)].filter((path) => path.startsWith(root));
      expect(found).toEqual(expected);
    });
  });

  it("knows where CUDA 13's toolkit and wheel keep their DLLs on Windows", async () => {
    const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
    vi.resetModules();
    const windows = await import("../../src/device/cuda/libraries.ts").finally(() =>
      platform.mockRestore(),
    );
    new KernelCache().inWorkFolder((root) => {
      const folders = ["toolkit/bin/x64", "site/nvidia/cu13/bin/x86_64"];
      const expected = folders.map((folder) => join(root, folder, "nvrtc64_130_0.dll"));
      install(root, "python", expected);
      const env = { CUDA_PATH: `${root}/toolkit`, PATH: root };
      expect([...windows.findLibrary("nvrtc", env)]).toEqual(expected);
    });
  });
});
