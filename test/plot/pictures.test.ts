import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decode } from "fast-png";
import { DOMParser } from "linkedom";
import { describe, expect, it } from "vitest";
import { product } from "../../src/array/arithmetic.ts";
import { plotCurves, plotDensity, plotField, plotSpectrum } from "../../src/cli/plot/index.ts";
import { complexArray, realArray } from "../../src/index.ts";
import { writeArray } from "../../src/io/array-file.ts";
import { scratchFolder } from "../support/cli.ts";

const real = (shape, item) =>
  realArray(
    Float64Array.from({ length: product(shape) }, (_, i) => item(i)),
    shape,
  );

const spikeAt = (shape, place) => {
  const data = new Float32Array(2 * product(shape)).fill(1e-3);
  data.set([600, 800], 2 * place);
  return complexArray(data, shape);
};

/** Writes `array`, draws it with `plot`, and returns the picture's bytes. */
async function drawn(plot, array, options, { name = "x.npy", picture = "plot.svg" } = {}) {
  const folder = scratchFolder();
  await writeArray(join(folder, name), array);
  await plot(join(folder, picture), join(folder, name), options);
  expect(readdirSync(folder).sort()).toEqual([name, picture].sort());
  return readFileSync(join(folder, picture));
}

/** Reads a picture as a person would: places become values by way of the ticks' labels. */
function read(bytes) {
  const svg = new DOMParser().parseFromString(String(bytes), "image/svg+xml");
  const numbersIn = (text) => text.match(/-?[\d.]+/g).map(Number);
  const scale = (axis, coordinate) => {
    const labels = svg.querySelector(`[aria-label="${axis}-axis tick label"]`).children;
    const [[p0, v0], [p1, v1]] = [labels[0], labels[labels.length - 1]].map((label) => [
      numbersIn(label.getAttribute("transform"))[coordinate],
      Number(label.textContent.replace("−", "-").replaceAll(",", "")),
    ]);
    return (place) => v0 + ((place - p0) * (v1 - v0)) / (p1 - p0);
  };
  const valuesAt = ([x, y]) => [scale("x", 0)(x), scale("y", 1)(y)];
  return {
    svg,
    texts: [...svg.querySelectorAll("text")].map((text) => text.textContent),
    /** The highest point of each curve. */
    peaks: () =>
      [...svg.querySelectorAll('[aria-label="line"] path')].map((path) => {
        const points = path.getAttribute("d").slice(1).split("L").map(numbersIn);
        return valuesAt(points.reduce((a, b) => (b[1] < a[1] ? b : a)));
      }),
    /** Where the image is brightest. */
    hotSpot() {
      const image = svg.querySelector("image");
      const png = decode(Buffer.from(image.getAttribute("href").split(",")[1], "base64"));
      const greens = png.data.filter((_, i) => i % 4 === 1);
      const cell = greens.indexOf(greens.reduce((a, b) => Math.max(a, b)));
      const [x, y, width, height] = ["x", "y", "width", "height"].map((name) =>
        Number(image.getAttribute(name)),
      );
      const [column, row] = [(cell % png.width) + 0.5, Math.floor(cell / png.width) + 0.5];
      return valuesAt([x + (width * column) / png.width, y + (height * row) / png.height]);
    },
  };
}

const near = (values, digits = 3) => values.map((value) => expect.closeTo(value, digits));

describe("a spectrum", () => {
  it("shows one bin in a million at its signed frequency, in a small file", async () => {
    const bytes = await drawn(plotSpectrum, spikeAt([1e6], 700_000), { axes: [0] });
    expect(read(bytes).peaks()).toEqual([near([-0.3, 60])]);
    expect(read(bytes).texts).toEqual(
      expect.arrayContaining(["frequency (cycles per sample)", "magnitude (dB)"]),
    );
    expect(bytes.length).toBeLessThan(100_000);
  });

  it("runs from zero after a real transform", async () => {
    const bytes = await drawn(
      plotSpectrum,
      spikeAt([13], 10),
      { axes: [0], realLength: 25 },
      { name: "x.csv" },
    );
    expect(read(bytes).peaks()).toEqual([near([0.4, 60])]);
  });

  it("is a plane along the transformed axes", async () => {
    const array = spikeAt([10, 3, 6], 8 * 18 + 4);
    const picture = read(await drawn(plotSpectrum, array, { axes: [0, 2], realLength: 10 }));
    expect(picture.hotSpot()).toEqual(near([0.4, -0.2]));
    expect(picture.texts).toContain("Spectrum in x.npy, slice [:, 0, :]");
  });
});

it("draws the first lines along an axis, and names them", async () => {
  const array = real([30, 8], (i) => (Math.floor(i / 8) === 3 * (i % 8) ? 1 + (i % 8) : 0));
  const picture = read(await drawn(plotCurves, array, 0));
  expect(picture.peaks()).toEqual([0, 1, 2, 3, 4, 5].map((line) => near([3 * line, 1 + line])));
  expect(picture.texts).toEqual(expect.arrayContaining(["x.npy, first 6 of 8 lines", "— [:, 5]"]));
});

it("draws a field's middle plane to scale", async () => {
  const array = real([3, 20, 30], (i) => ({ 0: 9, [600 + 4 * 30 + 25]: 1 })[i] ?? 0);
  expect(read(await drawn(plotField, array, [1, 0.5, 0.1])).hotSpot()).toEqual(near([2.5, 2]));
});

it("draws where a large matrix is dense", async () => {
  const path = join(scratchFolder(), "density.svg");
  await plotDensity(path, "m.mtx", {
    rows: 48_000,
    columns: 96_000,
    forEach(visit) {
      for (let i = 0; i < 48_000; i++) visit(i, 2 * i);
      for (let i = 0; i < 200; i++) visit(10_000, 80_000 + i);
    },
  });
  expect(read(readFileSync(path)).hotSpot()).toEqual(near([80_099.5, 10_049.5], 0));
});

it("keeps a file's name as text", async () => {
  const name = `<script>&amp;"\u0001é.npy`;
  const { svg, texts } = read(await drawn(plotCurves, [1, 2], 0, { name }));
  expect(texts).toContain(name.replace("\u0001", "\uFFFD"));
  expect(svg.querySelector("script")).toBe(null);
  await drawn(plotCurves, [1, 2], 0, { name, picture: "plot.png" });
});

it("letters the margins of a PNG file", async () => {
  const { width, height, data } = decode(await drawn(plotCurves, [1, 2], 0, { picture: "a.PNG" }));
  expect([width, height]).toEqual([1920, 1200]);
  const title = data.subarray(0, 4 * width * 80);
  expect(title.filter((value) => value < 100).length).toBeGreaterThan(300);
});

it.each([[[]], [[0]], [[1]], [[0, 4]], [[4, 0]], [[3, 3]], [[0, 3, 3]]])(
  "draws something for shape %j of zeros, NaNs or extremes",
  async (shape) => {
    for (const item of [() => 0, () => NaN, (i) => (i % 2 ? 1e300 : -1e300)]) {
      const plots = [
        [plotField, undefined],
        [plotSpectrum, { axes: [...shape.keys()] }],
      ];
      for (const [plot, options] of plots) {
        const text = String(await drawn(plot, real(shape, item), options));
        expect(text).toContain("x.npy");
        expect(text.replace(/href="[^"]*"/g, "")).not.toMatch(/NaN|Infinity|undefined/);
      }
    }
  },
);
