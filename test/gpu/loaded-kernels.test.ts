import { expect, it } from "vitest";
import { tabulate } from "../../src/array/arithmetic.ts";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { launch, Program } from "../../src/device/index.ts";
import { defineKernel } from "../../src/kernel/index.ts";
import { gpuTarget } from "../support/reference-device.ts";

it("a GPU keeps a bounded number of kernels loaded, and loads again one that a program needs", () => {
  const loaded = new Set();
  const events = [];
  const record = () => ({ wait: () => events.push("wait"), release() {} });
  const device = new GpuDevice({
    target: gpuTarget,
    load({ name }) {
      loaded.add(name);
      return { handle: name, release: () => loaded.delete(name) && events.push("unload") };
    },
    createStream: () => ({ record, launch: ({ kernel }) => events.push(loaded.has(kernel)) }),
  });
  const programs = tabulate(1000, (i) => {
    const kernel = defineKernel({ name: `kernel${i}`, parameters: {} }, () => {});
    return new Program(device, [], [launch(kernel, { groups: 1 }, {})]);
  });
  expect(loaded.size).toBe(256);

  events.length = 0;
  programs[0].run();
  // Queued work may still use the kernel that makes room.
  expect(events.slice(0, 3)).toEqual(["wait", "unload", true]);
  expect(loaded.size).toBe(256);
});
