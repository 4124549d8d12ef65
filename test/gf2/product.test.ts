import { describe, expect, it } from "vitest";
import { getDevice, table } from "../../src/device/index.ts";
import { Block } from "../../src/gf2/dense/block.ts";
import { Random } from "../../src/gf2/random.ts";
import { Ranks } from "../../src/gf2/ranks/ranks.ts";
import { SharedMatrix } from "../../src/gf2/ranks/shared-matrix.ts";
import { PackedMatrix } from "../../src/gf2/sparse/packed-matrix.ts";
import { bitMatrix, planBitProduct, sieveLikeMatrix } from "../../src/index.ts";
import { hasThreadGroups } from "../../src/kernel/index.ts";
import { onEveryDevice } from "../support/devices.ts";
import { bareTarget, gpuTarget, referenceDevice } from "../support/reference-device.ts";
import { productOf, randomRows, range, rowsOf } from "./support.ts";

const randomBlock = (length) => new BigUint64Array(new Random(5).words(2 * length).buffer);

function checkProduct(matrix, options) {
  const plan = planBitProduct(matrix, options);
  const block = randomBlock(plan.inputLength);
  const expected = productOf(matrix, block, (options.width ?? 64) / 64, options.side);
  expect(Buffer.from(plan.run(block).buffer).equals(Buffer.from(expected.buffer))).toBe(true);
}

/** Rows of every density, so that each region of each format has some. */
const layered = (columns, layers) =>
  bitMatrix(
    layers.flatMap(([rows, density], seed) => randomRows(rows, columns, density * columns, seed)),
    columns,
  );

onEveryDevice("planBitProduct", (device) => {
  const formats = hasThreadGroups(device.target) ? ["gathers", "sliced-coo"] : [undefined];
  const matrix = layered(20_000, [
    [70, 0.5],
    [50, 0.05],
    [300, 0.005],
    [900, 0.001],
    [5000, 0.0001],
    [9, 0],
  ]);

  describe.each(formats)("as %s", (gpuFormat) => {
    it.each([64, 128, 256, 512])("multiplies %i vectors", (width) => {
      checkProduct(matrix, { device, width, gpuFormat });
    });

    it("multiplies by the transpose", () =>
      checkProduct(matrix, { device, gpuFormat, side: "left" }));

    it("adds up several stripes", () => {
      const rows = [...randomRows(3, 1_200_000, 30_000), ...randomRows(700, 1_200_000, 300)];
      const small = { ...device.target.cacheBytes, shared: 2 ** 20 };
      const { cacheBytes } = device.target;
      Object.assign(device.target, { cacheBytes: small });
      try {
        checkProduct(bitMatrix(rows, 1_200_000), { device, gpuFormat });
      } finally {
        Object.assign(device.target, { cacheBytes });
      }
    });
  });

  it.each(["left", "right"])("multiplies a matrix too small to pack, on the %s", (side) =>
    checkProduct(layered(300, [[200, 0.02]]), { device, side, width: 128 }),
  );

  it("works in place, and asynchronously", async () => {
    const square = sieveLikeMatrix({ rows: 700, columns: 700 });
    const block = randomBlock(700);
    const expected = productOf(square, block);
    await planBitProduct(square, { device }).runAsync(block, block);
    expect(block).toEqual(expected);
  });

  it("takes empty matrices", () => {
    for (const [rows, columns] of [
      [0, 0],
      [0, 3],
      [3, 0],
      [3, 3],
    ]) {
      checkProduct(
        bitMatrix(
          range(rows, () => []),
          columns,
        ),
        { device },
      );
    }
  });
});

describe("planBitProduct", () => {
  it.each([
    ["a CPU", bareTarget, undefined],
    ["a GPU", gpuTarget, "gathers"],
    ["a GPU", gpuTarget, "sliced-coo"],
  ])("stays inside its memory on %s (%#)", (_, target, gpuFormat) => {
    // A CPU would not pack a smaller matrix.
    const matrix = layered(gpuFormat === undefined ? 2000 : 100, [
      [64, 0.6],
      [20, 0.1],
      [20, 0.01],
    ]);
    checkProduct(matrix, { device: referenceDevice(target), gpuFormat, width: 128 });
  });

  it("packs a stripe of more columns than an entry has bits for", () => {
    // Stripes do not pay when most rows are this light.
    const rows = [...randomRows(3, 1_200_000, 20_000), ...randomRows(700, 1_200_000, 1)];
    checkProduct(bitMatrix(rows, 1_200_000), { threads: 3 });
  });

  it("refuses a block of the wrong kind or length", () => {
    const plan = planBitProduct(bitMatrix([[0, 1]], 2));
    expect(() => plan.run(new BigUint64Array(3))).toThrow("block is 3 words; expected");
    expect(() => plan.run(new Uint32Array(4))).toThrow("expected a BigUint64Array of 2 words");
    expect(() => plan.run(new BigUint64Array(2), new BigUint64Array(2))).toThrow("out is 2 words");
    expect(() => planBitProduct(bitMatrix([], 2), { width: 96 })).toThrow("width is 96");
  });
});

describe("bitMatrix", () => {
  it("cancels repeats in any kind of list", () => {
    const rows = [[5, 1, 5, 5], Uint8Array.of(2, 2), new Set([4, 0]), [3, 3, 1].values(), []];
    expect(rowsOf(bitMatrix(rows, 6))).toEqual([[1, 5], [], [0, 4], [1], []]);
  });

  it("keeps more entries than a page holds, and transposes them", () => {
    const row = range(1500);
    const matrix = bitMatrix(
      range(3000, (i) => (i % 7 === 0 ? [i % 1500] : row)).concat(range(500, () => row)),
      1500,
    );
    for (const side of ["left", "right"]) checkProduct(matrix, { side });
  });
});

describe("sieveLikeMatrix", () => {
  it("has the weight asked for, heavy ideals and no nearly empty ones", () => {
    const matrix = sieveLikeMatrix({ rows: 20_000, weight: 80 });
    const weights = new Uint32Array(matrix.columnCount);
    matrix.forEachEntry((_, column) => weights[column]++);
    const heaviest = weights.subarray(0, 32).reduce((a, b) => a + b);
    expect(matrix.columnCount).toBe(19_800);
    expect(matrix.entryCount / matrix.rowCount).toBeCloseTo(80, -0.8);
    expect(heaviest / matrix.entryCount).toBeCloseTo(0.12, 1);
    expect(weights.filter((weight) => weight < 3).length).toBeLessThan(5);
  });

  it.each([
    [30_000, 1],
    [5000, 6],
    [2000, 450],
  ])("gives %i rows a mean weight of %i", (rows, weight) => {
    expect(sieveLikeMatrix({ rows, weight }).entryCount / rows / weight).toBeCloseTo(1, 1);
  });
});

it("gives sixteen threads several chunks each of the light rows, and no copies of them", () => {
  const matrix = sieveLikeMatrix({ rows: 70_000, weight: 10 });
  const sorted = new SharedMatrix(new Ranks(), matrix.listsFor("left"));
  const machine = { device: getDevice("cpu"), target: getDevice("cpu").target, threads: 16 };
  const block = Block.temporary(70_016, 8);
  const { grid, args } = new PackedMatrix(machine, sorted, { words: 8, keep: table })
    .multiply(block, block)
    .findLast(({ kernel }) => kernel.name === "multiplySlices");
  expect([grid.threads, args.parts]).toEqual([16, 1]);
  expect(grid.groups).toBeGreaterThanOrEqual(64);
});
