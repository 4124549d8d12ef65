import type { DTypeOf } from "../array/ndarray.ts";
import { Operation, type AnyArray, type Result } from "../call/index.ts";
import type { TridiagonalOptions } from "./any-band/solver.ts";
import { checkMatrix, type DTypeWith, type Output, type TridiagonalMatrix } from "./operands.ts";
import { firstTrySolver, tridiagonalSolver } from "./solver.ts";

const solving = new Operation(tridiagonalSolver);
const trying = /* @__PURE__ */ new Operation(firstTrySolver);

/**
 * Solves lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1] = rhs[i] along one axis of `rhs`,
 * backward stably for every nonsingular matrix. `out` may be `rhs`. With `cluster`, each rank
 * gives a run of the rows, in the order of the ranks, and gets the same rows of x.
 *
 * ```ts
 * solveTridiagonal({ lower: -1, diagonal: 2, upper: -1 }, [1, 2, 3, 4]).data; // 4, 7, 8, 6
 * ```
 *
 * @throws TridiagonalError if a matrix is singular to working precision, or an input or the
 * solution is not finite. The content of `out` is then undefined.
 */
export function solveTridiagonal<
  Rhs extends AnyArray,
  Out extends Output | undefined = undefined,
  M extends TridiagonalMatrix = TridiagonalMatrix,
>(
  matrix: M,
  rhs: Rhs,
  options: TridiagonalOptions & { out?: Out } = {},
): Result<Rhs, Out, DTypeWith<DTypeOf<Rhs>, M>> {
  checkMatrix(matrix);
  const inputs = [matrix.lower, matrix.diagonal, matrix.upper, rhs];
  return solving.run(inputs, [options?.out], options)[0] as never;
}

/** A solve that may overwrite `rhs`, and fails where that could cost digits. */
export const trySolve: typeof solveTridiagonal = ({ lower, diagonal, upper }, rhs, options = {}) =>
  trying.run([lower, diagonal, upper, rhs], [options.out], options)[0] as never;
