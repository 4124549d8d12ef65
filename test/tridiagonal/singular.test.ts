import { expect, it } from "vitest";
import {
  complexArray,
  factorTridiagonal,
  realArray,
  solveTridiagonal,
  toDevice,
} from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { uniform } from "../support/random.ts";
import { dorr } from "./matrices.ts";
import { backwardError, randomArray } from "./oracle.ts";

const constant = (lower, diagonal, upper) => ({ lower, diagonal, upper });
const [ones, laplacian] = [constant(1, 1, 1), constant(-1, 2, -1)];
const impulse = (n, Type = Float64Array) => new Type(n).fill(1, 0, 1);

function relativeError(x, exactAt) {
  const largest = (sizeAt) => x.reduce((most, _, i) => Math.max(most, Math.abs(sizeAt(i))), 0);
  return largest((i) => x[i] - exactAt(i)) / largest(exactAt);
}

/** Integer rows with a null vector of no pattern, from row `start` of an identity matrix. */
function withNullVector(n, start, seed, Type = Float64Array) {
  const [lower, diagonal, upper] = [0, 1, 0].map((x) => new Type(n).fill(x));
  const [a, c] = [0, 1].map((more) =>
    uniform(20, seed + more).map((x) => 2 * Math.round(4 * x) + 1),
  );
  const v = uniform(20, seed + 2).map((x) => Math.sign(x) * 2 ** Math.round(2 * Math.abs(x)));
  a[0] = c[19] = 0;
  lower.set(a, start);
  upper.set(c, start);
  diagonal.set(
    v.map((x, i) => -(a[i] * v.at(i - 1) + c[i] * v[(i + 1) % 20]) / x),
    start,
  );
  return { lower, diagonal, upper };
}

