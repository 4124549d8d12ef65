/**
 * Stores that bypass the caches. They spare the read that an ordinary store makes of a line that the
 * cache does not hold, but they need whole, aligned lines, and callers' arrays have any alignment.
 */
import type { Buffer } from "./buffer.ts";
import type { Builder } from "./builder.ts";
import type { Expr } from "./lanes.ts";
import type { Float, Index } from "./types.ts";

export const cacheLineBytes = 64;

/** Copies `count` floats. Only the partial cache lines at the two ends get ordinary stores. */
export function streamRun(
  k: Builder,
  from: Buffer<Float>,
  to: Buffer<Float>,
  count: Expr<Index>,
): void {
  const lanes = k.lanesOf(from.type);
  const head = to.untilAligned(cacheLineBytes).min(count);
  const tail = count.sub(count.sub(head).and(cacheLineBytes / from.type.bytes - 1));
  const copyPart = (start: Expr<Index> | number, end: Expr<Index>): void => {
    const copy = (i: Expr<Index>): void => {
      const part = { count: end.sub(i) };
      to.store(i, from.load(i, lanes, part), part);
    };
    k.loop(start, end, copy, { step: lanes });
  };
  copyPart(0, head);
  k.loop(head, tail, (i) => to.store(i, from.load(i, lanes), { streaming: true }), { step: lanes });
  copyPart(tail, count);
}
