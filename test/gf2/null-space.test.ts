import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ArgumentError, bitMatrix, nullSpace, sieveLikeMatrix } from "../../src/index.ts";
import { solveBitSystem, SolveError } from "../../src/index.ts";
import { onEveryDevice } from "../support/devices.ts";
import { bareTarget, gpuTarget, referenceDevice } from "../support/reference-device.ts";
import { expectKernel, integersFrom, randomRows, range, rankOf, smallMatrix } from "./support.ts";

const blockDiagonal = (block, width, copies) =>
  range(copies).flatMap((copy) => block.map((row) => row.map((column) => column + copy * width)));

/** Rows for about `n` columns. Each of these has broken some solver. */
const shapes = {
  square: (n, seed) => randomRows(n, n, 12, seed),
  wide: (n, seed) => randomRows(n - 150, n, 12, seed),
  "a nullity just under the count": (n, seed) => randomRows(n - 50, n, 24, seed),
  "very wide": (n, seed) => randomRows(10, n, n >> 1, seed),
  tall: (n, seed) => randomRows(n + 700, n, 9, seed),
  "tall, with repeated rows": (n, seed) => range(3).flatMap(() => randomRows(n - 20, n, 15, seed)),
  "very sparse": (n, seed) => randomRows(n, n, 2, seed),
  "low rank": (n, seed) => range(40).flatMap(() => randomRows(30, n, 200, seed)),
  "mostly empty rows": (n, seed) => randomRows(n - 9, n, 16, seed).flatMap((row) => [[], row, []]),
  identity: (n) => range(n, (i) => [i]),
  "a nilpotent shift": (n) => range(n, (i) => (i + 1 < n ? [i + 1, (i + 2) % n] : [])),
  "a cycle": (n) => range(n, (i) => [i, (i + 1) % n]),
  "many equal singular blocks": (n) =>
    blockDiagonal(
      [
        [0, 1],
        [1, 2],
        [0, 2],
      ],
      3,
      Math.floor(n / 3),
    ),
  "many equal regular blocks": (n) => blockDiagonal([[0, 1], [1]], 2, (n >> 1) - 2),
  "equal columns": (n, seed) =>
    randomRows(n, n >> 1, 8, seed).map((row) => row.flatMap((j) => [2 * j, 2 * j + 1])),
};

const methods = ["elimination", "wiedemann"];
const method = "wiedemann";
const forgetful = { async load() {}, async save() {}, async clear() {} };

/** The kernel is sought both ways, as that of a matrix stored by rows and of one stored by columns. */
async function checkAgainstRank(rows, columnCount, options) {
  const matrix = bitMatrix(rows, columnCount);
  const { count = 64 } = options;
  const nullity = columnCount - rankOf(rows);
  for (const each of options.method === undefined ? methods : [options.method]) {
    const basis = await nullSpace(matrix, { ...options, method: each });
    expectKernel(matrix, basis, Math.min(count, nullity));
    expect(basis.exhausted).toBe(nullity < count);
  }
  const left = await nullSpace(transposeOf(matrix), {
    ...options,
    method: methods[0],
    side: "left",
  });
  expectKernel(matrix, left, Math.min(count, nullity));
}

function transposeOf(matrix) {
  const columns = range(matrix.columnCount, () => []);
  matrix.forEachEntry((row, column) => columns[column].push(row));
  return bitMatrix(columns, matrix.rowCount);
}

onEveryDevice("nullSpace", (device) => {
  it("eliminates a tiny matrix", () => checkAgainstRank(randomRows(90, 100, 5), 100, { device }));

  it("eliminates matrices with no entries", async () => {
    for (const rows of [[], [[], []]])
      await checkAgainstRank(rows, 70, { device, method: methods[0] });
  });

  it("solves a matrix shaped like a sieve's", async () => {
    const matrix = sieveLikeMatrix({ rows: 3000, weight: 60 });
    expectKernel(matrix, await nullSpace(matrix, { device, method }), 64);
  });

  it.each(["tall, with repeated rows", "many equal singular blocks"])("solves %s", (shape) =>
    checkAgainstRank(shapes[shape](1200, 1), 1200, { device, gpuFormat: "sliced-coo" }),
  );
});

it.each([
  ["a CPU", bareTarget],
  ["a GPU", gpuTarget],
])("elimination stays inside its memory on %s", async (_, target) => {
  const matrix = bitMatrix(randomRows(20, 520, 40), 520);
  expectKernel(matrix, await nullSpace(matrix, { device: referenceDevice(target), count: 5 }), 5);
});

