import { expect, it, vi } from "vitest";
import { product } from "../../src/array/arithmetic.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import { getDevice } from "../../src/device/index.ts";
import { complexArray, planPoisson, realArray, solvePoisson, toDevice } from "../../src/index.ts";
import { findingCount } from "../../src/tridiagonal/math/findings.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { uniform } from "../support/random.ts";
import { gpuTarget, referenceDevice } from "../support/reference-device.ts";

const largest = (values) => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
const largestGap = (a, b) => largest(Float64Array.from(a, (x, i) => x - b[i]));

/**
 * The largest of ∇²u − shift·u − (f − offset) on cells of width 1, and of the grids' means. A ghost
 * cell beyond each side repeats the last one, or its negative for a Dirichlet side.
 */
function residualsOf(rhs, { solution, offset }, { axes, boundary, shift = 0 }) {
  const shape = rhs.dtype.startsWith("complex") ? [...rhs.shape, 2] : rhs.shape;
  const stride = packedStride(shape);
  const batch = [...shape.keys()].filter((axis) => !axes.includes(axis));
  const u = solution.data;
  const means = new Float64Array(offset.data.length);
  const residuals = Float64Array.from(u, (centre, at) => {
    const pointOn = (axis) => Math.floor(at / stride[axis]) % shape[axis];
    const member = batch.reduce((number, axis) => number * shape[axis] + pointOn(axis), 0);
    means[member] += (centre * means.length) / u.length;
    let sum = offset.data[member] - rhs.data[at] - shift * centre;
    axes.forEach((axis, which) => {
      const [n, point] = [shape[axis], pointOn(axis)];
      for (const next of [point - 1, point + 1]) {
        const isInside = boundary[which] === "periodic" || (next >= 0 && next < n);
        const ghost = boundary[which] === "dirichlet" ? -centre : centre;
        sum += (isInside ? u[at + (((next + n) % n) - point) * stride[axis]] : ghost) - centre;
      }
    });
    return sum;
  });
  return { residual: largest(residuals), mean: largest(means) };
}

function noise(dtype, shape) {
  const isComplex = dtype.startsWith("complex");
  const Floats = ["float32", "complex64"].includes(dtype) ? Float32Array : Float64Array;
  const data = uniform(product(shape) * (isComplex ? 2 : 1), 1, Floats).map((x) => x + 3);
  return (isComplex ? complexArray : realArray)(data, shape);
}

function expectSolved(rhs, result, options) {
  const { residual, mean } = residualsOf(rhs, result, options);
  const roundoff = rhs.data instanceof Float32Array ? 2 ** -24 : 2 ** -53;
  const allowed = 100 * roundoff * Math.max(1, largest(result.solution.data));
  expect(residual).toBeLessThan(allowed);
  if (!options.shift && !options.boundary.includes("dirichlet")) expect(mean).toBeLessThan(allowed);
  else expect(largest(result.offset.data)).toBe(0);
}

