import { describe, expect, it } from "vitest";
import { factorBanded, factorTridiagonal, realArray } from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { random, Systems, toeplitz } from "./systems.ts";

onEveryDevice("a banded factorization", (device) => {
  it.each([70, 5003])("of %i rows solves again, and transposed", async (rows) => {
    for (const periodic of [false, true]) {
      const dtype = precisionOn(device).real;
      const systems = new Systems({
        lower: 2,
        upper: 2,
        rows,
        count: 2,
        dtype,
        periodic,
        entry: random(3),
      });
      const factors = factorBanded(systems.matrix(), { periodic, device });
      for (const transposed of [false, true]) {
        const x = await factors.solveAsync(systems.rhs, { transposed });
        expect(systems.backwardError(x, { transposed })).toBeLessThan(30);
      }
    }
  });
});

describe("a banded factorization", () => {
  it.each([
    { lower: 2, upper: 2 },
    { lower: 2, upper: 1 },
    { lower: 1, upper: 2, dtype: "complex128" },
    { lower: 3, upper: 0, dtype: "float32" },
    { lower: 3, upper: 1 },
  ])("of %j has the determinant and the condition of the dense matrix", (shape) => {
    for (const rows of [1, 2, 3, 4, 11, 12])
      for (const periodic of [false, true]) {
        const systems = new Systems({
          ...shape,
          rows,
          count: 2,
          periodic,
          seed: rows,
          entry: random(1.2),
        });
        const factors = factorBanded(systems.matrix(), { periodic, size: rows, device: "wasm" });
        const [{ sign, logAbs }, dense] = [factors.logDeterminant(), systems.dense(1)];
        expect(logAbs.data[1]).toBeCloseTo(dense.logAbs, 8);
        sign.data
          .subarray(systems.parts)
          .forEach((x, part) => expect(x).toBeCloseTo(dense.sign[part], 8));
        const share = factors.conditionEstimate().data[1] / dense.condition;
        expect(share).toBeGreaterThan(1 / 3);
        expect(share).toBeLessThan(1.01);
        const x = factors.solve(systems.rhs, { transposed: true });
        expect(systems.backwardError(x, { transposed: true })).toBeLessThan(30);
      }
  });

  it.each([
    { lower: 2, upper: 2 },
    { lower: 3, upper: 0, dtype: "float32" },
    { lower: 1, upper: 2, dtype: "complex128" },
    { lower: 8, upper: 8 },
  ])("of one short matrix %j solves from its records, to the bits of a plain solve", (shape) => {
    const options = { device: "wasm" };
    const alone = ({ shape, ...array }) => ({ ...array, shape: shape.slice(1) });
    // The rows differ in scale. The first kind is dominant, and reflections swap the last kind's.
    const entries = [random(40), random(1.5), toeplitz(1, 1, 1e-3, 1, 1)];
    for (const rows of [1, 3, 37])
      for (const own of entries.slice(0, shape.lower === 2 ? 3 : 2)) {
        const entry = (offset, row, place) => own(offset, row, place) * 7 ** (row % 5);
        const systems = new Systems({ ...shape, rows, entry });
        const factors = factorBanded(systems.matrix(alone), options);
        const out = { ...systems.rhs, data: systems.rhs.data.slice() };
        expect(factors.solve(out, { out }).data).toEqual(systems.solve(options).data);
        const x = factors.solve(systems.rhs, { transposed: true });
        expect(systems.backwardError(x, { transposed: true })).toBeLessThan(30);
      }
  });

  it("names the right side that is not finite, and a matrix that rounding makes singular", () => {
    const factors = factorBanded({ lower: [1, 1], diagonal: 9, upper: [1, 1] }, { size: 3 });
    expect(() => factors.solve(realArray([1, 2, 3, 4, NaN, 6], [2, 3]))).toThrow(
      "system [1] has NaN in rhs, at row 1",
    );
    const near = factorBanded({ lower: [1, 1], diagonal: 1 + 1e-9, upper: [1, 1] }, { size: 3 });
    expect(() => near.solve(new Float32Array(3))).toThrow("is singular");
  });

  it("gives determinants far beyond the range of a float, and of no rows", () => {
    const matrix = { lower: [0, 0], diagonal: -1e200, upper: [1, 1] };
    const { sign, logAbs } = factorBanded(matrix, { size: 1001 }).logDeterminant();
    expect([sign.data[0], logAbs.data[0]]).toEqual([-1, expect.closeTo(200_200 * Math.LN10, 6)]);
    expect(factorBanded(matrix, { size: 0 }).logDeterminant().logAbs.data[0]).toBe(0);
  });

  it("keeps its own copy of the matrix, for right sides of any batch and precision", () => {
    const systems = new Systems({
      lower: 2,
      upper: 2,
      rows: 9,
      count: 3,
      entry: toeplitz(1, 2, 7, 3, 1),
    });
    const diagonal = new Float32Array(9).fill(7);
    const factors = factorBanded({ lower: [2, 1], diagonal, upper: [3, 1] });
    diagonal.fill(0);
    expect(systems.backwardError(factors.solve(systems.rhs))).toBeLessThan(30);
    expect(() => factors.solve(realArray([1]))).toThrow(/expected 9 rows/);
    expect(() => factors.solve(systems.rhs, { axis: 0 })).toThrow(/expected it in factorBanded/);
  });

  it("of three diagonals is the tridiagonal one", () => {
    const [options, rhs] = [{ size: 3 }, [1, 2, 3]];
    expect(factorBanded({ lower: [1], diagonal: 3, upper: [2] }, options).solve(rhs)).toEqual(
      factorTridiagonal({ lower: 1, diagonal: 3, upper: 2 }, options).solve(rhs),
    );
  });
});
