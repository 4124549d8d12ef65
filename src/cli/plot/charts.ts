/** The two kinds of picture, as SVG. Observable Plot draws them, from data that is already small. */
import * as Plot from "@observablehq/plot";
import { encode } from "fast-png";
import { parseHTML } from "linkedom";
import { clamp, tabulate } from "../../array/arithmetic.ts";
import type { Image, Point } from "./reduce.ts";

/** An axis along which position p lies at `origin + p·step`. */
export interface Axis {
  readonly label: string;
  readonly length: number;
  readonly origin: number;
  readonly step: number;
}

export interface Curves {
  readonly title: string;
  readonly x: Axis;
  readonly valueLabel: string;
  readonly series: readonly { name: string; points: Point[] }[];
}

export interface HeatMap {
  readonly title: string;
  /** Along the image's columns and its rows. */
  readonly x: Axis;
  readonly y: Axis;
  /** Whether the first row is at the top, as in a matrix. */
  readonly isMatrix?: boolean;
  readonly valueLabel: string;
  readonly image: Image;
}

export type Chart = Curves | HeatMap;

const [width, height] = [960, 600];
const margins = { marginTop: 64, marginRight: 40, marginBottom: 56, marginLeft: 92 };
const labelOffsets = { x: 44, y: 82 };
const colorBar = { width: 130, marginLeft: 20, marginRight: 92 };
const { document } = parseHTML("<html></html>");
const style = { document, width, height, ...margins };

export function draw(chart: Chart): string {
  const svg = "image" in chart ? drawHeatMap(chart) : drawCurves(chart);
  const background = document.createElementNS("http://www.w3.org/2000/svg", "rect");
  setAttributes(background, { width: "100%", height: "100%", fill: "white" });
  svg.prepend(background);
  setAttributes(svg, { xmlns: "http://www.w3.org/2000/svg", color: "#222" });
  for (const part of [svg, ...svg.querySelectorAll("svg")]) {
    setAttributes(part, { "font-family": "Open Sans, sans-serif", "font-size": "13" });
    part.querySelector("style")?.remove();
  }
  return svg.outerHTML;
}

function drawCurves({ title, x, valueLabel, series }: Curves): Element {
  const values = series.flatMap(({ points }) => points.map(([, value]) => value));
  const colorOf = Plot.scale({ color: { type: "categorical", domain: [...series.keys()] } });
  const curves = series.flatMap(({ name, points }, n) => {
    const color = colorOf.apply(n) as string;
    const placed = points.map(([position, value]) => [x.origin + position * x.step, value]);
    const legend = { frameAnchor: "top-left", dx: 140 * n, dy: -20, fill: color } as const;
    return [
      Plot.line(placed, { stroke: color, strokeWidth: 1.25 }),
      x.length <= 64 ? Plot.dot(placed, { fill: color }) : null,
      series.length > 1 ? Plot.text([`— ${name}`], legend) : null,
    ];
  });
  return Plot.plot({
    ...style,
    grid: true,
    x: scaleOf(x, 0, labelOffsets.x),
    y: { ...labelled(valueLabel, rangeOf(values), labelOffsets.y), nice: true },
    marks: [Plot.frame(), curves, heading(title)],
  });
}

function drawHeatMap({ title, x, y, isMatrix, valueLabel, image }: HeatMap): Element {
  const range = rangeOf(image.cells);
  const map = Plot.plot({
    ...style,
    marginRight: colorBar.width,
    x: scaleOf(x, 0.5, labelOffsets.x),
    y: { ...scaleOf(y, 0.5, labelOffsets.y), reverse: isMatrix },
    marks: [Plot.frame(), heading(title)],
  });
  const bar = Plot.plot({
    ...style,
    ...colorBar,
    y: { ...labelled(valueLabel, range, labelOffsets.y), axis: "right" },
    marks: [Plot.frame()],
  });
  const ramp = Float64Array.from({ length: 256 }, (_, level) => level);
  fillFrame(map, colored(image, range, isMatrix === true));
  fillFrame(bar, colored({ rows: 256, columns: 1, cells: ramp }, [0, 255], false));
  bar.setAttribute("x", `${width - colorBar.width}`);
  map.append(bar);
  return map;
}

function heading(title: string): Plot.Markish {
  // XML cannot hold control characters or half a surrogate pair, even escaped.
  const text = title.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD");
  const size = { fontSize: 17, lineWidth: 46, textOverflow: "ellipsis-middle" } as const;
  return Plot.text([text], { frameAnchor: "top-left", dy: -48, ...size });
}

/** The scale reaches `overhang` steps past the first and the last position. */
function scaleOf(axis: Axis, overhang: number, labelOffset: number): Plot.ScaleOptions {
  const { label, length, origin, step } = axis;
  const last = Math.max(0, length - 1);
  const domain = widened([origin - overhang * step, origin + (last + overhang) * step]);
  return { ...labelled(label, domain, labelOffset), ticks: clamp(last, 1, 10) };
}

function labelled(label: string, domain: [number, number], labelOffset: number): Plot.ScaleOptions {
  const size = Math.max(...domain.map(Math.abs));
  const tickFormat = size < 1e-3 || size >= 1e7 ? "~e" : undefined;
  return { label, domain, tickFormat, labelOffset, labelAnchor: "center", labelArrow: "none" };
}

/** The least and the greatest finite value. */
function rangeOf(values: Iterable<number>): [number, number] {
  let [least, greatest] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    greatest = Math.max(greatest, value);
  }
  return widened(least <= greatest ? [least, greatest] : [0, 0]);
}

/** Gives a range whose ends differ by no more than rounding some room for ticks. */
function widened([least, greatest]: [number, number]): [number, number] {
  if (greatest - least > 1e-9 * Math.abs(least)) return [least, greatest];
  const room = least === 0 ? 1 : Math.abs(least) / 10;
  return [least - room, greatest + room];
}

/** The image as a PNG's data URL. Plot's own raster mark needs a browser's canvas. */
function colored(image: Image, [least, greatest]: [number, number], isTopDown: boolean): string {
  const { rows, columns, cells } = image;
  if (cells.length === 0) return "";
  const viridis = Plot.scale({ color: { scheme: "viridis", domain: [0, 255] } });
  const palette = tabulate(256, (level) =>
    Buffer.from(`${(viridis.apply(level) as string).slice(1)}ff`, "hex"),
  );
  const data = new Uint8Array(4 * cells.length);
  cells.forEach((value, cell) => {
    if (!Number.isFinite(value)) return;
    const level = clamp(Math.floor((256 * (value - least)) / (greatest - least)), 0, 255);
    const row = Math.floor(cell / columns);
    const pixel = (isTopDown ? row : rows - 1 - row) * columns + (cell % columns);
    data.set(palette[level], 4 * pixel);
  });
  const png = encode({ width: columns, height: rows, data });
  return `data:image/png;base64,${Buffer.from(png).toString("base64")}`;
}

function fillFrame(plot: Element, href: string): void {
  if (href === "") return;
  const frame = plot.querySelector('[aria-label="frame"]')!;
  const image = document.createElementNS("http://www.w3.org/2000/svg", "image");
  for (const name of ["x", "y", "width", "height"]) {
    image.setAttribute(name, frame.getAttribute(name)!);
  }
  setAttributes(image, { href, preserveAspectRatio: "none", "image-rendering": "optimizeSpeed" });
  frame.before(image);
}

function setAttributes(element: Element, attributes: Record<string, string>): void {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}
