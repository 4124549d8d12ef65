import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { findLibrary } from "../../src/device/cuda/libraries.ts";
import { findNvrtc } from "../../src/device/cuda/nvrtc.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { reportMissing } from "../support/devices.ts";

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
      for (const path of [...expected, join(root, "conda/lib/libnvrtc-builtins.so.12.9")]) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, "");
      }
      writeFileSync(join(root, "python3"), `#!/bin/sh\necho\necho '${root}/site'\n`);
      chmodSync(join(root, "python3"), 0o700);
      const env = { CUDA_HOME: `${root}/toolkit`, CONDA_PREFIX: `${root}/conda`, PATH: root };
      const found = [...findLibrary("nvrtc", env)].filter((path) => path.startsWith(root));
      expect(found).toEqual(expected);
    });
  });
});
