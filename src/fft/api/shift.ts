/** Moving frequency zero to the middle of a spectrum, and back. */
import { product } from "../../array/arithmetic.ts";
import { checkInteger } from "../../array/checks.ts";
import { bytesOf } from "../../array/dtype.ts";
import { packedStride } from "../../array/ndarray.ts";
import { bindingOf, checkInput, copyLaunches, DeviceArray, deviceFor } from "../../device/index.ts";
import { offsetBy, overlaps, resultFor, slot, temporary, threadLimit } from "../../device/index.ts";
import type { AnyArray, DeviceOptions, Move, Result, StridedPlace } from "../../device/index.ts";
import { layoutOf, outputSlot, placeIn } from "./operands.ts";
import { checkOptions } from "./options.ts";
import { cachedProgram, type Draft } from "./programs.ts";
import { checkAxes } from "../plan/recipe.ts";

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
): Result<X, Out> {
  return roll(x, options, (length) => Math.floor(length / 2)) as Result<X, Out>;
}

/** The inverse of `fftshift`. The two differ at odd lengths. */
export function ifftshift<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
  x: X,
  options: ShiftOptions<Out> = {},
): Result<X, Out> {
  return roll(x, options, (length) => Math.ceil(length / 2)) as Result<X, Out>;
}

/** Each rolled axis doubles the pieces, so their number is bounded here. */
const maxRolledAxes = 12;

function roll(
  x: AnyArray,
  options: ShiftOptions<AnyArray | undefined>,
  shiftOf: (length: number) => number,
): AnyArray {
  checkOptions(options, { axis: "axes" });
  const device = deviceFor(options.device, x, options.out);
  const threads = threadLimit(device, options.threads);
  const input = checkInput(x, "x");
  const { shape } = input;
  const listed = typeof options.axes === "number" ? [options.axes] : options.axes;
  const axes = checkAxes(listed ?? [...shape.keys()], shape.length).filter(
    (axis) => shape[axis] > 1,
  );
  checkInteger(axes.length, "the number of axes to shift", 0, maxRolledAxes);
  const shifts = axes.map((axis) => shiftOf(shape[axis]));
  const [result, output] = resultFor(device, input, options.out, x instanceof DeviceArray);
  const layouts = [input, output].map(layoutOf);
  const isApart = !overlaps(input, output);

  const draft = (): Draft => {
    const slots = [slot("read"), outputSlot(layouts[1])];
    const [source, to] = layouts.map((layout, side) => placeIn(slots[side], layout));
    const start = temporary(product(shape) * bytesOf(source.dtype));
    const from = isApart ? source : { ...source, start, stride: packedStride(shape) };
    const aside = isApart ? [] : [{ shape, from: source, to: from }];
    const pieces = axes.reduce<Move[]>(
      (whole, axis, position) => whole.flatMap((piece) => halves(piece, axis, shifts[position])),
      [{ shape, from, to }],
    );
    const launches = [aside, pieces].flatMap((moves) =>
      copyLaunches(device.target, moves, threads),
    );
    return { slots, launches };
  };
  const program = cachedProgram(device, [threads, layouts, axes, shifts, isApart], draft);
  program.run([input, output].map(bindingOf));
  return result;
}

function halves({ shape, from, to }: Move, axis: number, shift: number): Move[] {
  const rest = shape[axis] - shift;
  const moved = (place: StridedPlace, count: number): StridedPlace => ({
    ...place,
    start: offsetBy(place.start, count * place.stride[axis] * bytesOf(place.dtype)),
  });
  return [
    { shape: shape.with(axis, rest), from, to: moved(to, shift) },
    { shape: shape.with(axis, shift), from: moved(from, rest), to },
  ];
}
