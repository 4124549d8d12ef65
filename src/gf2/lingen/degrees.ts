/** The nominal degrees of the rows of an approximant basis. */

/** The degree of a row that has dropped out of the basis. */
export const dropped = 2 ** 30;

export function highest(degrees: readonly number[]): number {
  return degrees.reduce((most, degree) => (degree < dropped ? Math.max(most, degree) : most), 0);
}

/** The rows, from the least degree up. */
export function byDegree(degrees: readonly number[]): number[] {
  return degrees.map((_, row) => row).sort((a, b) => degrees[a] - degrees[b]);
}
