/** `convolve` and `correlate`: their options, and the shape of their result. */
import { checkChoice } from "../../array/checks.ts";
import { complexOf, isComplex, realOf } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape } from "../../array/ndarray.ts";
import { bindingOf, checkInput, DeviceArray, deviceFor, overlaps } from "../../device/index.ts";
import { resultFor, threadLimit } from "../../device/index.ts";
import type { AnyArray, DeviceOptions, Result } from "../../device/index.ts";
import { Convolution, type Crop } from "../plan/convolution.ts";
import { layoutOf } from "./operands.ts";
import { checkOptions } from "./options.ts";
import { cachedProgram, type Draft } from "./programs.ts";
import { checkAxes, type ArrayKind } from "../plan/recipe.ts";

const modes = ["full", "same", "valid"] as const;

/** The result stays on a device if either operand is there. */
type Placer<A, B> = B extends DeviceArray ? B : A;

export interface ConvolveOptions<Out = AnyArray | undefined> extends DeviceOptions {
  /**
   * `"full"`, the default, gives every overlap; `"same"` the middle of that, as long as `a` along `axes`;
   * `"valid"` only the places where one array lies wholly inside the other.
   */
  mode?: (typeof modes)[number];
  /** All unless given. Along the others the arrays have one length, or one of them has 1. */
  axes?: readonly number[];
  /** Takes the result, and may overlap the inputs. */
  out?: Out;
}

/** y[k] = Σ a[j]·b[k − j], as `scipy.signal.convolve`. The result has the wider of the dtypes. */
export function convolve<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Result<Placer<A, B>, Out> {
  return slide(a, b, options, false) as Result<Placer<A, B>, Out>;
}

/** The convolution of `a` with `b` reversed and conjugated, as `scipy.signal.correlate`. */
export function correlate<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Result<Placer<A, B>, Out> {
  return slide(a, b, options, true) as Result<Placer<A, B>, Out>;
}

function slide(
  a: AnyArray,
  b: AnyArray,
  options: ConvolveOptions,
  isCorrelation: boolean,
): AnyArray {
  checkOptions(options, { axis: "axes" });
  const device = deviceFor(options.device, a, b, options.out);
  const threads = threadLimit(device, options.threads);
  const inputs = [checkInput(a, "a"), checkInput(b, "b")];
  const crop = cropOf(inputs[0], inputs[1], options);
  const isOnDevice = inputs.some((input) => input instanceof DeviceArray);
  const [result, output] = resultFor(device, crop, options.out, isOnDevice);
  const arrays = [...inputs, output];
  const layouts = arrays.map(layoutOf);
  const isOverlapping = inputs.some((input) => overlaps(input, output));
  const draft = (): Draft =>
    new Convolution(device.target, threads, crop, isCorrelation).draft(layouts, isOverlapping);
  cachedProgram(device, [threads, crop, layouts, isCorrelation, isOverlapping], draft).run(
    arrays.map(bindingOf),
  );
  return result;
}

function cropOf(a: ArrayKind, b: ArrayKind, options: ConvolveOptions): Crop {
  const mode = checkChoice(options.mode ?? "full", "mode", modes);
  const refuse = (expected: string): never => {
    const given = `a has shape ${formatShape(a.shape)} and b ${formatShape(b.shape)}`;
    throw new ArgumentError(`${given}; expected ${expected}`);
  };
  if (a.shape.length !== b.shape.length) refuse("as many axes in each");
  const axes = checkAxes(options.axes ?? [...a.shape.keys()], a.shape.length).sort((x, y) => x - y);
  if (axes.length === 0) refuse("one axis or more to slide along");
  if (axes.some((axis) => a.shape[axis] * b.shape[axis] === 0))
    refuse("no empty axis to slide along");
  const excesses = axes
    .filter((axis) => a.shape[axis] > 1 && b.shape[axis] > 1)
    .map((axis) => Math.sign(a.shape[axis] - b.shape[axis]));
  if (mode === "valid" && excesses.includes(1) && excesses.includes(-1)) {
    refuse('one to be at least as long as the other along every axis, for mode "valid"');
  }

  const extents = a.shape.map((m, axis): [origin: number, length: number] => {
    const n = b.shape[axis];
    if (!axes.includes(axis)) {
      if (m !== n && m !== 1 && n !== 1) refuse(`equal lengths, or a 1, along axis ${axis}`);
      return [0, m === 1 ? n : m];
    }
    if (mode === "full") return [0, m + n - 1];
    return mode === "same"
      ? [Math.floor((n - 1) / 2), m]
      : [Math.min(m, n) - 1, Math.abs(m - n) + 1];
  });
  const precision = [a, b].every(({ dtype }) => realOf(dtype) === "float32")
    ? "float32"
    : "float64";
  return {
    dtype: isComplex(a.dtype) || isComplex(b.dtype) ? complexOf(precision) : precision,
    shape: extents.map(([, length]) => length),
    origin: extents.map(([origin]) => origin),
    axes,
  };
}
