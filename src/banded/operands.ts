/** A caller's banded or block-tridiagonal matrix, as a list of diagonals. */
import type { DType } from "../array/dtype.ts";
import { ArgumentError, unexpected } from "../array/errors.ts";
import { formatShape, type ArrayKind, type NdArray } from "../array/ndarray.ts";
import type { Widened } from "../call/index.ts";
import type { DeviceArray } from "../device/index.ts";
import { maxBlock, maxDiagonals } from "../tridiagonal/any-band/band.ts";
import { checkMatrix, diagonalNames } from "../tridiagonal/operands.ts";
import type { Coefficients } from "../tridiagonal/operands.ts";

/**
 * Row i is Σ lower[k−1][i]·x[i−k] + diagonal[i]·x[i] + Σ upper[k−1][i]·x[i+k]. The k-th diagonal on
 * either side has n − k entries, or else n, by row. Of those, the k that lie outside the matrix are
 * unused, or are the corners of a periodic system.
 */
export interface BandedMatrix {
  /** Up to 8, the nearest to the main diagonal first. */
  readonly lower: readonly Coefficients[];
  readonly diagonal: Coefficients;
  readonly upper: readonly Coefficients[];
}

/**
 * Row i is lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1], with blocks of up to 8 × 8. Each array
 * has shape [m, m] for one block in every row, [n, m, m] for all systems, or [..., n, m, m]. `lower`
 * and `upper` may have n − 1 blocks, unless the system is periodic.
 */
export interface BlockTridiagonalMatrix {
  readonly lower: NdArray | DeviceArray;
  readonly diagonal: NdArray | DeviceArray;
  readonly upper: NdArray | DeviceArray;
}

/** The narrowest dtype that holds `D` and the arrays of a banded matrix. */
export type DTypeWithBand<D extends DType, M extends BandedMatrix> = Widened<
  Widened<Widened<D, M["lower"][number]>, M["diagonal"]>,
  M["upper"][number]
>;

export function checkBanded(matrix: BandedMatrix): void {
  checkMatrix(matrix);
  checkSide(matrix.lower, "lower");
  checkSide(matrix.upper, "upper");
}

function checkSide(side: readonly Coefficients[], name: string): void {
  if (!Array.isArray(side))
    throw unexpected(name, side, "a list of diagonals, the nearest to the main one first");
  if (side.length > maxDiagonals)
    throw new ArgumentError(
      `${name} has ${side.length} diagonals; expected at most ${maxDiagonals}`,
    );
}

/** From the lowest up. */
export function diagonalsOf({ lower, diagonal, upper }: BandedMatrix): Coefficients[] {
  const diagonals = lower.toReversed();
  diagonals.push(diagonal, ...upper);
  return diagonals;
}

/** A matrix that is narrower than tridiagonal gets diagonals of zeros. */
export function widened(matrix: BandedMatrix): BandedMatrix {
  const { lower, diagonal, upper } = matrix;
  if (lower.length + upper.length > 1) return matrix;
  return { lower: lower.length > 0 ? lower : [0], diagonal, upper: upper.length > 0 ? upper : [0] };
}

/** The side of the blocks, from the kinds of the three diagonals and the right side. */
export function checkBlocks(inputs: readonly ArrayKind[]): number {
  const { shape } = inputs[3];
  if (shape.length < 2)
    throw new ArgumentError(`rhs has shape ${formatShape(shape)}; expected [..., n, m]`);
  const side = shape.at(-1)!;
  diagonalNames.forEach((name, which) => {
    const own = inputs[which].shape;
    if (own.at(-1) === side && own.at(-2) === side) return;
    const expected = `expected [..., ${side}, ${side}], since rhs has shape ${formatShape(shape)}`;
    throw new ArgumentError(`${name} has shape ${formatShape(own)}; ${expected}`);
  });
  if (side <= maxBlock) return side;
  throw new ArgumentError(
    `the blocks are ${side} × ${side}; expected at most ${maxBlock} × ${maxBlock}`,
  );
}
