/**
 * A time-stepping loop solves on the same typed arrays again and again, and for a hundred rows
 * checking them costs more than the solve. So each `out` remembers the call that last wrote it.
 */
import type { Checked } from "../device/index.ts";
import type { Call, TridiagonalOptions } from "./call.ts";
import type { Output, TridiagonalMatrix } from "./operands.ts";

type Options = TridiagonalOptions & { out?: Output };

/** Larger solves would gain nothing, and would keep their inputs alive. */
const maxRows = 4096;
const calls = new WeakMap<object, { call: Call; options: Options }>();

/** Whether `operand` views all of the typed array `given`, which may have shrunk or been detached. */
function isViewOf(operand: Checked, given: unknown): boolean {
  return "data" in operand && operand.data === given && operand.data.length === operand.shape[0];
}

function worksOn({ solve }: Call, matrix: TridiagonalMatrix, rhs: unknown, out: unknown): boolean {
  return (
    isViewOf(solve.out, out) &&
    isViewOf(solve.rhs, rhs) &&
    isViewOf(solve.matrix.lower, matrix?.lower) &&
    isViewOf(solve.matrix.diagonal, matrix.diagonal) &&
    isViewOf(solve.matrix.upper, matrix.upper)
  );
}

export function rememberCall(
  call: Call,
  matrix: TridiagonalMatrix,
  rhs: unknown,
  options: Options,
): void {
  if (call.solve.rhs.shape[0] > maxRows || !worksOn(call, matrix, rhs, options.out)) return;
  calls.set(options.out!, { call, options: { ...options } });
}

export function repeatedCall(
  matrix: TridiagonalMatrix,
  rhs: unknown,
  options: Options,
): Call | undefined {
  const last = options.out === undefined ? undefined : calls.get(options.out);
  if (last === undefined) return undefined;
  const { axis, periodic, device, threads, cluster } = last.options;
  const isAlike = axis === options.axis && periodic === options.periodic;
  const runsAlike =
    device === options.device && threads === options.threads && cluster === options.cluster;
  return isAlike && runsAlike && worksOn(last.call, matrix, rhs, options.out)
    ? last.call
    : undefined;
}
