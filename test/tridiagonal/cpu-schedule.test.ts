/** The CPU's schedules for large arrays, brought within reach by targets with tiny caches. */
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { forgetPlans } from "../../src/call/index.ts";
import { getDevice, slot } from "../../src/device/index.ts";
import { copy, solveTridiagonal } from "../../src/index.ts";
import { recordOf, rowNames } from "../../src/tridiagonal/math/strip.ts";
import { methodsFor } from "../../src/tridiagonal/schedule.ts";
import { systemsAlong } from "../../src/tridiagonal/systems.ts";
import { uniform } from "../support/random.ts";
import { bareTarget, referenceDevice } from "../support/reference-device.ts";
import { backwardError, randomArray, randomMatrix } from "./oracle.ts";

const cacheBytes = { l1: 2 ** 15, l2: 2 ** 16, shared: 2 ** 16 };
const features = new Set(["float64", "fma", "prefetch", "streamingStores"]);
const avx2 = { ...bareTarget, vectorBytes: 32, cacheBytes, features, processors: 1 };
const avx512 = { ...avx2, vectorBytes: 64, features: new Set([...features, "partialAccess"]) };

function expectSolved(matrix, rhs, options, label = "") {
  const error = backwardError(matrix, rhs, solveTridiagonal(matrix, rhs, options), options);
  expect(error, label).toBeLessThan(30);
}

// The interpreter also refuses an access outside an array, and a streaming store that is not aligned.
it.each([
  ["one long system", avx512, "float32", [17_000]],
  ["short systems", avx2, "float64", [128, 64]],
  ["systems of several pages", avx2, "float64", [16, 1024]],
])("meets the cache lines of %s in the order of memory", (_, target, dtype, shape) => {
  const arrays = new Map();
  let [inOrder, met] = [0, 0];
  const rhs = randomArray(dtype, shape, 1);
  const observe = ({ instruction, bytes, at }) => {
    if (instruction.kind === "store" || bytes.byteLength !== rhs.data.byteLength) return;
    if (!arrays.has(bytes.buffer)) arrays.set(bytes.buffer, { lines: new Set(), last: -1 });
    const [array, line] = [arrays.get(bytes.buffer), at >> 6];
    if (array.lines.has(line) || at >= bytes.byteLength) return;
    array.lines.add(line);
    inOrder += Number(line === array.last + 1);
    array.last = line;
    met++;
  };
  const device = referenceDevice(target, undefined, observe);
  expectSolved(randomMatrix(dtype, shape, 5), rhs, { device });
  // Nothing fetches the start of the first tile.
  expect(inOrder / met).toBeGreaterThan(0.7);
});

describe("with streaming stores", () => {
  const device = getDevice("cpu");
  const usual = device.target.cacheBytes;
  const useCaches = (sizes) => () => {
    device.target.cacheBytes = sizes;
    forgetPlans();
  };
  beforeAll(useCaches(cacheBytes));
  afterAll(useCaches(usual));

  it.each([
    [[20_011], 0],
    [[2, 17_000], 1],
    [[150, 40], 1],
    [[9, 1104], 1],
    [[30, 601], 0],
  ])("writes %j along axis %i at any alignment, and nothing beside it", (shape, axis) => {
    const [matrix, rhs] = [randomMatrix("float64", shape, 5), randomArray("float64", shape, 1)];
    const expected = solveTridiagonal(matrix, rhs, { axis, device });
    expect(backwardError(matrix, rhs, expected, { axis })).toBeLessThan(30);
    for (let offset = 1; offset <= 8; offset++) {
      const whole = new Float64Array(rhs.data.length + 9);
      const data = whole.subarray(offset, offset + rhs.data.length);
      solveTridiagonal(matrix, rhs, { axis, device, out: { ...rhs, data } });
      expect(data.every((x, i) => x === expected.data[i])).toBe(true);
      data.fill(0);
      expect(whole.every((x) => x === 0)).toBe(true);
    }
  });

  it("writes every row of a transposed solution, when chunks are shorter than a cache line", () => {
    useCaches({ ...cacheBytes, l1: 2 ** 12 })();
    onTestFinished(useCaches(cacheBytes));
    const [rows, lines] = [20, 1024];
    const matrix = randomMatrix("float32", [rows, lines], 5);
    const rhs = randomArray("float32", [rows, lines], 1);
    const data = new Float32Array(rows * lines + 16);
    for (let offset = 0; offset < 16; offset++) {
      const out = { ...rhs, data: data.fill(NaN), stride: [1, rows], offset };
      solveTridiagonal(matrix, rhs, { axis: 0, device, out });
      expect(backwardError(matrix, rhs, copy(out), { axis: 0 })).toBeLessThan(30);
    }
  });

  it.each([5, 0])("solves many long columns with a diagonal of %i", (centre) => {
    const shape = [2100, 515];
    const { lower, upper } = randomMatrix("float64", [shape[0]], 0);
    const matrix = { lower, upper, diagonal: randomArray("float64", shape, 2, centre) };
    for (const periodic of [false, true])
      expectSolved(matrix, randomArray("float64", shape, 1), { axis: 0, periodic, device });
  });

  it("leaves no gap between windows, wherever the last tile of them ends", () => {
    for (let rows = 16_385; rows < 18_800; rows += 61) {
      const matrix = { lower: uniform(rows - 1, 2), diagonal: 5, upper: uniform(rows - 1, 3) };
      expectSolved(matrix, uniform(rows), { device }, `${rows} rows`);
    }
  });
});

it.each([
  ["one system", [1, 2 ** 20], 1],
  ["a few long systems", [128, 2 ** 14], 1],
  ["long columns", [2 ** 14, 256], 0],
  ["short columns", [512, 4096], 0],
])("gives each of sixteen cores an even share of %s", (_, shape, axis) => {
  const sizes = { l1: 2 ** 15, l2: 2 ** 20, shared: 2 ** 25 };
  const target = { ...avx2, cacheBytes: sizes, processors: 16 };
  const names = [...rowNames, "out"];
  const views = recordOf(names, () => ({ offset: 0, stride: [shape[1], 1] }));
  const joins = { before: false, after: false };
  const systems = { ...systemsAlong(axis, shape, views), dtype: "float64", joins };
  const places = recordOf([...names, "shift", "findings"], () => slot("update"));
  for (const method of methodsFor(target, systems, places, 16)) {
    const { groups, threads } = method()
      .map(({ grid }) => grid)
      .reduce((a, b) => (b.groups > a.groups ? b : a));
    expect(threads).toBe(16);
    expect(groups / 16 / Math.ceil(groups / 16)).toBeGreaterThan(0.85);
  }
});
