import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { DeviceError, OutOfMemoryError } from "../../src/array/errors.ts";
import { download, execute, launch, runJob, runJobAsync, upload } from "../../src/device/index.ts";
import { lowestAddress } from "../../src/device/wasm/addresses.ts";
import { Heap } from "../../src/device/wasm/heap.ts";
import { openWasm } from "../../src/device/wasm/node.ts";
import { fft } from "../../src/index.ts";
import { buffer, defineKernel, f64, index } from "../../src/kernel/index.ts";
import { uniform } from "../support/random.ts";

const gibibyte = 2 ** 30;

describe("the heap", () => {
  it("gives aligned blocks that never overlap, and merges all that is freed", () => {
    const heap = new Heap(false, () => Infinity);
    const whole = heap.freeBytes();
    const moves = fc.array(fc.record({ frees: fc.boolean(), number: fc.nat(200_000) }), {
      size: "large",
    });
    const property = fc.property(moves, (list) => {
      const held = [];
      for (const { frees, number } of list) {
        if (frees && held.length > 0) {
          heap.free(...held.splice(number % held.length, 1));
          continue;
        }
        const block = heap.allocate(number);
        expect(block.start % 64).toBe(0);
        expect(block.end - block.start).toBeGreaterThanOrEqual(number);
        expect(block.end).toBeLessThanOrEqual(heap.memory.buffer.byteLength);
        expect(held.some(({ start, end }) => start < block.end && block.start < end)).toBe(false);
        held.push(block);
      }
      for (const block of held) heap.free(block);
      expect(heap.freeBytes()).toBe(whole);
    });
    fc.assert(property, { seed: 1 });
    expect(heap.allocate(whole).start).toBe(lowestAddress);
  });

  it("does not promise or take more than the host has", () => {
    const heap = new Heap(false, () => 2 ** 24);
    expect(heap.freeBytes()).toBe(2 ** 24);
    expect(() => heap.allocate(2 ** 25)).toThrow("needs 32 MiB more of memory; 16 MiB is free");
  });

  it("settles for the largest shared memory that the engine grants", () => {
    const { Memory } = WebAssembly;
    const spy = vi.spyOn(WebAssembly, "Memory").mockImplementation(function (limits) {
      if (limits.maximum > 2 ** 13) throw new RangeError("Out of memory");
      return new Memory(limits);
    });
    onTestFinished(() => spy.mockRestore());
    const device = openWasm();
    expect([...fft([1, 2], { device }).data]).toEqual([3, 0, -1, 0]);
    expect(() => device.allocate(2 ** 29)).toThrow("ends at 512 MiB here");
    expect(device.allocate(480 * 2 ** 20).view(Uint8Array)).toHaveLength(480 * 2 ** 20);
  });
});

const reverse = defineKernel(
  { name: "reverse", parameters: { x: buffer(f64), y: buffer(f64), n: index } },
  (k, { x, y, n }) => y.at(n).store(k.group.neg().sub(1), x.load(k.group)),
);

describe("the wasm device's memory", () => {
  it("says when 4 GiB is not enough, and goes on working", () => {
    const device = openWasm();
    const held = device.allocate(3 * gibibyte);
    expect(() => device.allocate(gibibyte)).toThrow(OutOfMemoryError);
    expect(() => device.allocate(5 * gibibyte)).toThrow(/5120 MiB more.*ends at 4 GiB/);
    held.allocation.free();
    held.allocation.free();
    expect(device.freeBytes()).toBeLessThan(4 * gibibyte);
    expect(device.allocate(3.5 * gibibyte).byteLength).toBe(3.5 * gibibyte);
  });

  it.each([runJob, runJobAsync])("works up to its last address, in %O", async (run) => {
    const device = openWasm();
    const data = uniform(1000);
    // The workers start first, so the memory grows under them.
    const low = device.allocate(data.byteLength);
    const reversal = (x, y) =>
      execute(device, [launch(reverse, { groups: 1000, threads: 2 }, { x, y, n: 1000 })]);
    await run(device, reversal(low, device.allocate(data.byteLength)));
    const rest = device.allocate(Math.floor(device.freeBytes() / 64) * 64);
    const [middle, top] = [2 * gibibyte, rest.byteLength - data.byteLength].map((byteOffset) =>
      rest.slice(byteOffset, data.byteLength),
    );
    function* job() {
      yield* upload(data, top);
      yield { kind: "copy", from: top, to: middle };
      yield { kind: "clear", memory: top };
      expect(top.view(Float64Array)).toEqual(new Float64Array(1000));
      yield* reversal(middle, top);
      return yield* download(top, new Float64Array(1000));
    }
    expect(await run(device, job())).toEqual(data.toReversed());
  });

  it("adds a large constant to a position that is far below zero", () => {
    const device = openWasm();
    const far = defineKernel(
      { name: "far", parameters: { x: buffer(f64), back: index } },
      (k, { x, back }) => {
        x.store(back.add(2 ** 27), 7);
        x.store(back.add(2 ** 27 - 9).add(10), 8);
      },
    );
    const x = device.allocate(16);
    runJob(device, execute(device, [launch(far, { groups: 1 }, { x, back: -(2 ** 27) })]));
    expect([...x.view(Float64Array)]).toEqual([7, 8]);
  });

  it("refuses an index that 32 bits cannot hold", () => {
    const device = openWasm();
    const x = device.allocate(8);
    const tooLong = launch(reverse, { groups: 1 }, { x, y: x, n: 2 ** 31 });
    expect(() => execute(device, [tooLong])).toThrow(DeviceError);
    expect(() => execute(device, [tooLong])).toThrow("reverse: n is 2147483648");
  });

  it.each([runJob, runJobAsync])("copies any length at any alignment, in %O", async (run) => {
    const device = openWasm();
    const bytes = new Uint8Array(uniform(2 ** 19).buffer);
    for (const length of [0, 1, 13, bytes.length - 3]) {
      const source = bytes.subarray(3, 3 + length);
      const memory = device.allocate(length + 1).slice(1);
      await run(device, upload(source, memory));
      const result = await run(device, download(memory, new Uint8Array(length)));
      expect(Buffer.compare(result, source)).toBe(0);
    }
  });
});
