/** Brings a solve's arrays within a device's reach once, however many programs then use them. */
import { product } from "../array/arithmetic.ts";
import type { TypedArray } from "../array/dtype.ts";
import { isPacked } from "../array/ndarray.ts";
import {
  bindingOf,
  DeviceArray,
  DeviceMemory,
  download,
  poolOf,
  upload,
  withArena,
} from "../device/index.ts";
import type { Checked, Device, Job, Memory } from "../device/index.ts";
import type { Loan } from "../device/pool.ts";
import { hasThreadGroups } from "../kernel/index.ts";
import type { Diagonals } from "./operands.ts";

/** The arrays of a solve, checked and of one dtype. */
export interface Operands {
  readonly matrix: Diagonals;
  readonly rhs: Checked;
  /** The same object as `rhs` in a solve in place. It overlaps no other input. */
  readonly out: Checked;
}

/** Below this, a CPU device copies arrays at each run sooner than a job could keep them there. */
const maxCopiedRows = 2 ** 14;

/** Whether programs had best be given a solve's arrays as they are, and not `withinReach`. */
export function runsDirectly(device: Device, shape: readonly number[]): boolean {
  if (hasThreadGroups(device.target)) return false;
  return device.sharesHostMemory || product(shape) < maxCopiedRows;
}

/** The memory of lower, diagonal, upper, rhs and out. */
export function memoriesOf({ matrix, rhs, out }: Operands): Memory[] {
  const right = bindingOf(rhs);
  const result = out === rhs ? right : bindingOf(out);
  return [
    bindingOf(matrix.lower),
    bindingOf(matrix.diagonal),
    bindingOf(matrix.upper),
    right,
    result,
  ];
}

/** With `isMatrixFixed`, the diagonals stay on the device for as long as its pool has room. */
export function* withinReach<Result>(
  device: Device,
  solve: Operands,
  isMatrixFixed: boolean,
  work: (arrays: readonly Memory[]) => Job<Result>,
): Job<Result> {
  const given = memoriesOf(solve);
  if (device.sharesHostMemory) return yield* work(given);
  const [rhs, out] = given.slice(-2);
  const hasGaps = !(solve.out instanceof DeviceArray) && !isPacked(solve.out);
  const loans = new Map<TypedArray, Loan>();
  let areFilled = false;
  try {
    // The arena lends nothing, but it quiets the device before an error frees the loans.
    return yield* withArena(device, function* () {
      for (const array of new Set(given)) {
        if (array instanceof DeviceMemory) continue;
        const content = isMatrixFixed && array !== rhs && array !== out ? array : undefined;
        const loan = poolOf(device).borrow(array.byteLength, { content });
        loans.set(array, loan);
        const isRead = array !== out || out === rhs || hasGaps;
        if (isRead && !loan.isFilled) yield* upload(array, loan.memory);
      }
      areFilled = true;
      const result = yield* work(
        given.map((array) => loans.get(array as TypedArray)?.memory ?? array),
      );
      if (!(out instanceof DeviceMemory)) yield* download(loans.get(out)!.memory, out);
      return result;
    });
  } finally {
    for (const loan of loans.values()) loan.release(areFilled);
  }
}
