/**
 * Small solves come in loops, and for a hundred rows checking the arrays and finding a plan cost
 * more than the solve. So bare typed arrays that are like the last call's go straight to its plan.
 */
import { arrayClassOf, type DType, type FloatArray } from "../array/dtype.ts";
import { checkArray, mayShareBytes, type NdArray } from "../array/ndarray.ts";
import { freshArray } from "../device/index.ts";
import type { Call, TridiagonalOptions } from "./call.ts";
import { explain, isSuspect } from "./failure.ts";
import type { Output, TridiagonalMatrix } from "./operands.ts";
import type { Plan } from "./plan.ts";
import { oneHolder } from "./singular.ts";

type Options = TridiagonalOptions & { out?: Output };

/** Larger solves would gain nothing. */
const maxRows = 4096;
/** No larger buffers are kept alive. */
const maxHeldBytes = 2 ** 16;

/** A call on five typed arrays: lower, diagonal, upper, rhs and out. */
interface Precedent {
  readonly plan: Plan;
  readonly options: TridiagonalOptions;
  readonly dtype: DType;
  readonly lengths: readonly number[];
  readonly isInPlace: boolean;
  /** The last arrays that were found apart. Asking for their buffers is slow. */
  apart: readonly FloatArray[];
}

let last: Precedent | undefined;

export function rememberCall(
  { solve, directPlan: plan }: Call,
  { lower, diagonal, upper }: TridiagonalMatrix,
  rhs: unknown,
  { axis, periodic, device, threads, out }: Options,
): void {
  if (plan === undefined || !ArrayBuffer.isView(rhs) || solve.rhs.shape[0] > maxRows) return;
  const { dtype } = solve.rhs;
  const arrays: unknown[] = [lower, diagonal, upper, rhs, out ?? rhs];
  if (!arrays.every((array) => array instanceof arrayClassOf(dtype))) return;
  const options = { axis, periodic, device, threads };
  const lengths = arrays.map((array) => (array as FloatArray).length);
  last = { plan, options, dtype, lengths, isInPlace: solve.out === solve.rhs, apart: [] };
}

/** The solution, if this call is like the last one remembered. Otherwise it does nothing. */
export function solveAsBefore(
  matrix: TridiagonalMatrix,
  rhs: unknown,
  options: Options,
): NdArray | undefined {
  if (last === undefined || !runsAlike(last.options, options)) return undefined;
  const { plan, dtype, lengths } = last;
  const given = [matrix?.lower, matrix?.diagonal, matrix?.upper, rhs, options.out ?? rhs];
  if (!areAlike(given, last) || last.isInPlace !== (options.out === rhs)) return undefined;
  if (options.out === undefined) given[4] = freshArray(plan.device, dtype, [lengths[4]]).data;
  else if (!areApart(given, last)) return undefined;
  plan.run(given, 0);
  if (isSuspect(plan.findings)) throwIfFailed(plan, given);
  return { data: given[4], dtype, shape: [lengths[4]] };
}

function runsAlike(a: TridiagonalOptions, b: Options): boolean {
  const isAlike = a.axis === b.axis && a.periodic === b.periodic && b.out !== null;
  return isAlike && a.device === b.device && a.threads === b.threads && b.cluster === undefined;
}

function areAlike(given: unknown[], { dtype, lengths }: Precedent): given is FloatArray[] {
  const type = arrayClassOf(dtype);
  for (let which = 0; which < given.length; which++) {
    const array = given[which];
    if (!(array instanceof type) || array.length !== lengths[which]) return false;
  }
  return true;
}

/** Whether `out` surely shares no byte with an input, unless it is `rhs`. */
function areApart(arrays: readonly FloatArray[], precedent: Precedent): boolean {
  let same = 0;
  while (same < arrays.length && arrays[same] === precedent.apart[same]) same++;
  if (same === arrays.length) return true;
  const written = arrays[4].buffer;
  let bytes = written.byteLength;
  for (let which = precedent.isInPlace ? 2 : 3; which >= 0; which--) {
    const { buffer } = arrays[which];
    if (mayShareBytes(buffer, written)) return false;
    bytes = Math.max(bytes, buffer.byteLength);
  }
  precedent.apart = bytes <= maxHeldBytes ? arrays : [];
  return true;
}

function throwIfFailed({ frame, findings }: Plan, arrays: readonly FloatArray[]): void {
  const [lower, diagonal, upper, rhs, apart] = arrays.map((array) => checkArray(array, "array"));
  const out = arrays[4] === arrays[3] ? rhs : apart;
  const solve = {
    matrix: { lower, diagonal, upper },
    rhs,
    out,
    axis: 0,
    periodic: frame.joins.before,
  };
  const failure = explain(solve, frame, findings, oneHolder);
  if (failure !== undefined) throw failure.error;
}
