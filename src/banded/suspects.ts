/** The systems of a large batch that kernels marked, gathered into a small one that is quick to check. */
import { tabulate } from "../array/arithmetic.ts";
import { checkArray, type CheckedArray } from "../array/ndarray.ts";
import { copyArray } from "../call/index.ts";
import { freshArray, getDevice } from "../device/index.ts";
import type { Solved } from "../tridiagonal/any-band/examine.ts";
import { diagonalSpacing, overhangOf, vectorSpacing } from "../tridiagonal/any-band/systems.ts";
import type { BlockSpacing } from "../tridiagonal/any-band/systems.ts";
import { systemNumbered } from "../tridiagonal/bands.ts";
import { systemCount, type Overhang } from "../tridiagonal/operands.ts";
import { frameOfParts, markedParts, type Part } from "../tridiagonal/suspects.ts";

/** Fewer numbers than this are checked sooner than a system can be gathered. */
const leastGatheredRows = 64;

/** Nothing, if the marked systems are a large share of the whole. */
export function gatherSuspects(whole: Solved, findings: Int32Array): Solved | undefined {
  const { frame } = whole;
  const rows = frame.shape[frame.axis];
  const marked = [...new Set(markedParts(findings, frame).map(([system]) => system))];
  const cost = marked.length * Math.max(rows, leastGatheredRows);
  if (marked.length === 0 || 4 * cost > systemCount(frame) * rows) return undefined;
  return gatherParts(
    whole,
    marked.map((system) => [system, 0]),
    rows,
  );
}

/** `length` rows from the start of each part. Corners that do not count become zeros. */
export function gatherParts(whole: Solved, parts: readonly Part[], length: number): Solved {
  const { frame, diagonals, x } = whole;
  const { shape, axis, band, hasBlocks } = frame;
  const rows = shape[axis];
  const gather = (
    array: CheckedArray,
    spacing: BlockSpacing,
    innerRank: number,
    [before, after]: Overhang = [0, 0],
  ): CheckedArray => {
    const inner = tabulate(hasBlocks ? innerRank : 0, () => band.block);
    const fresh = freshArray(getDevice(), array.dtype, [parts.length, length, ...inner], "zeros");
    const result = checkArray(fresh, "suspects");
    const [step, ...rest] = result.stride;
    const stride = [spacing.stride[axis], ...spacing.inner.slice(2 - inner.length)];
    for (const [place, [number, first]] of parts.entries()) {
      const [start, end] = [Math.max(first, before), Math.min(first + length, rows - after)];
      if (start >= end) continue;
      const offset = systemNumbered(frame, number)
        .with(axis, start)
        .reduce((sum, index, which) => sum + index * spacing.stride[which], spacing.offset);
      const from = { ...array, shape: [end - start, ...inner], stride, offset };
      const to = place * step + (start - first) * rest[0];
      copyArray(from, { ...result, shape: from.shape, stride: rest, offset: to });
    }
    return result;
  };
  return {
    frame: frameOfParts(frame, parts.length, length),
    diagonals: diagonals.map((array, which) =>
      gather(array, diagonalSpacing(frame, array, which), 2, overhangOf(frame, which)),
    ),
    x: gather(x, vectorSpacing(frame, x), 1),
  };
}
