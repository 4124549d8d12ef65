import { describe, expect, it } from "vitest";
import { checkArray } from "../../src/array/ndarray.ts";
import { HostBands } from "../../src/banded/host-bands.ts";
import { errorsAtPeaks } from "../../src/banded/peaks.ts";
import { wholeFrame } from "../../src/tridiagonal/any-band/systems.ts";
import { getDevice } from "../../src/device/index.ts";
import { random, Systems } from "./systems.ts";

const rows = 100_003;

/** Two dominant systems. In each, row `at + 1` repeats row `at` but for a gap, which is 2⁻¹⁵ in the first. */
function withTwinRows(at, gap, periodic) {
  const entry = (offset, row, place) => {
    if (row !== at && row !== at + 1) return random(6)(offset, row, place);
    const own = row > at && offset === 0 ? [2 ** -15, gap][place.system] : 0;
    return [0, 0.3, 0.7, 1.1, -0.9, 0][row + offset - at + 2] + own;
  };
  return new Systems({ lower: 2, upper: 2, rows, count: 2, dtype: "float32", periodic, entry });
}

/** Each system's error as windows show it, and as all rows do. */
function errorsOf(systems) {
  const joins = { before: systems.periodic, after: systems.periodic };
  const frame = wholeFrame({ shape: [2, rows], axis: 1, joins }, { lower: 2, upper: 2, block: 1 });
  const diagonals = systems.diagonals.map((array) => checkArray(array, "diagonal"));
  const matrix = new HostBands(frame, diagonals, { device: getDevice(), threads: 1 });
  const x = checkArray(systems.solve({ checkSingular: false }), "x");
  return [errorsAtPeaks(matrix, x), matrix.errorsOf(x)];
}

describe("windows round the peaks of a long solution", () => {
  it.each([false, true])("show the error that all rows do (periodic: %s)", (periodic) => {
    const [inWindows, inAll] = errorsOf(withTwinRows(54_321, 2 ** -17, periodic));
    expect(inAll[1]).toBeGreaterThan(1e-4);
    inAll.forEach((error, system) => expect(inWindows[system] / error).toBeCloseTo(1, 1));
  });

  it.each([0, rows - 2])("leave a peak at row %i to the whole", (at) => {
    expect(errorsOf(withTwinRows(at, 2 ** -17, false))[0]).toBeUndefined();
  });

  it.each([0, 54_321, rows - 2])("do not clear a system that is singular at row %i", (at) => {
    expect(() => withTwinRows(at, 0, false).solve()).toThrow("system [1] is singular");
  });

  it("do not stand for a system in which influence never fades", () => {
    // Each unknown adds to the one before it, and one small row makes a peak that the next ignores.
    const entry = (offset, row) => {
      if (offset === 0) return row === 54_321 ? 1e-20 : 1;
      return offset === -1 && row !== 54_322 ? -(row === 54_321 ? 1e-20 : 1) : 0;
    };
    const systems = new Systems({ lower: 2, upper: 2, rows, count: 2, dtype: "float32", entry });
    expect(errorsOf(systems)[0]).toBeUndefined();
  });
});
