import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { describe, expect, it } from "vitest";
import { contextSignatures, setupSignatures } from "../../src/device/cuda/api.ts";
import { listDevices } from "../../src/index.ts";
import { scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";

describe("workers that end", () => {
  const { available, detail } = listDevices().find(({ name }) => name === "opencl");
  if (!available) return reportMissing("opencl", detail);

  it("give back the 128 MiB that each holds of an OpenCL driver", () => {
    const script = fileURLToPath(new URL("opencl-workers.mjs", import.meta.url));
    const { status, stdout, stderr } = spawnSync(process.execPath, [script], { encoding: "utf8" });
    expect(status, stderr).toBe(0);
    expect(parseFloat(stdout)).toBeLessThan(100);
  });
});

describe("a worker that is terminated", () => {
  if (process.platform !== "linux" || spawnSync("cc", ["--version"]).status !== 0) {
    return reportMissing("a C compiler on Linux", "cc was not found");
  }

  it("waits for CUDA's streams, and then releases what it still holds", async () => {
    const folder = scratchFolder();
    const [log, library] = [join(folder, "calls"), join(folder, "driver.so")];
    const loggers = Object.keys({ ...setupSignatures, ...contextSignatures }).map(
      (name) => `void ${name}(size_t x) {
        FILE* f = fopen(${JSON.stringify(log)}, "a"); fprintf(f, "${name} %zu\\n", x); fclose(f); }`,
    );
    const input = ["#include <stdio.h>", ...loggers].join("\n");
    execFileSync("cc", ["-shared", "-fPIC", "-o", library, "-xc", "-"], { input });

    const file = JSON.stringify(new URL("cuda-worker.ts", import.meta.url));
    const code = `import("tsx/esm/api").then(({ register }) => register() && import(${file}))`;
    const worker = new Worker(code, { eval: true, workerData: library });
    const [{ stream, memory, pinned }] = await once(worker, "message");
    await worker.terminate();
    expect(readFileSync(log, "utf8").trim().split("\n")).toEqual([
      expect.stringMatching(/^cuCtxSetCurrent /),
      `cuStreamSynchronize ${stream}`,
      `cuMemHostUnregister ${pinned}`,
      `cuMemFree_v2 ${memory}`,
      `cuStreamDestroy_v2 ${stream}`,
      "cuDevicePrimaryCtxRelease_v2 40",
    ]);
  });
});
