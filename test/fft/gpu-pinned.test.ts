import { expect, it, vi } from "vitest";
import { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { fftn, pinnedArray } from "../../src/index.ts";
import { onEveryDevice } from "../support/devices.ts";
import { uniform } from "../support/random.ts";

onEveryDevice("a streamed pinned array", (device) => {
  it.runIf(device instanceof GpuDevice)("is gathered by the GPU's own strided copies", () => {
    const shape = [48, 96, 128];
    using x = pinnedArray("complex64", shape, device);
    using out = pinnedArray("complex64", shape, device);
    x.data.set(uniform(x.data.length));
    const options = { device, memory: 2 ** 22 };
    const expected = fftn({ ...x, data: x.data.slice() }, options).data;
    using copyRows = vi.spyOn(device.stream(0), "copyRows");
    fftn(x, { ...options, out });
    expect(copyRows).toHaveBeenCalled();
    expect(out.data.findIndex((value, i) => value !== expected[i])).toBe(-1);
  });
});