describe("nullSpace", () => {
  it.each(Object.keys(shapes))("finds the nullity of %s", async (shape) => {
    const cases = fc.tuple(
      fc.integer({ min: 1100, max: 1500 }),
      fc.nat(),
      fc.constantFrom(1, 64, 200),
    );
    const agrees = fc.asyncProperty(cases, ([n, seed, count]) =>
      checkAgainstRank(shapes[shape](n, seed), n, { seed, count }),
    );
    await fc.assert(agrees, { seed: 6, numRuns: 3, endOnFailure: true });
  });

  it("finds the nullity of tiny matrices, empty ones included", async () => {
    const cases = fc.tuple(fc.nat(70), fc.nat(70), fc.nat(4), fc.nat());
    const agrees = fc.asyncProperty(cases, ([height, width, weight, seed]) => {
      const rows = width === 0 ? range(height, () => []) : randomRows(height, width, weight, seed);
      return checkAgainstRank(rows, width, { count: seed % 2 === 0 ? Infinity : seed % 70 });
    });
    await fc.assert(agrees, { seed: 7 });
  });

  it("finds a whole kernel that is larger than a block", () =>
    checkAgainstRank(randomRows(700, 1900, 20), 1900, { count: Infinity }));

  it.each(methods)(
    "gives dense vectors, among empty and surplus columns, by %s",
    async (method) => {
      const rows = randomRows(1500, 9000, 120).map((row) => row.map((column) => column + 2000));
      const matrix = bitMatrix(rows, 11_000);
      const basis = await nullSpace(matrix, { method });
      expectKernel(matrix, basis, 64);
      for (const vector of basis) expect(vector.length).toBeGreaterThan(1000);
    },
  );

  it("finds the left kernel", async () => {
    const matrix = bitMatrix(randomRows(1300, 1100, 15), 1100);
    expectKernel(matrix, await nullSpace(matrix, { side: "left", count: 70, method }), 70, "left");
  });

  it.each(methods)(
    "repeats itself for one seed, and differs for another, by %s",
    async (method) => {
      const [a, b, c] = await Promise.all(
        [3, 3, 4].map((seed) => nullSpace(smallMatrix(), { seed, method })),
      );
      expect(a.words()).toEqual(b.words());
      expect(a.words()).not.toEqual(c.words());
    },
  );

  it("reports each stage in turn, with the time left", async () => {
    const reports = [];
    await nullSpace(smallMatrix(), { method, onProgress: (report) => reports.push(report) });
    const ended = reports.filter(({ fraction }) => fraction === 1);
    expect(ended.map(({ stage }) => stage)).toEqual(["krylov", "lingen", "mksol"]);
    expect(ended.map(({ secondsLeft }) => secondsLeft)).toEqual([0, 0, 0]);
  });

  it.each([
    ["elimination", "a small matrix", () => smallMatrix(), {}],
    [
      "elimination",
      "a huge one that is nearly empty",
      () => bitMatrix([...range(10 ** 5, () => []), [7, 9]], 10 ** 6),
      {},
    ],
    ["krylov", "a large sparse one", () => sieveLikeMatrix({ rows: 40_000, weight: 10 }), {}],
    [
      "krylov",
      "a run that must save often",
      () => smallMatrix(),
      { checkpoint: forgetful, checkpointEvery: 0 },
    ],
  ])("starts with %s for %s", async (expected, _, matrix, options) => {
    const onProgress = ({ stage }) => {
      throw new Error(stage);
    };
    await expect(nullSpace(matrix(), { ...options, onProgress })).rejects.toThrow(expected);
  });

  it.each([
    [{ method: "lanczos" }, /method is "lanczos"/],
    [{ count: -1 }, /count is -1/],
    [{ side: "up" }, /side is "up"/],
    [{ seed: 0.5 }, /seed is 0.5/],
    [{ sequences: 2 }, /sequences.* is 2/],
    [{ checkpoint: 3 }, /checkpoint is 3/],
    [{ checkpointEvery: NaN }, /checkpointEvery is NaN/],
    [{ onProgress: true }, /onProgress is true/],
  ])("refuses %o", (options, message) =>
    expect(nullSpace(bitMatrix([], 1), options)).rejects.toThrow(message),
  );

  it("refuses what is not a matrix", async () => {
    await expect(nullSpace([[0]])).rejects.toThrow(ArgumentError);
    expect(() => bitMatrix([[0], [3]], 3)).toThrow(
      "row 1 lists 3; expected a whole number below 3",
    );
    expect(() => bitMatrix([0, 1], 3)).toThrow("row 0 is 0; expected a list");
  });
});

describe("solveBitSystem", () => {
  const imageOf = (rows, x) => {
    const ones = new Set(x);
    return range(rows.length).filter((i) => rows[i].filter((j) => ones.has(j)).length % 2 === 1);
  };

  it.each([
    ["square", 80],
    ["square", 1200],
    ["very wide", 3000],
    ["tall", 1200],
    ["many equal singular blocks", 1200],
  ])("solves %s with %i columns", async (shape, n) => {
    const [rows, below] = [shapes[shape](n, 2), integersFrom(3)];
    const b = imageOf(
      rows,
      range(n).filter(() => below(2) === 1),
    );
    const matrix = bitMatrix(rows, n);
    for (const options of [{}, { method }, { checkpoint: forgetful }]) {
      expect(imageOf(rows, await solveBitSystem(matrix, b, options))).toEqual(b);
    }
    expect(imageOf(rows, await solveBitSystem(transposeOf(matrix), b, { side: "left" }))).toEqual(
      b,
    );
  });

  it.each([90, 1200])("says when %i columns have no solution", async (n) => {
    const matrix = bitMatrix(shapes["many equal singular blocks"](n), n);
    for (const method of methods) {
      await expect(solveBitSystem(matrix, [0], { method })).rejects.toThrow(SolveError);
    }
    expect(await solveBitSystem(matrix, [])).toEqual([]);
  });
});
