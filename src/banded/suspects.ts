/** The systems of a large batch that kernels marked, gathered into a small one that is quick to check. */
import type { Solved } from "../tridiagonal/any-band/examine.ts";
import { gatherSystems } from "../tridiagonal/any-band/parts.ts";
import { systemCount } from "../tridiagonal/operands.ts";
import { markedParts } from "../tridiagonal/suspects.ts";

/** Fewer numbers than this are checked sooner than a system can be gathered. */
const leastGatheredRows = 64;

/** Nothing, if the marked systems are a large share of the whole. */
export function gatherSuspects(whole: Solved, findings: Int32Array): Solved | undefined {
  const { frame } = whole;
  const rows = frame.shape[frame.axis];
  const marked = [...new Set(markedParts(findings, frame).map(([system]) => system))];
  const cost = marked.length * Math.max(rows, leastGatheredRows);
  if (marked.length === 0 || 4 * cost > systemCount(frame) * rows) return undefined;
  return gatherSystems(whole, marked);
}
