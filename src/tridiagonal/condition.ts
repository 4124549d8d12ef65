/**
 * Estimates of ‖A‖₁·‖A⁻¹‖₁ by Hager's method with Higham's safeguard: a climb of ‖A⁻¹x‖₁ over the
 * corners of the unit ball, in which a transposed solve gives the slope. All systems climb at once.
 */
import type { Band, Entries } from "./bands.ts";

const maxSteps = 5;

export interface Climber {
  readonly band: Band;
  /** This system's part of the array that `solve` works on. */
  readonly vector: Entries;
}

/** `climbers` lists the systems anew at each call. `solve` replaces each vector x by A⁻¹x or A⁻ᵀx. */
export function estimateConditions(
  climbers: () => Iterable<Climber>,
  rows: number,
  solve: (transposed: boolean) => void,
): Float64Array {
  const forEach = <T>(visit: (climber: Climber, which: number) => T): T[] =>
    Array.from(climbers(), visit);
  const norms = forEach(({ band }) => normOf(band, rows));
  // Right sides as small as the matrix keep the solutions of a tiny matrix in range.
  const sizes = norms.map((norm) => Math.min(1, norm));
  const best = new Float64Array(norms.length);

  /** Returns whether any system gained by these right sides, each of 1-norm 1. */
  const tryVectors = (entry: (row: number, which: number) => number): boolean => {
    forEach(({ vector }, which) => {
      for (let row = 0; row < rows; row++) vector.set(row, entry(row, which) * sizes[which]);
    });
    solve(false);
    const gains = forEach(({ vector }, which) => {
      const estimate = (sumOfModuli(vector, rows) / sizes[which]) * norms[which];
      const gained = estimate > best[which];
      best[which] = Math.max(best[which], estimate);
      return gained;
    });
    return gains.includes(true);
  };

  let isGaining = tryVectors(() => 1 / rows);
  for (let step = 1; step < maxSteps && isGaining; step++) {
    forEach(({ vector }, which) => keepConjugateSigns(vector, rows, sizes[which]));
    solve(true);
    const steepest = forEach(({ vector }) => largestRow(vector, rows));
    isGaining = tryVectors((row, which) => Number(row === steepest[which]));
  }
  if (rows > 1)
    tryVectors((row) => ((row % 2 === 0 ? 1 : -1) * (1 + row / (rows - 1))) / (1.5 * rows));
  return best;
}

/** The largest column sum. In a ring of one or two rows, entries share a place and add up. */
function normOf({ lower, diagonal, upper }: Band, rows: number): number {
  let norm = 0;
  for (let column = 0; column < rows; column++) {
    const [above, below] = [(column + rows - 1) % rows, (column + 1) % rows];
    let sum = upper.modulus(above) + diagonal.modulus(column) + lower.modulus(below);
    if (rows <= 2) {
      const [re, im] = [upper.re(above) + lower.re(below), upper.im(above) + lower.im(below)];
      sum =
        rows === 1
          ? Math.hypot(re + diagonal.re(0), im + diagonal.im(0))
          : Math.hypot(re, im) + diagonal.modulus(column);
    }
    norm = Math.max(norm, sum);
  }
  return norm;
}

function sumOfModuli(vector: Entries, rows: number): number {
  let sum = 0;
  for (let row = 0; row < rows; row++) sum += vector.modulus(row);
  return sum;
}

function keepConjugateSigns(vector: Entries, rows: number, size: number): void {
  for (let row = 0; row < rows; row++) {
    const modulus = vector.modulus(row);
    if (modulus === 0) vector.set(row, size);
    else vector.set(row, (vector.re(row) / modulus) * size, (-vector.im(row) / modulus) * size);
  }
}

function largestRow(vector: Entries, rows: number): number {
  let largest = 0;
  for (let row = 1; row < rows; row++)
    if (vector.modulus(row) > vector.modulus(largest)) largest = row;
  return largest;
}
