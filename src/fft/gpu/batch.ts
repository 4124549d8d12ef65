/** Numbers the lines of a batch, so that neighbours in number are neighbours in memory. */
import { product } from "../../array/arithmetic.ts";
import { table, type LaunchArguments } from "../../device/index.ts";
import { buffer, index, u64 } from "../../kernel/index.ts";
import type { Builder, Expr, Index, Staged } from "../../kernel/index.ts";
import type { LineOperation, Lines } from "../lines.ts";

/** What changes from line to line: three addresses on each side, and the twiddle's column. */
const channels = [
  ...["input", "inputWindow", "inputFactor"],
  ...["output", "outputWindow", "outputFactor"],
  "column",
] as const;

type Channel = (typeof channels)[number];

export type LineOffsets = Record<Channel, Expr<Index>>;

interface Axis {
  readonly length: number;
  /** One for each channel. */
  readonly strides: readonly number[];
}

export interface Batch {
  /** The fastest first, and never none. */
  readonly axes: readonly Axis[];
  readonly lines: number;
  /** Whether the next line lies nearer than the line's own next element. */
  readonly isStrided: Readonly<Record<"input" | "output", boolean>>;
}

export function batchOf(operation: LineOperation): Batch {
  const { batch, input, output } = operation;
  const { twiddle } = operation.kind === "map" ? operation.map : operation;
  const sides = [input, output].flatMap((lines) => [lines, lines.window, lines.factor]);
  const axes = batch
    .map((length, axis) => {
      const strides = sides.map((side) => side?.strides[axis] ?? 0);
      return { length, strides: [...strides, Number(axis === twiddle?.axis)] };
    })
    .filter(({ length }) => length > 1);

  const gap = ({ strides }: Axis, side: "input" | "output"): number =>
    Math.abs(strides[channels.indexOf(side)]);
  const isInner = (axis: Axis, side: "input" | "output", { step }: Lines): boolean =>
    gap(axis, side) < Math.abs(step);
  const leader = axes.some((axis) => isInner(axis, "input", input)) ? "input" : "output";
  const merged = merge(axes.sort((a, b) => gap(a, leader) - gap(b, leader)));
  const isStrided = (side: "input" | "output"): boolean =>
    axes.length > 0 && isInner(merged[0], side, operation[side]);
  return {
    axes: merged,
    lines: product(batch),
    isStrided: { input: isStrided("input"), output: isStrided("output") },
  };
}

function merge(axes: readonly Axis[]): Axis[] {
  const merged = [axes.at(0) ?? { length: 1, strides: channels.map(() => 0) }];
  for (const outer of axes.slice(1)) {
    const { length, strides } = merged[merged.length - 1];
    if (strides.every((stride, channel) => stride * length === outer.strides[channel])) {
      merged[merged.length - 1] = { length: length * outer.length, strides };
    } else {
      merged.push(outer);
    }
  }
  return merged;
}

export const batchParameters = { axes: buffer(u64), rank: index, lines: index };

export function batchArguments({ axes, lines }: Batch): LaunchArguments<typeof batchParameters> {
  const numbers = axes.flatMap(({ length, strides }) => [length, ...strides]);
  return { axes: table(BigUint64Array.from(numbers, BigInt)), rank: axes.length, lines };
}

/** The compiler drops the channels that a kernel does not use. */
export function lineOffsets(
  k: Builder,
  { axes, rank }: Staged<typeof batchParameters>,
  line: Expr<Index>,
): LineOffsets {
  const field = (axis: Expr<Index>, position: number): Expr<Index> =>
    axes.load(axis.mul(1 + channels.length).add(position)).to(index);
  const rest = k.variable(line);
  const sums = channels.map(() => k.variable(index, 0));
  const slowest = rank.sub(1);
  k.loop(0, slowest, (axis) => {
    const [number, length] = [rest.get(), field(axis, 0)];
    const quotient = number.div(length);
    const coordinate = number.sub(quotient.mul(length));
    rest.set(quotient);
    sums.forEach((sum, i) => sum.update((old) => coordinate.mulAdd(field(axis, 1 + i), old)));
  });
  const offsets = sums.map((sum, i) => rest.get().mulAdd(field(slowest, 1 + i), sum.get()));
  return Object.fromEntries(channels.map((channel, i) => [channel, offsets[i]])) as LineOffsets;
}
