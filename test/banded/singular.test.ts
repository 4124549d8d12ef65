import { describe, expect, it } from "vitest";
import { factorBanded, solveBanded, TridiagonalError } from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { uniform } from "../support/random.ts";
import { random, Systems, toeplitz } from "./systems.ts";

const penta = { lower: 2, upper: 2 };

function expectRefusal(call, message, system = [0]) {
  expect(call).toThrow(TridiagonalError);
  expect(call).toThrow(message);
  expect(call).toThrow(expect.objectContaining({ system }));
}

/** A right side that the matrix can produce, and so hides that it is singular. */
function consistent(systems) {
  const [x, { data }] = [uniform(systems.rows * systems.side), systems.rhs];
  data.fill(0);
  systems.eachEntry(0, (i, j, entry) => (data[i] += entry * x[j]));
  return systems;
}

/** Diffusion to two neighbours on each side, with coefficients that vary, between insulated ends. */
const insulated = (rows) => (offset, row) => {
  const link = (by) => (row + by < 0 || row + by >= rows ? 0 : 1.3 + Math.sin(2 * row + by));
  return offset === 0 ? link(-2) + link(-1) + link(1) + link(2) : -link(offset);
};

onEveryDevice("a banded solve", (device) => {
  const shape = { ...penta, dtype: precisionOn(device).real };

  it.each([50, 5003])("of %i rows names an input that is not finite", (rows) => {
    for (const [which, name] of [
      "lower[1]",
      "lower[0]",
      "diagonal",
      "upper[0]",
      "upper[1]",
      "rhs",
    ].entries())
      for (const value of [NaN, -Infinity]) {
        const systems = new Systems({ ...shape, rows, count: 2, entry: random(6) });
        (systems.diagonals[which] ?? systems.rhs).data[rows + 30] = value;
        expectRefusal(() => systems.solve({ device }), `has ${value} in ${name}, at row 30`, [1]);
      }
  });

  it.each([50, 5003])("of %i rows names the system that is singular", (rows) => {
    // Rows 20 and 21 are equal.
    const entry = (offset, row, place) =>
      place.system === 1 && (row === 20 || row === 21)
        ? [0, 0.3, 0.7, 1.1, -0.9, 0][row + offset - 18]
        : random(6)(offset, row, place);
    const systems = new Systems({ ...shape, rows, count: 2, entry });
    expectRefusal(() => systems.solve({ device }), /is singular/, [1]);
  });

  it.each([
    ["rows", false],
    ["columns", false],
    ["columns", true],
  ])("refuses drift that balances all %s, with periodic %s", (kind, periodic) => {
    const rows = 120;
    // The drift is away from the middle, or toward it.
    for (const way of [1, -1]) {
      const link = (from, by) => {
        if (!periodic && (from + by < 0 || from + by >= rows)) return 0;
        const at = (from + rows) % rows;
        return [1, 7, 0, 2, 1][2 + (at < rows / 2 ? way : -way) * by] + (at % 3);
      };
      const withLeak = (leak) => (offset, row, place) => {
        if (offset !== 0)
          return kind === "rows" ? -link(row, offset) : -link(row + offset, -offset);
        const own = place.system !== 5 ? 1 : row % 10 === 5 ? leak : 0;
        return own + link(row, -2) + link(row, -1) + link(row, 1) + link(row, 2);
      };
      const [singular, regular] = [0, 1].map(
        (leak) => new Systems({ ...shape, rows, count: 9, periodic, entry: withLeak(leak) }),
      );
      singular.rhs.data.fill(0);
      expectRefusal(() => singular.solve({ device }), /is singular/, [5]);
      expect(regular.backwardError(regular.solve({ device }))).toBeLessThan(30);
    }
  });
});