/** The commands that a device is given during `work`. */
async function commandsDuring(device, work) {
  const spies = ["perform", "performAsync"].map((method) => vi.spyOn(device, method));
  try {
    await work();
    return [...new Set(spies.flatMap(({ mock }) => mock.calls.map(([command]) => command)))];
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

onEveryDevice("Poisson batches", (device) => {
  const { real } = precisionOn(device);

  it.each([
    [real, [3, 2, 8, 8], [2, 3], ["periodic", "periodic"]],
    [real, [8, 3, 8], [2, 0], ["dirichlet", "periodic"]],
    ["float32", [37, 130], [1], ["neumann"]],
    ["complex64", [2, 8, 8], [1, 2], ["periodic", "periodic"]],
    ["complex64", [70], [0], ["periodic"]],
  ])("solves %s %j along %j, as the shift comes and goes", async (dtype, shape, axes, boundary) => {
    const rhs = noise(dtype, shape);
    const plan = planPoisson({ shape, dtype, axes, boundary, device });
    for (const shift of [undefined, 0.5, 0, -0.7]) {
      const result = await plan.runAsync(rhs, { shift });
      expect(result.offset.shape).toEqual(shape.filter((_, axis) => !axes.includes(axis)));
      expectSolved(rhs, result, { axes, boundary, shift });
    }
  });

  it("compiles nothing for a new shift, and copies none of a device array to the host", async () => {
    const options = { axes: [1, 2], boundary: ["periodic", "periodic"] };
    const rhs = noise(real, [2, 64, 8]);
    const plan = planPoisson({ ...options, shape: rhs.shape, dtype: real, device });
    const [resident, out] = [toDevice(rhs, device), toDevice(rhs, device)];
    for (const shift of [0, 1]) await plan.runAsync(resident, { out, shift });
    const prepare = vi.spyOn(device, "prepare");
    for (const shift of [2, 0, 3]) {
      let offset;
      const commands = await commandsDuring(device, async () => {
        ({ offset } = await plan.runAsync(resident, { out, shift }));
      });
      const kinds = commands.map(({ kind }) => kind);
      expect(kinds.filter((kind) => kind === "run")).toHaveLength(1);
      expect(kinds.slice(0, kinds.indexOf("run"))).not.toContain("wait");
      // The report and the two offsets are all that comes back.
      const back = commands.filter(({ kind, to }) => kind === "copy" && ArrayBuffer.isView(to));
      expect(back.reduce((sum, { to }) => sum + to.length, 0)).toBeLessThanOrEqual(
        findingCount + 2,
      );
      expectSolved(rhs, { solution: await out.readAsync(), offset }, { ...options, shift });
    }
    expect(prepare).not.toHaveBeenCalled();
    prepare.mockRestore();
  });

  it.each(["neumann", "periodic"])("keeps a long %s line accurate in float32", async (boundary) => {
    // A step on a large mean, whose solution is two parabolas.
    const n = 2 ** 17;
    const rhs = new Float32Array(n).map((_, j) => (j < n / 2 ? 1001 : 999));
    const exact = Float64Array.from(rhs, (_, j) => {
      const [x, sign] = j < n / 2 ? [j + 0.5, 1] : [n - j - 0.5, -1];
      return (
        (sign * (boundary === "neumann" ? x * x - n ** 2 / 4 - 0.25 : x * (x - n / 2) - 0.25)) / 2
      );
    });
    const plan = planPoisson({ shape: [n], dtype: "float32", boundary, spacing: 0.1, device });
    const { solution, offset } = await plan.runAsync(rhs);
    expect(offset).toBe(1000);
    const scaled = exact.map((u) => u * 0.1 ** 2);
    expect(largestGap(solution.data, scaled)).toBeLessThan(5e-7 * largest(scaled));
  });

  it("holds Robin sides exactly for a straight line", async () => {
    // u = 2 + 3x on [0, 4], at the centres of four cells.
    const options = { shape: [4], dtype: real, boundary: "robin", robin: [0.5, 2], device };
    const values = [[3 - 0.5 * 2, 3 + 2 * 14]];
    const { solution } = await planPoisson(options).runAsync(
      realArray(noise(real, [4]).data.fill(0)),
      { values },
    );
    expect(largestGap(solution.data, [3.5, 6.5, 9.5, 12.5])).toBeLessThan(1e-5);
  });
});

it("stays within its arrays on a GPU that has no float64", () => {
  const device = referenceDevice({ ...gpuTarget, maxGroupSize: 32, features: new Set() });
  const options = {
    axes: [0, 1],
    boundary: ["neumann", "periodic"],
    spacing: [Array(66).fill(1), 1],
  };
  const rhs = noise("float32", [66, 2, 2]);
  expectSolved(rhs, solvePoisson(rhs, { ...options, device }), options);
});

it.each([
  [[1100, 3], "dirichlet"],
  [[2500, 2], "neumann-dirichlet"],
  [[2000, 2], "periodic"],
])("keeps %j %s accurate on a device without float64", (shape, first) => {
  const native = getDevice();
  const features = new Set([...native.target.features].filter((each) => each !== "float64"));
  const device = new Proxy(native, {
    get(_, name) {
      if (name === "target") return { ...native.target, features };
      return typeof native[name] === "function" ? native[name].bind(native) : native[name];
    },
  });
  const spacing = [uniform(shape[0]).map((x) => 1 + x / 4), 300];
  const options = { boundary: [first, "dirichlet"], spacing };
  const rhs = noise("float32", shape);
  const exact = solvePoisson(realArray(Float64Array.from(rhs.data), shape), options).solution.data;
  const { solution } = solvePoisson(rhs, { ...options, device });
  expect(largestGap(solution.data, exact)).toBeLessThan(1e-4 * largest(exact));
  const longLine = () => solvePoisson(new Float32Array(1e4), { boundary: "dirichlet", device });
  expect(longLine).toThrow("or a device that has float64");
});

it("takes values for every grid or for each, real or complex", () => {
  const rhs = complexArray(new Float64Array(2 * 2 * 3 * 2), [2, 3, 2]);
  const solve = (low, high) => {
    const options = { axes: [2, 1], boundary: ["dirichlet", "neumann"], values: [[low, high]] };
    return solvePoisson(rhs, options).solution.data;
  };
  // Between the two sides u is straight, so the cells hold ¾ of the nearer value and ¼ of the other.
  const expected = (...members) => members.flatMap((cells) => [...cells, ...cells, ...cells]);
  const each = complexArray([4, 8, 4, 8, 4, 8, 0, 4, 0, 4, 0, 4], [2, 3]);
  expect(largestGap(solve(each, 4), expected([4, 6, 4, 2], [1, 3, 3, 1]))).toBeLessThan(1e-14);
  const constant = complexArray([0, 4], []);
  const both = [3, 1, 1, 3];
  expect(largestGap(solve([4, 4, 4], constant), expected(both, both))).toBeLessThan(1e-14);
});

it("solves strided complex arrays in place, and an empty batch", () => {
  const options = { axes: [0, 1], boundary: ["neumann", "dirichlet"] };
  const rhs = noise("complex128", [6, 5]);
  const turned = { ...rhs, data: rhs.data.slice(), shape: [5, 6], stride: [1, 5] };
  const { offset } = solvePoisson(turned, { ...options, axes: [1, 0], out: turned });
  expectSolved(rhs, { solution: turned, offset }, options);
  const none = solvePoisson(realArray([], [0, 4]), {
    axes: [1],
    boundary: "neumann",
    values: [[1]],
  });
  expect([none.solution.shape, none.offset.shape]).toEqual([[0, 4], [0]]);
});

it("judges each run's shift, and goes on after one that it refuses", () => {
  const plan = planPoisson({
    shape: [300, 2],
    dtype: "float32",
    boundary: "neumann",
    spacing: [Array(300).fill(1), 1],
    shift: 1,
  });
  const rhs = realArray(new Float32Array(600).fill(1), [300, 2]);
  expect(() => plan.run(rhs, { shift: -2 })).toThrow("too near an eigenvalue");
  expect(() => plan.run(rhs, { shift: 1e300 })).toThrow("float32 can hold");
  // So small a shift needs the lines in float64.
  for (const shift of [1e-7, undefined, 4]) {
    const { solution } = plan.run(rhs, { shift });
    expect(largest(solution.data.map((u) => u * (shift ?? 1) + 1))).toBeLessThan(1e-6);
  }
});
