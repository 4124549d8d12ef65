/** What to show of an array: a few lines of it, or one plane. */
import { product, tabulate } from "../../array/arithmetic.ts";
import type { Axis, Curves, HeatMap } from "./charts.ts";
import type { Elements } from "./elements.ts";
import { Blocks, Envelope } from "./reduce.ts";

const maxStretches = 1600;
const maxSeries = 6;
/** No more cells along an image's side than it has pixels, so that each cell is seen. */
export const maxSide = 480;

/** An axis of the array as it is drawn. Index i is shown at position (i + shift) mod length. */
export interface ArrayAxis extends Axis {
  readonly number: number;
  readonly shift: number;
}

/** A quantity to draw, from the offset of an element. */
export interface Quantity {
  readonly label: string;
  at(offset: number): number;
}

/** Each quantity along `x`, on the array's first lines. */
export function curvesOf(
  { shape, stride }: Elements,
  title: string,
  x: ArrayAxis,
  valueLabel: string,
  quantities: readonly Quantity[],
): Curves {
  const others = [...shape.keys()].filter((axis) => axis !== x.number);
  const lineCount = product(others.map((axis) => shape[axis]));
  const shown = Math.min(lineCount, Math.floor(maxSeries / quantities.length));
  const series = tabulate(shown, (line) => {
    const indices = others.map((axis, n) => {
      const inner = product(others.slice(n + 1).map((each) => shape[each]));
      return Math.floor(line / inner) % shape[axis];
    });
    const start = others.reduce((sum, axis, n) => sum + indices[n] * stride[axis], 0);
    const where = `[${indices.map(String).toSpliced(x.number, 0, ":").join(", ")}]`;
    return quantities.map((quantity) => {
      const envelope = new Envelope(x.length, maxStretches);
      const step = stride[x.number] ?? 0;
      for (let i = 0; i < x.length; i++)
        envelope.add(positionOf(x, i), quantity.at(start + i * step));
      const name = [quantities.length > 1 ? quantity.label : "", lineCount > 1 ? where : ""];
      return { name: name.join(" ").trim(), points: envelope.points() };
    });
  });
  const part = shown < lineCount ? `, first ${shown} of ${lineCount} lines` : "";
  return { title: title + part, x, valueLabel, series: series.flat() };
}

/** The plane along `y` and `x` that passes through `point`. A block shows its mean or its peak. */
export function planeOf(
  { shape, stride }: Elements,
  title: string,
  [y, x]: readonly ArrayAxis[],
  point: readonly number[],
  quantity: Quantity,
  summary: "mean" | "peak",
): HeatMap {
  const isFree = (axis: number): boolean => axis === x.number || axis === y.number;
  const start = point.reduce((sum, i, axis) => sum + (isFree(axis) ? 0 : i * stride[axis]), 0);
  const blocks = new Blocks(y.length, x.length, maxSide);
  const rows = shape.includes(0) ? 0 : y.length;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < x.length; column++) {
      const value = quantity.at(start + row * stride[y.number] + column * stride[x.number]);
      if (summary === "mean") blocks.add(positionOf(y, row), positionOf(x, column), value);
      else blocks.raise(positionOf(y, row), positionOf(x, column), value);
    }
  }
  const slice = point.map((i, axis) => (isFree(axis) ? ":" : i)).join(", ");
  const image = summary === "mean" ? blocks.means() : blocks.image();
  const part = shape.length > 2 ? `, slice [${slice}]` : "";
  return { title: title + part, x, y, valueLabel: quantity.label, image };
}

function positionOf({ length, shift }: ArrayAxis, i: number): number {
  return i + shift < length ? i + shift : i + shift - length;
}
