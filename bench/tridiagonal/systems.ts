/** The benchmark's matrices, and the check of an answer. */
import { arrayClassOf, type FloatArray, type RealDType } from "../../src/array/dtype.ts";
import { uniform } from "../../test/support/random.ts";
import { roundoffOf } from "../error.ts";

/**
 * tridiag(U, 4, U), tridiag(−1, 2, −1) and tridiag(U, U, U), with U uniform on (−1, 1). In float32 a
 * long tridiag(−1, 2, −1) is singular to working precision, so there the weak diagonal is 2.0001.
 */
export type Kind = "dominant" | "weak" | "general";

/** Lower, diagonal, upper and rhs of `count` systems, one after another, with zero corners. */
export function makeSystems(
  dtype: RealDType,
  kind: Kind,
  rows: number,
  count: number,
): FloatArray[] {
  const arrays = [1, 2, 3, 4].map((seed) =>
    uniform<FloatArray>(rows * count, seed, arrayClassOf(dtype)),
  );
  const [lower, diagonal, upper] = arrays;
  if (kind === "dominant") diagonal.fill(4);
  const weak = [-1, dtype === "float32" ? 2.0001 : 2, -1];
  if (kind === "weak") weak.forEach((value, which) => arrays[which].fill(value));
  for (let system = 0; system < count; system++) {
    lower[system * rows] = upper[(system + 1) * rows - 1] = 0;
  }
  return arrays;
}

/**
 * The backward error in units of roundoff. A short matrix repeats down the rows; `beside` holds the
 * unknowns before and after them.
 */
export function errorOf(
  [lower, diagonal, upper, rhs]: FloatArray[],
  x: FloatArray,
  beside = [0, 0],
) {
  let [residual, matrixNorm, solutionNorm] = [0, 0, 0];
  for (
    let row = 0, own = 0;
    row < x.length;
    row++, own = own + 1 === diagonal.length ? 0 : own + 1
  ) {
    const before = row === 0 ? beside[0] : x[row - 1];
    const after = row + 1 === x.length ? beside[1] : x[row + 1];
    const sum = lower[own] * before + diagonal[own] * x[row] + upper[own] * after;
    residual = Math.max(residual, Math.abs(rhs[row] - sum));
    matrixNorm = Math.max(
      matrixNorm,
      Math.abs(lower[own]) + Math.abs(diagonal[own]) + Math.abs(upper[own]),
    );
    solutionNorm = Math.max(solutionNorm, Math.abs(x[row]));
  }
  return residual / (matrixNorm * solutionNorm * roundoffOf(x));
}
