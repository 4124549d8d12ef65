/** `convolve` and `correlate`: their options, and the shape of their result. */
import { checkChoice } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape, type DTypeOf } from "../../array/ndarray.ts";
import { commonDType, deviceOptions, Operation } from "../../call/index.ts";
import type {
  AnyArray,
  InputKind,
  Operand,
  Problem,
  Result,
  Solver,
  Widened,
} from "../../call/index.ts";
import type { DeviceArray, DeviceOptions } from "../../device/index.ts";
import { Convolution, type Crop } from "../plan/convolution.ts";
import { checkAxes } from "../plan/recipe.ts";

const modes = ["full", "same", "valid"] as const;

/** The result stays on a device if either operand is there. */
type Slid<A, B, Out> = Result<B extends DeviceArray ? B : A, Out, Widened<DTypeOf<A>, B>>;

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
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Slid<A, B, Out> {
  return convolving.run([a, b], [options?.out], options)[0] as Slid<A, B, Out>;
}

/** The convolution of `a` with `b` reversed and conjugated, as `scipy.signal.correlate`. */
export function correlate<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Slid<A, B, Out> {
  return correlating.run([a, b], [options?.out], options)[0] as Slid<A, B, Out>;
}

const [convolving, correlating] = [false, true].map(
  (isCorrelation) => new Operation(slidingSolver(isCorrelation)),
);

function slidingSolver(isCorrelation: boolean): Solver<ConvolveOptions, Problem & { crop: Crop }> {
  return {
    options: { mode: true, axes: true, out: true, ...deviceOptions },
    hints: { method: "none: the shapes and the device choose it" },
    inputs: ["a", "b"],
    problemOf([a, b], options) {
      const crop = cropOf(a, b, options);
      return { outputs: [crop], crop };
    },
    plan({ crop }, { device, threads, inputs, outputs, compile }) {
      // 0-D arrays are lines of one element.
      const isLone = crop.shape.length === 0;
      const [a, b, output] = [...inputs, ...outputs].map((each): Operand =>
        isLone ? { ...each, shape: [1], stride: [1] } : each,
      );
      const lines = isLone ? { ...crop, shape: [1], origin: [0], axes: [0] } : crop;
      const convolution = new Convolution(device.target, threads, lines, isCorrelation);
      return { program: compile(convolution.launches(a, b, output)) };
    },
  };
}

function cropOf(a: InputKind, b: InputKind, options: ConvolveOptions): Crop {
  const mode = checkChoice(options.mode ?? "full", "mode", modes);
  const refuse = (expected: string): never => {
    const given = `a has shape ${formatShape(a.shape)} and b ${formatShape(b.shape)}`;
    throw new ArgumentError(`${given}; expected ${expected}`);
  };
  if (a.shape.length !== b.shape.length) refuse("as many axes in each");
  const axes = checkAxes(options.axes ?? [...a.shape.keys()], a.shape.length).sort((x, y) => x - y);
  if (axes.length === 0 && a.shape.length > 0) refuse("one axis or more to slide along");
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
    if (m === 0 || n === 0) return [0, 0];
    if (mode === "full") return [0, m + n - 1];
    return mode === "same"
      ? [Math.floor((n - 1) / 2), m]
      : [Math.min(m, n) - 1, Math.abs(m - n) + 1];
  });
  return {
    dtype: commonDType([a, b]),
    shape: extents.map(([, length]) => length),
    origin: extents.map(([origin]) => origin),
    axes,
  };
}
