import { checkInput, deviceFor, type AnyArray, type Result } from "../device/index.ts";
import { Call, type TridiagonalOptions } from "./call.ts";
import { checkMatrix, commonDType, converted, mapDiagonals } from "./operands.ts";
import type { Output, TridiagonalMatrix } from "./operands.ts";
import { rememberCall, solveAsBefore } from "./repeats.ts";

/**
 * Solves lower[i]·x[i−1] + diagonal[i]·x[i] + upper[i]·x[i+1] = rhs[i] along one axis of `rhs`,
 * backward stably for every nonsingular matrix. `out` may be `rhs`. With `cluster`, each rank
 * gives a run of the rows, in the order of the ranks, and gets the same rows of x.
 *
 * ```ts
 * solveTridiagonal({ lower: -1, diagonal: 2, upper: -1 }, [1, 2, 3, 4]).data; // 4, 7, 8, 6
 * ```
 *
 * @throws TridiagonalError if a system is singular, or an input or the solution is not finite.
 * The content of `out` is then undefined.
 */
export function solveTridiagonal<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
  matrix: TridiagonalMatrix,
  rhs: Rhs,
  options: TridiagonalOptions & { out?: Out } = {},
): Result<Rhs, Out> {
  const repeated = solveAsBefore(matrix, rhs, options);
  if (repeated !== undefined) return repeated as Result<Rhs, Out>;
  const diagonals = checkMatrix(matrix);
  const { lower, diagonal, upper } = diagonals;
  const device = deviceFor(options.device, lower, diagonal, upper, rhs, options.out);
  const right = checkInput(rhs, "rhs");
  const dtype = commonDType(diagonals, right.dtype);
  const ofOneType = mapDiagonals(diagonals, (each, name) => converted(each, dtype, name));
  const call = new Call(device, ofOneType, right, options);
  const result = call.run();
  rememberCall(call, matrix, rhs, options);
  return result as Result<Rhs, Out>;
}