onEveryDevice("singular tridiagonal systems", (device) => {
  const { real, Floats, narrow } = precisionOn(device);
  const isDouble = real === "float64";

  it.each([
    [ones, 3, true],
    [constant(-1, 0, 1), 100, true],
    [ones, 20_003, false],
    [ones, 20_001, true],
  ])("refuses %j of %i rows, with periodic %s", (matrix, n, periodic) => {
    const options = { periodic, device };
    const [own, resident] = [uniform(n, 1, Floats), toDevice(uniform(n, 1, Floats), device)];
    for (const solve of [
      () => solveTridiagonal(matrix, impulse(n, Floats), options),
      () => solveTridiagonal(matrix, new Floats(n), options),
      () => solveTridiagonal(matrix, randomArray("complex64", [n], 1), options),
      () => solveTridiagonal(matrix, own, { ...options, out: own }),
      () => solveTridiagonal(matrix, resident, { ...options, out: resident }),
      () => factorTridiagonal(matrix, { ...options, size: n }),
    ]) {
      expect(solve).toThrow(/the system is singular/);
    }
  });

  it.each([20, 9000])("refuses a singular block among %i rows", (n) => {
    for (let seed = 0; seed < 60; seed += 3) {
      const matrix = withNullVector(n, (seed * 151) % (n - 19), seed, Floats);
      expect(() => solveTridiagonal(matrix, uniform(n, 1, Floats), { device })).toThrow(
        /is singular/,
      );
      expect(() => factorTridiagonal(matrix, { device })).toThrow(/is singular/);
    }
  });

  // A right side of zeros makes nothing grow, and this null vector is zero at the last row.
  it.each([
    [100, true],
    [9000, true],
    [20_003, false],
  ])("refuses a singular block at the start of %i rows, with periodic %s", (n, periodic) => {
    const matrix = withNullVector(n, 0, 3, Floats);
    expect(() => solveTridiagonal(matrix, new Floats(n), { periodic, device })).toThrow("singular");
  });

  // These are so large that the marked parts are checked first, and a mark astray would clear them.
  it.each([
    [[1, 60_000], 1, false],
    [[20_000, 3], 0, true],
    [[600, 100], 1, true],
    [[300, 200], 0, false],
  ])("finds a singular block anywhere in %j, along axis %i", (shape, axis, periodic) => {
    const [n, count] = [shape[axis], shape[1 - axis]];
    const rhs = randomArray(real, shape, 1);
    const starts = [0, n - 20, 248, 2040, 7000, 16_376].filter((start) => start <= n - 20);
    for (const [seed, start] of starts.entries()) {
      const system = (count - 1 + 37 * seed) % count;
      const block = Object.values(withNullVector(n, start, 3 * seed));
      const arrays = [0, 1, 0].map((entry, side) => {
        const data = new Floats(n * count).fill(entry);
        block[side].forEach((x, i) => (data[axis === 0 ? i * count + system : system * n + i] = x));
        return realArray(data, shape);
      });
      expect(() => solveTridiagonal(constant(...arrays), rhs, { axis, periodic, device })).toThrow(
        expect.objectContaining({ system: [system] }),
      );
    }
  });

  it.each([[[1, 60_000]], [[600, 100]]])("returns a few huge unknowns among %j", (shape) => {
    const lower = realArray(new Floats(60_000).fill(-2, 41_010, 41_070), shape);
    const rhs = realArray(new Floats(60_000).fill(1, 41_009, 41_010), shape);
    const { data } = solveTridiagonal({ lower, diagonal: 1, upper: 0 }, rhs, { device });
    const exactAt = (i) => (i < 41_009 || i >= 41_070 ? 0 : 2 ** (i - 41_009));
    expect(relativeError(data, exactAt)).toBeLessThan(isDouble ? 1e-11 : 1e-5);
  });

  it.each([0, 1])("names the first singular system of a batch along axis %i", (axis) => {
    const diagonal = realArray(
      uniform(40, 1, Floats).fill(1.5).fill(1, 23, 30),
      [40, 40].with(axis, 1),
    );
    const rhs = randomArray(real, [40, 40].with(axis, 99), 1);
    const options = { axis, periodic: true, device };
    expect(() => solveTridiagonal({ ...ones, diagonal }, rhs, options)).toThrow(
      expect.objectContaining({ system: [23] }),
    );
  });

  it("refuses a complex matrix, and a real one at any scale", () => {
    expect(() =>
      solveTridiagonal(constant(-1, complexArray(narrow([0, 1]), []), 1), uniform(12, 1, Floats), {
        periodic: true,
        device,
      }),
    ).toThrow(/is singular/);
    for (const scale of isDouble ? [1e-290, 1e300] : [1e-25, 1e30]) {
      const rhs = uniform(99, 1, Floats).map((x) => x * scale);
      expect(() =>
        solveTridiagonal(constant(scale, scale, scale), rhs, { periodic: true, device }),
      ).toThrow(/is singular/);
    }
  });

  // Rounded to float32, the shorter matrix is not singular.
  it.each(isDouble ? [512, 5120] : [5120])(
    "refuses Dorr's matrix of %i rows, which only rounding makes singular",
    (n) => {
      const rows = Array.from({ length: n }, (_, i) => dorr(i, n, 1e-4));
      const matrix = constant(...[0, 1, 2].map((side) => Floats.from(rows, (row) => row[side])));
      const [rhs, out] = [uniform(n, 1, Floats), toDevice(uniform(n, 1, Floats), device)];
      expect(() => solveTridiagonal(matrix, rhs, { out, device })).toThrow("working precision");
      // The fault is the matrix's, and not the method's.
      expect(backwardError(matrix, rhs, out.read())).toBeLessThan(30);
    },
  );

  it.each([900, 9000])("returns a doubling recurrence at the end of %i rows", (n) => {
    const length = isDouble ? 800 : 100;
    const matrix = constant(new Floats(n).fill(-2, n - length), 1, 0);
    const rhs = new Floats(n).fill(0.1, n - length, n - length + 1);
    const exactAt = (i) => (i < n - length ? 0 : 0.1 * 2 ** (i - n + length));
    for (const x of [
      solveTridiagonal(matrix, rhs, { device }),
      factorTridiagonal(matrix, { size: n, device }).solve(rhs),
    ])
      expect(relativeError(x.data, exactAt)).toBeLessThan(isDouble ? 1e-11 : 1e-5);
  });

  it.each([100, 9000])("returns the solution of %i badly scaled rows and columns", (n) => {
    const [rows, columns] = (isDouble ? [100, 8] : [12, 1]).map((power) =>
      uniform(n, power, Floats).map((x) => 10 ** (power * x)),
    );
    const entries = (value, by) => rows.map((scale, i) => value * scale * (columns[i + by] ?? 0));
    const matrix = constant(entries(1, -1), entries(4, 0), entries(1, 1));
    const rhs = rows.map((scale, i) => scale * (i === 0 || i === n - 1 ? 5 : 6));
    const { data } = solveTridiagonal(matrix, rhs, { device });
    expect(relativeError(data, (i) => 1 / columns[i])).toBeLessThan(isDouble ? 1e-6 : 1e-4);
  });
});

it("solves tridiag(-1, 2, -1) for as long as the solution has a right digit", () => {
  const errorAt = (n, Type) => {
    const { data } = solveTridiagonal(laplacian, new Type(n).fill(1));
    return relativeError(data, (i) => ((i + 1) * (n - i)) / 2);
  };
  expect(errorAt(1e7, Float64Array)).toBeLessThan(0.01);
  expect(errorAt(8000, Float32Array)).toBeLessThan(0.05);
  for (const rhs of [impulse(1e6, Float32Array), uniform(1e6, 1, Float32Array)])
    expect(() => solveTridiagonal(laplacian, rhs)).toThrow("no digit of a solution in float32");
});