describe("a singular matrix", () => {
  const cases = [
    ["the periodic biharmonic", true, () => toeplitz(1, -4, 6, -4, 1)],
    [
      "a periodic fourth-order Laplacian",
      true,
      () => toeplitz(1 / 12, -4 / 3, 2.5, -4 / 3, 1 / 12),
    ],
    ["a ring with a wave as its null vector", true, () => toeplitz(1, 1, 1, 1, 1)],
    ["insulated diffusion", false, insulated],
    [
      "a zero column",
      false,
      () =>
        (offset, row, { random }) =>
          row + offset === 3 ? 0 : random(),
    ],
  ];

  it.each(cases)("such as %s is refused, whatever the right side", (_, periodic, entryFor) => {
    for (const rows of [5, 200, 20_000])
      for (const dtype of ["float64", "float32"]) {
        const systems = new Systems({ ...penta, rows, dtype, periodic, entry: entryFor(rows) });
        expectRefusal(() => systems.solve(), /is singular/);
        expectRefusal(() => consistent(systems).solve(), /is singular/);
        expectRefusal(() => factorBanded(systems.matrix(), { periodic }), /is singular/);
      }
  });

  it.each([
    [{ ...penta }, 40, 3000],
    [{ ...penta }, 700, 50],
    [{ ...penta }, 3000, 5],
    [{ block: 5 }, 70, 40],
  ])("is found among many sound ones, for %j of %i rows", (shape, rows, count) => {
    const options = { device: shape.block === undefined ? "cpu" : "wasm" };
    for (const weak of [0, count - 2]) {
      // The rows of the weak system sum to zero, or to little enough to be suspect.
      const withMargin =
        (margin) =>
        (offset, _, { system, i, j }) => {
          if (i !== j || offset !== 0) return i === j ? -1 : 0;
          return (shape.block === undefined ? 4 : 2) + (system === weak ? margin : 3);
        };
      const systemsFor = (margin) =>
        new Systems({ ...shape, rows, count, periodic: true, entry: withMargin(margin) });
      expectRefusal(() => systemsFor(0).solve(options), /is singular/, [weak]);
      const suspect = systemsFor(2 ** -42);
      expect(suspect.backwardError(suspect.solve(options))).toBeLessThan(30);
    }
  });

  it.each([60, 300])("with drift, whose %i pivots need not be small, is refused", (rows) => {
    const link = (row, by) =>
      row + by < 0 || row + by >= rows ? 0 : [1, 7, 0, 2, 1][by + 2] + (row % 3);
    const entry = (offset, row) =>
      offset === 0
        ? link(row, -2) + link(row, -1) + link(row, 1) + link(row, 2)
        : -link(row, offset);
    const systems = new Systems({ ...penta, rows, entry });
    expectRefusal(() => systems.solve(), /is singular/);
    expectRefusal(() => consistent(systems).solve(), /is singular/);
    expectRefusal(() => factorBanded(systems.matrix()), /is singular/);
  });

  it("of blocks is refused", () => {
    const entry = (offset, _, { i, j }) =>
      (offset === 0 ? 2 : -1) * (i === j ? 3 : 1 / (1 + i + 2 * j));
    for (const rows of [6, 2000]) {
      const systems = new Systems({ block: 5, rows, periodic: true, entry });
      expectRefusal(() => consistent(systems).solve({ device: "wasm" }), /is singular/);
      systems.diagonals[2].data[4 * 25 + 7] = NaN;
      expectRefusal(() => systems.solve({ device: "wasm" }), "NaN in upper[…, 1, 2], at row 4");
    }
  });
});

describe("an ill-conditioned matrix", () => {
  const biharmonic = { lower: [-4, 1], diagonal: 6, upper: [-4, 1] };

  it("is solved for as long as the solution has a right digit", () => {
    // The solution for a uniform load is (i + 1)(i + 2)(n − i)(n − i + 1)/24.
    const n = 4000;
    const { data } = solveBanded(biharmonic, new Float64Array(n).fill(1));
    expect(data[2000] / ((2001 * 2002 * 2000 * 2001) / 24)).toBeCloseTo(1, 2);
    const long = new Float64Array(300_000).fill(1);
    expectRefusal(() => solveBanded(biharmonic, long), /no digit of a solution in float64/, []);
    expect(solveBanded(biharmonic, long, { checkSingular: false }).shape).toEqual([300_000]);
  });

  it.each([100, 5000])("with badly scaled columns is solved, at %i rows", (rows) => {
    const scale = (column) => 10 ** (6 * ((column + 5) % 5) - 12);
    const entry = (offset, row, place) => random(6)(offset, row, place) * scale(row + offset);
    const x = new Systems({ ...penta, rows, entry }).solve().data;
    const plain = new Systems({ ...penta, rows, entry: random(6) }).solve().data;
    const largest = Math.max(...x.map(Math.abs));
    x.forEach((each, i) => expect((each - plain[i] / scale(i)) / largest).toBeCloseTo(0, 8));
  });

  it("whose solution doubles at every row is solved", () => {
    const { data } = solveBanded({ lower: [-1, -1], diagonal: 1, upper: [] }, [
      1,
      ...new Array(69).fill(0),
    ]);
    expect(data[69] / 190392490709135).toBeCloseTo(1, 10);
  });
});
