import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { tabulate } from "../../src/array/arithmetic.ts";
import { arrayClassOf, realOf } from "../../src/array/dtype.ts";
import { fuse } from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { python, withScipy } from "../support/python.ts";
import { randomSource } from "../support/random.ts";
import { bareTarget, gpuTarget, referenceDevice } from "../support/reference-device.ts";
import { listedElements, randomCase } from "./random-formulas.ts";

/** Each formula costs a compilation. MANYCORE_TEST_FORMULAS=first,count tries others. */
const [first, count] = (process.env.MANYCORE_TEST_FORMULAS ?? "1,12").split(",").map(Number);
const seeds = tabulate(count, (i) => first + i);
const s = 0.75;

/** The case of a seed, with its operands in one fresh buffer. */
function caseOf(seed, narrow) {
  const random = randomSource(seed);
  const drawn = randomCase(random, narrow);
  const buffer = new ArrayBuffer(drawn.byteLength);
  const inBuffer = (view) => ({ ...view, data: new (arrayClassOf(view.dtype))(buffer) });
  const arrays = drawn.operands.map(inBuffer);
  for (const array of arrays) {
    const places = listedElements({
      ...array,
      data: new Float64Array(array.data.length).map((_, i) => i),
    });
    for (const place of places) array.data[place] = 2 * random() - 1;
  }
  return { ...drawn, arrays, buffer, inBuffer };
}

function numpyResults(narrow) {
  const cases = seeds
    .map((seed) => caseOf(seed, narrow))
    .map(({ shape, arrays, results }) => ({
      shape,
      x: arrays.map((array) => [array.dtype, array.shape, listedElements(array)]),
      results: results.map(({ numpy }) => numpy),
    }));
  const folder = mkdtempSync(join(tmpdir(), "formulas-"));
  writeFileSync(join(folder, "cases.json"), JSON.stringify(cases));
  python(
    `import json
def results(case):
    x = [np.array(data, np.zeros(0, dtype).real.dtype).view(dtype).reshape(shape) for dtype, shape, data in case["x"]]
    for text in case["results"]:
        y = np.asarray(eval(text, dict(np=np, x=x, s=${s}, shape=case["shape"])))
        yield dict(dtype=y.dtype.name, shape=y.shape, data=y.flatten().view(y.real.dtype).tolist())
json.dump([list(results(case)) for case in json.load(open("cases.json"))], open("results.json", "w"))`,
    folder,
  );
  const results = JSON.parse(readFileSync(join(folder, "results.json"), "utf8"));
  rmSync(folder, { recursive: true });
  return results;
}

withScipy("random formulas", () => {
  const expected = {};

  const suite = (device) => {
    const { real, narrow } = precisionOn(device);
    beforeAll(() => void (expected[real] ??= numpyResults(narrow)));

    it.each(seeds)("seed %i", (seed) => {
      const { arrays, results, outFor, buffer, inBuffer } = caseOf(seed, narrow);
      const truths = expected[real][seed - first];
      const formula = fuse((values, tools) => {
        void values.x0;
        return Object.fromEntries(results.map(({ ours }, i) => [i, ours(values, tools)]));
      });
      const outs = truths.map(({ dtype, shape }, i) => inBuffer(outFor(dtype, shape, i)));
      const before = new Uint32Array(buffer.slice(0));
      const [x0, x1, x2] = arrays;
      formula({ x0, x1, x2, s }, { out: { ...outs }, device });

      const isSingle = arrays.some(({ dtype }) => realOf(dtype) === "float32");
      for (const [i, { data }] of truths.entries()) {
        const size = data.reduce((most, x) => Math.max(most, Math.abs(x)), 1);
        const error = listedElements(outs[i]).reduce(
          (most, x, j) => Math.max(most, Math.abs(x - data[j])),
          0,
        );
        expect(error / size, results[i].numpy).toBeLessThan(isSingle ? 1e-4 : 1e-12);
      }
      const after = new Uint32Array(buffer);
      for (const out of outs) {
        const words = out.data.BYTES_PER_ELEMENT / 4;
        for (const place of listedElements({
          ...out,
          data: new Float64Array(out.data.length).map((_, i) => i),
        })) {
          after.set(before.subarray(place * words, (place + 1) * words), place * words);
        }
      }
      expect(
        after.findIndex((word, i) => word !== before[i]),
        "a word outside out",
      ).toBe(-1);
    });
  };
  onEveryDevice("as NumPy computes them", suite);
  describe("in the interpreter, which checks every access", () => {
    describe("as a CPU", () => suite(referenceDevice(bareTarget)));
    describe("as a GPU", () => suite(referenceDevice({ ...gpuTarget, maxGroupSize: 32 })));
  });
});
