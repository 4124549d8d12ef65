/** Numbers the lines of a batch, so that neighbours in number are neighbours in memory. */
import { product } from "../../array/arithmetic.ts";
import { table, type LaunchArguments } from "../../device/index.ts";
import { buffer, index, u64 } from "../../kernel/index.ts";
import type { Builder, Expr, Index, Staged } from "../../kernel/index.ts";
import type { LineOperation } from "../plan/lines.ts";
import { loopOf, loopsOf, tracks, type Loop, type Track } from "../plan/loops.ts";

export type LineOffsets = Record<Track, Expr<Index>>;

export interface Batch {
  /** The fastest first, and never none. */
  readonly axes: readonly Loop[];
  readonly lines: number;
  /** Whether the next line lies nearer than the line's own next element. */
  readonly isStrided: Readonly<Record<"input" | "output", boolean>>;
}

export function batchOf(operation: LineOperation): Batch {
  const gap = ({ strides }: Loop, side: "input" | "output"): number => Math.abs(strides[side]);
  const isInner = (loop: Loop, side: "input" | "output"): boolean =>
    loop.length > 1 && gap(loop, side) < Math.abs(operation[side].step);
  const leader = loopsOf(operation, []).some((loop) => isInner(loop, "input")) ? "input" : "output";
  const [fastest = loopOf(1), ...others] = loopsOf(operation, [], (loop) => gap(loop, leader));
  return {
    axes: [fastest, ...others],
    lines: product(operation.batch),
    isStrided: { input: isInner(fastest, "input"), output: isInner(fastest, "output") },
  };
}

export const batchParameters = { axes: buffer(u64), rank: index, lines: index };

export function batchArguments({ axes, lines }: Batch): LaunchArguments<typeof batchParameters> {
  const numbers = axes.flatMap(({ length, strides }) => [
    length,
    ...tracks.map((track) => strides[track]),
  ]);
  return { axes: table(BigUint64Array.from(numbers, BigInt)), rank: axes.length, lines };
}

/** The compiler drops the tracks that a kernel does not use. */
export function lineOffsets(
  k: Builder,
  { axes, rank }: Staged<typeof batchParameters>,
  line: Expr<Index>,
): LineOffsets {
  const field = (axis: Expr<Index>, position: number): Expr<Index> =>
    axes.load(axis.mul(1 + tracks.length).add(position)).to(index);
  const rest = k.variable(line);
  const sums = tracks.map(() => k.variable(index, 0));
  const slowest = rank.sub(1);
  k.loop(0, slowest, (axis) => {
    const [number, length] = [rest.get(), field(axis, 0)];
    const quotient = number.div(length);
    const coordinate = number.sub(quotient.mul(length));
    rest.set(quotient);
    sums.forEach((sum, i) => sum.update((old) => coordinate.mulAdd(field(axis, 1 + i), old)));
  });
  const offsets = sums.map((sum, i) => rest.get().mulAdd(field(slowest, 1 + i), sum.get()));
  return Object.fromEntries(tracks.map((track, i) => [track, offsets[i]])) as LineOffsets;
}
