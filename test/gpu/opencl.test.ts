import { spawnSync } from "node:child_process";
import { afterEach, describe, expect, it, vi } from "vitest";
import { DeviceError } from "../../src/array/errors.ts";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { loadOpenCl } from "../../src/device/opencl/api.ts";
import { chooseHardware, listHardware } from "../../src/device/opencl/hardware.ts";
import { OpenClDriver } from "../../src/device/opencl/runtime.ts";
import { conformanceCases, runCase } from "../support/conformance.ts";
import { reportMissing } from "../support/devices.ts";

afterEach(() => vi.unstubAllEnvs());

describe("choosing an OpenCL device", () => {
  const all = Object.entries({ PoCL: 0, "Intel UHD": 1, "Radeon A": 2, "Radeon B": 2 }).map(
    ([name, preference]) => ({ name, preference }),
  );

  it("prefers a GPU with its own memory, and gives the ranks of a host one each", () => {
    expect(chooseHardware(all).name).toBe("Radeon A");
    vi.stubEnv("OMPI_COMM_WORLD_RANK", "9");
    vi.stubEnv("OMPI_COMM_WORLD_LOCAL_RANK", "1");
    expect(chooseHardware(all).name).toBe("Radeon B");
  });

  it("takes a number or part of a name, and lists the choices for anything else", () => {
    expect(["0", "uhd"].map((setting) => chooseHardware(all, setting))).toEqual(all.slice(0, 2));
    expect(() => chooseHardware(all, "4")).toThrow(/"4"; expected one of 0 \(PoCL\), 1 \(Intel/);
  });
});

describe("the OpenCL driver", () => {
  let cl, hardware;
  try {
    cl = loadOpenCl();
    hardware = chooseHardware(listHardware(cl), process.env.MANYCORE_OPENCL_DEVICE);
  } catch (error) {
    return reportMissing("opencl", error.message);
  }
  const cases = conformanceCases(hardware.target);

  it("stores program binaries, and compiles again where the driver refuses one", () => {
    const stored = new Map();
    const cache = {
      get: (key) => stored.get(key),
      set: vi.fn((key, code) => stored.set(key, code)),
    };
    const run = () => runCase(new GpuDevice(new OpenClDriver(cl, hardware, cache)), cases.at(-1));
    const expected = run();
    expect([run(), cache.set.mock.calls.length]).toEqual([expected, 1]);
    for (const key of stored.keys()) stored.set(key, Buffer.from("not a program binary"));
    expect([run(), cache.set.mock.calls.length]).toEqual([expected, 2]);
  });

  it("runs float32 and refuses float64 where the hardware lacks it", () => {
    const target = { ...hardware.target, features: new Set(["fma"]) };
    const device = new GpuDevice(new OpenClDriver(cl, { ...hardware, target }));
    expect(device.description).toContain("no float64");
    expect(runCase(device, cases[0])).toHaveLength(16384);
    expect(() => runCase(device, cases[1])).toThrow(DeviceError);
    expect(() => runCase(device, cases[1])).toThrow(/no float64; use float32/);
  });

  it("leaves the environment as it was", () => {
    const script = `import { deepStrictEqual } from "node:assert"; import { fft } from "manycore";
      const before = { ...process.env };
      fft(new Float32Array(8), { device: "opencl" });
      deepStrictEqual({ ...process.env }, before);`;
    // PoCL has set this one here already.
    const env = { ...process.env, HWLOC_PLUGINS_PATH: undefined };
    const args = ["--input-type=module", "-e", script];
    const { status, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
    expect(status, stderr).toBe(0);
  });

  it.runIf(process.platform === "linux")("says how to get a driver where there is none", () => {
    const script = 'import { getDevice } from "./src/device/index.ts"; getDevice("opencl");';
    const args = [
      "--conditions=manycore-source",
      "--import=tsx",
      "--input-type=module",
      "-e",
      script,
    ];
    const { stderr } = new KernelCache().inWorkFolder((empty) => {
      const env = { ...process.env, OCL_ICD_VENDORS: empty, OCL_ICD_FILENAMES: undefined };
      return spawnSync(process.execPath, args, { env, encoding: "utf8" });
    });
    expect(stderr).toMatch(/opencl device is not available: no OpenCL driver offers.*install/);
  });
});
