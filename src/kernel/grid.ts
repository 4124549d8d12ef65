/** The grid of an element-wise kernel: each workgroup takes one run of neighbouring elements. */
import type { Builder } from "./builder.ts";
import type { Expr } from "./lanes.ts";
import type { Target } from "./target.ts";
import { defaultTuning, tuningOf } from "./tuning.ts";
import { index, type Index } from "./types.ts";

/** Threads in a workgroup that has no needs of its own: enough to fill a GPU, and one on a CPU. */
export function groupSizeOf(target: Target, { setsRounding = false } = {}): number {
  // No tuning may change a bit, and the size of a group that sums is the order of its sum.
  const { groupSize } = setsRounding ? defaultTuning : tuningOf(target);
  return Math.min(groupSize, target.maxGroupSize);
}

export interface ElementGrid {
  /** Elements for each workgroup, a multiple of `lanes`. Launch ⌈count / perGroup⌉ groups. */
  readonly perGroup: number;
  /** Elements in one visit; 1 unless given. The last visit may reach past `count`. */
  readonly lanes?: number;
  /** Which run this workgroup takes; its own number unless given. */
  readonly group?: Expr<Index>;
}

/** Visits this workgroup's share of `count` elements. Neighbouring threads take neighbours. */
export function forEachElement(
  k: Builder,
  count: Expr<Index>,
  { perGroup, lanes = 1, group = k.group }: ElementGrid,
  visit: (position: Expr<Index>) => void,
): void {
  const start = group.mul(perGroup);
  const first = k.groupSize === 1 ? start : start.add(k.thread.to(index).mul(lanes));
  k.loop(first, start.add(perGroup).min(count), visit, { step: k.groupSize * lanes });
}
