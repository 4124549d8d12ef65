/** The helpers of `scipy.fft` that transform nothing. */
import { checkInteger } from "../array/checks.ts";
import { bytesOf } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import type { NdArray } from "../array/ndarray.ts";
import {
  copyLaunches,
  DeviceArray,
  deviceFor,
  offsetBy,
  slot,
  threadLimit,
} from "../device/index.ts";
import type { DeviceOptions, Move, StridedPlace } from "../device/index.ts";
import { bindingOf, checkInput, resultFor, type AnyArray, type Result } from "../device/index.ts";
import { smoothLengthsFrom } from "./math/lengths.ts";
import { layoutOf, placeIn } from "./operands.ts";
import { cachedProgram, type Draft } from "./programs.ts";
import { checkOptions } from "./options.ts";
import { checkAxes, checkFlag, maxLength } from "./recipe.ts";

/** They take 16 GiB. */
const maxFrequencies = 2 ** 31;

/** The frequency of each output of an `fft` of `n` samples, `spacing` apart: 0, 1, …, −1 over n·spacing. */
export function fftfreq(n: number, spacing = 1): NdArray {
  checkInteger(n, "n", 1, maxFrequencies);
  return frequencies(n, Math.ceil(n / 2), n, spacing);
}

/** The same for `rfft`: 0, 1, …, ⌊n/2⌋ over n·spacing. */
export function rfftfreq(n: number, spacing = 1): NdArray {
  const count = Math.floor(checkInteger(n, "n", 1, maxFrequencies) / 2) + 1;
  return frequencies(count, count, n, spacing);
}

/** The first `rising` of them count up from zero, and the rest are negative. */
function frequencies(count: number, rising: number, n: number, spacing: number): NdArray {
  if (!Number.isFinite(spacing) || spacing === 0) {
    throw new ArgumentError(
      `spacing is ${describeValue(spacing)}; expected a finite number, not 0`,
    );
  }
  const [data, step] = [new Float64Array(count), 1 / (n * spacing)];
  for (let k = 0; k < rising; k++) data[k] = k * step;
  for (let k = rising; k < count; k++) data[k] = (k - n) * step;
  return { data, dtype: "float64", shape: [count] };
}

/**
 * The least length of `target` or more that has no prime factor above 7, and so is quick. With
 * `real`, the least even one.
 */
export function nextFastLength(target: number, options: { real?: boolean } = {}): number {
  checkOptions(options);
  if (checkInteger(target, "target", 0, maxLength) <= 1) return target;
  const unit = checkFlag(options.real ?? false, "real") ? 2 : 1;
  return unit * smoothLengthsFrom(Math.ceil(target / unit), [2, 3, 5, 7])[0];
}

export interface ShiftOptions extends DeviceOptions {
  /** All unless given. */
  axes?: number | readonly number[];
}

/** A copy with frequency zero moved to the middle, index ⌊n/2⌋, of each axis. */
export function fftshift<X extends AnyArray>(x: X, options: ShiftOptions = {}): Result<X> {
  return roll(x, options, (length) => Math.floor(length / 2)) as Result<X>;
}

/** The inverse of `fftshift`. The two differ at odd lengths. */
export function ifftshift<X extends AnyArray>(x: X, options: ShiftOptions = {}): Result<X> {
  return roll(x, options, (length) => Math.ceil(length / 2)) as Result<X>;
}

/** Each rolled axis doubles the pieces, so their number is bounded here. */
const maxRolledAxes = 12;

function roll(x: AnyArray, options: ShiftOptions, shiftOf: (length: number) => number): AnyArray {
  checkOptions(options, { axis: "axes", out: "the fresh array that it returns to be used" });
  const device = deviceFor(options.device, x);
  const threads = threadLimit(device, options.threads);
  const input = checkInput(x, "x");
  const { shape } = input;
  const listed = typeof options.axes === "number" ? [options.axes] : options.axes;
  const axes = checkAxes(listed ?? [...shape.keys()], shape.length).filter(
    (axis) => shape[axis] > 1,
  );
  checkInteger(axes.length, "the number of axes to shift", 0, maxRolledAxes);
  const shifts = axes.map((axis) => shiftOf(shape[axis]));
  const [result, output] = resultFor(device, input, undefined, x instanceof DeviceArray);
  const layouts = [input, output].map(layoutOf);

  const draft = (): Draft => {
    const slots = [slot("read"), slot("write")];
    const [from, to] = layouts.map((layout, side) => placeIn(slots[side], layout));
    const pieces = axes.reduce<Move[]>(
      (whole, axis, position) => whole.flatMap((piece) => halves(piece, axis, shifts[position])),
      [{ shape, from, to }],
    );
    return { slots, launches: copyLaunches(device.target, pieces, threads) };
  };
  cachedProgram(device, [threads, layouts, axes, shifts], draft).run(
    [input, output].map(bindingOf),
  );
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
