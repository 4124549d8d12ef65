/** Moving frequency zero to the middle of a spectrum, and back. */
import { checkAxes, checkInteger } from "../../array/checks.ts";
import type { DTypeOf } from "../../array/ndarray.ts";
import { deviceOptions, Operation } from "../../call/index.ts";
import type { AnyArray, Problem, Result, Solver } from "../../call/index.ts";
import { copyLaunches, startingAt } from "../../device/index.ts";
import type { DeviceOptions, Move } from "../../device/index.ts";

export interface ShiftOptions<Out = undefined> extends DeviceOptions {
  /** All unless given. */
  axes?: number | readonly number[];
  /** Where the result goes. It may be `x`. */
  out?: Out;
}

/** Moves frequency zero to the middle, index ⌊n/2⌋, of each axis. */
export function fftshift<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
  x: X,
  options: ShiftOptions<Out> = {},
): Result<X, Out, DTypeOf<X>> {
  return shifting.run([x], [options?.out], options)[0] as Result<X, Out, DTypeOf<X>>;
}

/** The inverse of `fftshift`. The two differ at odd lengths. */
export function ifftshift<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
  x: X,
  options: ShiftOptions<Out> = {},
): Result<X, Out, DTypeOf<X>> {
  return unshifting.run([x], [options?.out], options)[0] as Result<X, Out, DTypeOf<X>>;
}

/** Each rolled axis doubles the pieces, so their number is bounded here. */
const maxRolledAxes = 12;

const shifting = new Operation(rollingSolver(Math.floor));
const unshifting = new Operation(rollingSolver(Math.ceil));

/** Rolls each axis by half its length, rounded so. */
function rollingSolver(
  round: (half: number) => number,
): Solver<ShiftOptions<AnyArray | undefined>, Problem & { axes: number[] }> {
  return {
    options: { axes: true, out: true, ...deviceOptions },
    inputs: ["x"],
    problemOf([x], options) {
      const listed = typeof options.axes === "number" ? [options.axes] : options.axes;
      const axes = checkAxes(listed ?? [...x.shape.keys()], x.shape.length).filter(
        (axis) => x.shape[axis] > 1,
      );
      checkInteger(axes.length, "the number of axes to shift", 0, maxRolledAxes);
      return { outputs: [x], axes };
    },
    plan({ axes }, { device, threads, inputs: [from], outputs: [to], compile }) {
      const { shape } = from;
      const pieces = axes.reduce<Move[]>(
        (whole, axis) => whole.flatMap((piece) => halves(piece, axis, round(shape[axis] / 2))),
        [{ shape, from, to }],
      );
      return { program: compile(copyLaunches(device.target, pieces, threads)) };
    },
  };
}

function halves({ shape, from, to }: Move, axis: number, shift: number): Move[] {
  const rest = shape[axis] - shift;

  return [
    { shape: shape.with(axis, rest), from, to: startingAt(to, axis, shift) },
    { shape: shape.with(axis, shift), from: startingAt(from, axis, rest), to },
  ];
}
