import { expect, it } from "vitest";
import * as manycore from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { random, Systems } from "./systems.ts";

const { copy, transpose, zeros } = manycore;

/** Random systems, and the same with larger columns in the last one: every seventh, or all by degrees. */
class Scaled {
  constructor({ isGradual = false, ...shape }) {
    const { rows, count = 2, block = 1, dtype } = shape;
    const factor = /32|x64/.test(dtype) ? 2 ** 30 : 2 ** 60;
    const powerOf = (column) =>
      isGradual ? Math.floor((30 * column) / rows) / 30 : column % 7 === 3;
    this.scaleOf = (system, column) => (system === count - 1 ? factor ** powerOf(column) : 1);
    const entry = (offset, row, place) => {
      const column = ((row + offset + rows) % rows) * block + place.j;
      return random(1)(offset, row, place) * this.scaleOf(place.system, column);
    };
    this.plain = new Systems({ ...shape, count, entry: random(1) });
    this.systems = new Systems({ ...shape, count, entry });
    const { lower, diagonal, upper } = this.systems.matrix();
    this.isTridiagonal = shape.block === undefined && shape.lower === undefined;
    this.matrix = this.isTridiagonal
      ? { lower: lower[0], diagonal, upper: upper[0] }
      : { lower, diagonal, upper };
  }

  solve(options, rhs = this.systems.rhs) {
    const { matrix, systems } = this;
    if (!this.isTridiagonal) return systems.solve(options, matrix, rhs);
    return manycore.solveTridiagonal(matrix, rhs, { periodic: systems.periodic, ...options });
  }

  factor(options) {
    const factor = this.isTridiagonal ? manycore.factorTridiagonal : manycore.factorBanded;
    return factor(this.matrix, { periodic: this.systems.periodic, ...options });
  }

  /** In the plain units, every unknown must be as good as a solve of the plain system makes it. */
  expectSolution(x) {
    const { rows, side, parts } = this.plain;
    const length = rows * side;
    const data = Float64Array.from(copy(x).data, (value, at) => {
      const unknown = Math.floor(at / parts);
      return value * this.scaleOf(Math.floor(unknown / length), unknown % length);
    });
    expect(this.plain.backwardError({ data })).toBeLessThan(100);
  }
}

const penta = { lower: 2, upper: 2 };

onEveryDevice("a system with columns of very different sizes", (device) => {
  const { real, complex } = precisionOn(device);

  it.each([
    { rows: 40 },
    { rows: 40, periodic: true },
    { rows: 20003 },
    { rows: 40, periodic: true, isComplex: true },
    { rows: 40, ...penta },
    { rows: 5003, ...penta, periodic: true },
    { rows: 40, ...penta, isGradual: true },
    { rows: 40, block: 2 },
  ])("is solved accurately for %j", ({ isComplex, ...shape }) => {
    const scaled = new Scaled({ ...shape, dtype: isComplex ? complex : real });
    scaled.expectSolution(scaled.solve({ device }));
  });

  it("is solved into a view of a device array", () => {
    const scaled = new Scaled({ rows: 40, ...penta, dtype: real });
    const out = transpose(zeros(real, [40, 2], { device }));
    scaled.solve({ out }, manycore.toDevice(scaled.systems.rhs, device));
    scaled.expectSolution(out.read());
  });

  it.each([
    { rows: 40, periodic: true },
    { rows: 40, ...penta },
    { rows: 40, ...penta, count: 1, isGradual: true },
  ])("is solved by a factorization of %j, in place too", (shape) => {
    const scaled = new Scaled({ ...shape, dtype: real });
    const factors = scaled.factor({ device });
    scaled.expectSolution(factors.solve(scaled.systems.rhs));
    const out = copy(scaled.systems.rhs);
    scaled.expectSolution(factors.solve(out, { out }));
  });

  it("is refused in place if hardly a digit is right, since nothing can mend it", () => {
    const entry = (offset, row, place) =>
      random(1)(offset, row, place) * (row + offset === 1 ? 2 ** 60 : 1);
    const systems = new Systems({ rows: 40, count: 50, periodic: true, dtype: real, entry });
    const out = copy(systems.rhs);
    expect(() => systems.solve({ device, out }, systems.matrix(), out)).toThrow(
      /has unknowns of too different sizes.*give an out that is not rhs/,
    );
    expect(systems.solve({ device }).data.every(Number.isFinite)).toBe(true);
  });
});
