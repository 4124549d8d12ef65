import { checkFlag } from "../array/checks.ts";
import type { DTypeOf, NdArray } from "../array/ndarray.ts";
import { deviceOptions, Operation, type AnyArray, type Result } from "../call/index.ts";
import type { DeviceArray } from "../device/index.ts";
import type { Experience } from "../tridiagonal/failure.ts";
import { checkMatrix, type DTypeWith, type Output } from "../tridiagonal/operands.ts";
import { tridiagonalSolver } from "../tridiagonal/solver.ts";
import { checkBanded, diagonalsOf, widened } from "./operands.ts";
import type { BandedMatrix, BlockTridiagonalMatrix, DTypeWithBand } from "./operands.ts";
import { bandedOptions, operationOf, operationsWith } from "./solver.ts";
import type { BandedOptions, BlockTridiagonalOptions } from "./solver.ts";

const banded = {
  options: { ...bandedOptions, out: true },
  hints: {
    transposed: "factorBanded, and then solve(rhs, { transposed: true })",
    signal: "factorBanded, and then solveAsync",
    size: "none: rhs gives the number of rows",
  },
} as const;

const solvingBands = operationsWith(banded);
const solvingTridiagonal = new Operation({ ...tridiagonalSolver, ...banded });
const solvingBlocks = operationOf({ lower: 1, upper: 1 }, true, {
  options: { periodic: true, checkSingular: true, cluster: true, out: true, ...deviceOptions },
  hints: { axis: "none: the last two axes of rhs are those of a system; transpose gives a view" },
});

/** A matrix that is not to be checked counts as cleared. */
function experienceOf(options: BandedOptions): Experience | undefined {
  const isChecked = checkFlag(options?.checkSingular ?? true, "checkSingular");
  return isChecked ? undefined : { firstMethod: 0, isCleared: true };
}

/**
 * Solves a system with up to 8 diagonals on each side of the main one, along one axis of `rhs`,
 * backward stably for every nonsingular matrix. `out` may be `rhs`. With `cluster`, each rank gives a
 * run of the rows, in the order of the ranks, and gets the same rows of x.
 *
 * ```ts
 * solveBanded({ lower: [-4, 1], diagonal: 6, upper: [-4, 1] }, [3, -1, -1, 3]).data; // 1, 1, 1, 1
 * ```
 *
 * @throws TridiagonalError if a matrix is singular to working precision, or an input or the
 * solution is not finite. The content of `out` is then undefined.
 */
export function solveBanded<
  Rhs extends AnyArray,
  Out extends Output | undefined = undefined,
  M extends BandedMatrix = BandedMatrix,
>(
  matrix: M,
  rhs: Rhs,
  options: BandedOptions & { out?: Out } = {},
): Result<Rhs, Out, DTypeWithBand<DTypeOf<Rhs>, M>> {
  checkBanded(matrix);
  const full = widened(matrix);
  const { lower, upper } = full;
  const isTridiagonal = lower.length === 1 && upper.length === 1;
  const solving = isTridiagonal ? solvingTridiagonal : solvingBands(lower.length, upper.length);
  const inputs = diagonalsOf(full);
  inputs.push(rhs);
  return solving.run(inputs, [options?.out], options, experienceOf(options))[0] as never;
}

/**
 * Solves lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1] = rhs[i], where the coefficients are dense
 * blocks of up to 8 × 8, and `rhs` has shape [..., n, m]. No block need be invertible. All else is as
 * for `solveBanded`.
 *
 * @throws TridiagonalError if a matrix is singular to working precision, or an input or the
 * solution is not finite. The content of `out` is then undefined.
 */
export function solveBlockTridiagonal<
  Rhs extends NdArray | DeviceArray,
  Out extends Output | undefined = undefined,
  M extends BlockTridiagonalMatrix = BlockTridiagonalMatrix,
>(
  matrix: M,
  rhs: Rhs,
  options: BlockTridiagonalOptions & { out?: Out } = {},
): Result<Rhs, Out, DTypeWith<DTypeOf<Rhs>, M>> {
  checkMatrix(matrix);
  const inputs = [matrix.lower, matrix.diagonal, matrix.upper, rhs];
  return solvingBlocks.run(inputs, [options?.out], options, experienceOf(options))[0] as never;
}
