/** A suspect tridiagonal solve, as `explain` looks at it. */
import { floatOf } from "../kernel/index.ts";
import { HostMatrix } from "./any-band/host-matrix.ts";
import { wholeFrame } from "./any-band/systems.ts";
import { Bands, entriesOf } from "./bands.ts";
import { mayHaveChain, type Examined, type Tested } from "./failure.ts";
import type { FinishedSolve, Solved } from "./finished.ts";
import { precisionOf } from "./math/numbers.ts";
import { diagonalNames } from "./operands.ts";
import { findChain } from "./singular.ts";

export function tested(solve: Solved): Tested {
  const { frame, x, device, threads, holders } = solve;
  const banded = wholeFrame(frame, { lower: 1, upper: 1, block: 1 });
  const diagonals = diagonalNames.map((name) => solve.matrix[name]);
  const matrix = new HostMatrix(banded, diagonals, device, threads, holders);
  const trial: Tested["trial"] = (rhs) => solve.trial(solve, rhs);
  return {
    frame,
    x,
    trial,
    randomRightSide: () => matrix.randomRightSide(),
    relativeErrors: (solution) => matrix.relativeErrors(solution, trial),
  };
}

export function examined(solve: FinishedSolve): Examined {
  const { matrix, rhs, x, dtype, frame, holders, periodic } = solve;
  const [matrices, solution] = [new Bands(matrix, frame), entriesOf(x, frame)];
  return {
    ...tested(solve),
    holders,
    hasRhs: rhs !== undefined,
    inputsOf: (system) =>
      Object.entries({
        ...matrices.at(system),
        ...(rhs === undefined ? {} : { rhs: entriesOf(rhs, frame)(system) }),
      }),
    solutionOf: (system) => [solution(system)],
    findChain(findings) {
      if (!mayHaveChain(findings)) return undefined;
      const { roundoff } = precisionOf(floatOf(dtype));
      // Holders must look at the same systems, whichever of their own matrices repeat.
      const searched = holders.size > 1 ? frame : matrices.distinct;
      return findChain(matrices, searched, { periodic, roundoff, holders });
    },
  };
}
