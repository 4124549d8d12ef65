/** Runs of rows from some systems of a solve, as a packed batch of their own. */
import { tabulate } from "../../array/arithmetic.ts";
import { checkArray, type CheckedArray } from "../../array/ndarray.ts";
import { copyArray } from "../../call/index.ts";
import { freshArray, getDevice } from "../../device/index.ts";
import { systemNumbered } from "../bands.ts";
import type { Overhang } from "../operands.ts";
import { frameOfParts, type Part } from "../suspects.ts";
import type { Solved } from "./examine.ts";
import { diagonalSpacing, overhangOf, vectorSpacing } from "./systems.ts";
import type { BandFrame, BlockSpacing } from "./systems.ts";

/** An array of a solve: the right side, the solution, or a diagonal, whose blocks have two axes. */
interface Operand {
  readonly array: CheckedArray;
  readonly spacing: BlockSpacing;
  readonly inner: readonly number[];
}

function vectorOf(frame: BandFrame, array: CheckedArray): Operand {
  const inner = frame.hasBlocks ? [frame.band.block] : [];
  return { array, spacing: vectorSpacing(frame, array), inner };
}

function diagonalOf(frame: BandFrame, array: CheckedArray, which: number): Operand {
  const inner = tabulate(frame.hasBlocks ? 2 : 0, () => frame.band.block);
  return { array, spacing: diagonalSpacing(frame, array, which), inner };
}

/** A view of `length` rows from the start of a part. */
function viewOfPart(
  frame: BandFrame,
  { array, spacing, inner }: Operand,
  [system, first]: Part,
  length: number,
): CheckedArray {
  const offset = systemNumbered(frame, system)
    .with(frame.axis, first)
    .reduce((sum, index, axis) => sum + index * spacing.stride[axis], spacing.offset);
  const stride = [spacing.stride[frame.axis], ...spacing.inner.slice(2 - inner.length)];
  return { ...array, shape: [length, ...inner], stride, offset };
}

/** A view of one system of a right side or a solution. */
export function viewOfSystem(frame: BandFrame, array: CheckedArray, system: number): CheckedArray {
  return viewOfPart(frame, vectorOf(frame, array), [system, 0], frame.shape[frame.axis]);
}

/** `length` rows from the start of each part. Corners that do not count become zeros. */
export function gatherParts(whole: Solved, parts: readonly Part[], length: number): Solved {
  const { frame, diagonals, x, rhs } = whole;
  const rows = frame.shape[frame.axis];
  const gather = (operand: Operand, [before, after]: Overhang = [0, 0]): CheckedArray => {
    const shape = [parts.length, length, ...operand.inner];
    const result = checkArray(freshArray(getDevice(), x.dtype, shape, "zeros"), "parts");
    const [step, ...stride] = result.stride;
    for (const [place, [system, first]] of parts.entries()) {
      const [start, end] = [Math.max(first, before), Math.min(first + length, rows - after)];
      if (start >= end) continue;
      const from = viewOfPart(frame, operand, [system, start], end - start);
      const offset = place * step + (start - first) * stride[0];
      copyArray(from, { ...result, shape: from.shape, stride, offset });
    }
    return result;
  };
  return {
    frame: frameOfParts(frame, parts.length, length),
    diagonals: diagonals.map((array, which) =>
      gather(diagonalOf(frame, array, which), overhangOf(frame, which)),
    ),
    x: gather(vectorOf(frame, x)),
    rhs: rhs && gather(vectorOf(frame, rhs)),
  };
}

export function gatherSystems(whole: Solved, systems: readonly number[]): Solved {
  const parts = systems.map((system): Part => [system, 0]);
  return gatherParts(whole, parts, whole.frame.shape[whole.frame.axis]);
}
