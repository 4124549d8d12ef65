/**
 * The shape of a matrix: `lower` and `upper` diagonals beside the main one, whose entries are dense
 * blocks of `block` × `block` numbers. A banded matrix has blocks of 1, and a block-tridiagonal one
 * has one diagonal on each side. A row is a row of blocks, and so is `block` equations.
 */
export interface Band {
  readonly lower: number;
  readonly upper: number;
  readonly block: number;
}

export const maxDiagonals = 8;
export const maxBlock = 8;

export function diagonalCount({ lower, upper }: Band): number {
  return lower + 1 + upper;
}

/** How many unknowns the rows on the two sides of any cut have in common. */
export function widthOf({ lower, upper, block }: Band): number {
  return (lower + upper) * block;
}
