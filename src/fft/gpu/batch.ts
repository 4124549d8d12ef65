/** Numbers the lines of a batch, so that neighbours in number are neighbours in memory. */
import { product } from "../../array/arithmetic.ts";
import { batchArguments, type LaunchArguments } from "../../device/index.ts";
import { batchParameters, index } from "../../kernel/index.ts";
import type { Expr, Index } from "../../kernel/index.ts";
import type { LineOperation } from "../plan/lines.ts";
import { loopOf, loopsOf, tracks, type Loop, type Track } from "../plan/loops.ts";

/** The compiler drops the tracks that a kernel does not use. */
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

export const lineBatchParameters = { ...batchParameters, lines: index };

export function lineBatchArguments(batch: Batch): LaunchArguments<typeof lineBatchParameters> {
  return { ...batchArguments(tracks, batch.axes), lines: batch.lines };
}
