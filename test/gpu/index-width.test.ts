import { describe, expect, it } from "vitest";
import { IndexWidth } from "../../src/device/gpu/index-width.ts";
import { launch, offsetBy, Program, slot } from "../../src/device/index.ts";
import { buffer, defineKernel, f32, index, u8 } from "../../src/kernel/index.ts";
import { h100WithNvrtc, resourcesOnH100, simulatedH100 } from "./simulated-h100.ts";
import { fftJob } from "./workloads.ts";

const parameters = { x: buffer(f32), out: buffer(f32), first: index, step: index };
const gather = defineKernel({ name: "gather", parameters, groupSize: 4 }, (k, p) =>
  p.out.store(k.thread, p.x.load(k.thread.to(index).add(p.first).mul(p.step))),
);

it.each([
  [32, "4 GiB of floats", { byteLength: 2 ** 32 }],
  [32, "the same from their end", { byteLength: 2 ** 32, byteOffset: 2 ** 32 - 4, count: -1 }],
  [64, "one float more", { byteLength: 2 ** 32 + 4 }],
  [64, "as many from their end", { byteLength: 2 ** 33, byteOffset: 2 ** 33 - 4 }],
  [64, "2 GiB of bytes", { byteLength: 2 ** 31, element: u8 }],
  [64, "a large argument", { count: -(2 ** 31) }],
  [64, "many threads", { groups: 2 ** 23 }],
])("indices have %i bits for %s", (bits, _, choices) => {
  const { byteLength = 4, byteOffset = 0, element = f32, count = 1, groups = 1 } = choices;
  const kernel = { parameters: { x: buffer(element), count: index }, groupSize: 256 };
  const width = new IndexWidth({ kernel, groups, args: [{ operand: 0, byteOffset }, count] });
  expect(width.bitsFor([{ byteLength }])).toBe(bits);
});

describe("on an H100", () => {
  const h100 = h100WithNvrtc();
  if (h100 === undefined) return;
  const { device, procedures, nvrtc } = h100;

  it.each([
    [32, { first: 1, step: -2 }],
    [64, { first: 2 ** 30, step: 2 }],
    [64, { first: 2 ** 30, step: -2 }],
  ])("a kernel of %i bits reads the right elements for %j", (bits, { first, step }) => {
    const fresh = simulatedH100();
    const [x, out, result] = [slot("read"), slot("write"), new Float32Array(4)];
    const start = offsetBy(x, 4 * (7 - first * step));
    const launches = [launch(gather, { groups: 1 }, { x: start, out, first, step })];
    const numbers = new Float32Array(14).map((_, i) => i);
    new Program(fresh.device, [x, out], launches).run([numbers, result]);
    expect([...result]).toEqual([0, 1, 2, 3].map((i) => 7 + i * step));
    expect(fresh.procedures.at(-1).indexBits).toBe(bits);
  });

  it.each([0, Infinity])("a twiddle's exponent may pass 2³² in a kernel of 32 bits", (from) => {
    fftJob({ shape: [64, 8], axis: 0, twist: "twiddled", firstColumn: 2 ** 27 + 5 }, from)(device);
    expect(procedures.splice(0).map(({ indexBits }) => indexBits)).toEqual([32]);
  });

  it("32 bits make shorter code", () => {
    fftJob({ shape: [360, 20], axis: 0 }, 0)(device);
    const [procedure] = procedures;
    const [narrow, wide] = [procedure, { ...procedure, indexBits: 64 }].map(
      (each) => resourcesOnH100(each, nvrtc).imageBytes,
    );
    expect(narrow).toBeLessThan(wide);
  });
});
