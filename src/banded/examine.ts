/** The trial, the errors and the search for chains of a suspect banded solve. */
import { checkArray } from "../array/ndarray.ts";
import { examinedBy, type Solved } from "../tridiagonal/any-band/examine.ts";
import { systemNumbered } from "../tridiagonal/bands.ts";
import type { Examined } from "../tridiagonal/failure.ts";
import { finding } from "../tridiagonal/math/findings.ts";
import { HostBands, type Setting } from "./host-bands.ts";
import { errorsAtPeaks } from "./peaks.ts";

export function examined(solved: Solved, setting: Setting): Examined {
  const { frame, diagonals } = solved;
  const matrix = new HostBands(frame, diagonals, setting);
  return examinedBy(matrix, solved, {
    trial: (side) => matrix.trial(side),
    relativeErrors(tested) {
      const solution = checkArray(tested, "x");
      return errorsAtPeaks(matrix, solution) ?? matrix.errorsOf(solution);
    },
    // If every row sums to zero, constants are a null vector, however well rounding hides it.
    findChain(findings) {
      if (findings[finding.smallPivot] === 0) return undefined;
      const number = matrix.largest("imbalance").indexOf(0);
      return number < 0 ? undefined : systemNumbered(frame, number);
    },
  });
}
