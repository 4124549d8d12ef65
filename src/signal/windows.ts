/** Windows by name, with the values of `scipy.signal.get_window`. */
import { checkChoice, checkFlag, checkInteger } from "../array/checks.ts";
import type { RealDType } from "../array/dtype.ts";
import { unexpected } from "../array/errors.ts";
import { realArray, type NdArray } from "../array/ndarray.ts";
import { checkOptions } from "../call/index.ts";

/** Kaiser's comes with its β. Tukey's may come with the share of it that tapers, else one half. */
export type WindowName =
  | "hann"
  | "hamming"
  | "blackman"
  | "boxcar"
  | "tukey"
  | readonly ["tukey", number]
  | readonly ["kaiser", number];

export interface WindowOptions<D extends RealDType = RealDType> {
  /** True unless given, as spectra want it. If false the window is symmetric, as filter design wants it. */
  periodic?: boolean;
  /** `"float64"` unless given. */
  dtype?: D;
}

/** A window takes 1 GiB at this length. */
export const maxWindowLength = 2 ** 27;

/** A window's height at the share `t` of its way, from 0 at its start to ½ at its middle. */
type Shape = (t: number) => number;

const hann: Shape = (t) => Math.sin(Math.PI * t) ** 2;

const shapes = {
  hann: (): Shape => hann,
  hamming: (): Shape => (t) => 0.08 + 0.92 * hann(t),
  /** 0.42 − 0.5·cos 2πt + 0.08·cos 4πt, in a form that is exactly 0 at the ends. */
  blackman: (): Shape => (t) => {
    const raised = hann(t);
    return raised * (0.36 + 0.64 * raised);
  },
  boxcar: (): Shape => () => 1,
  tukey(share = 0.5): Shape {
    return (t) => (2 * t < share ? hann(t / share) : 1);
  },
  kaiser(beta = 0): Shape {
    const peak = besselI0(beta);
    return (t) => besselI0(2 * beta * Math.sqrt(t * (1 - t))) / peak;
  },
};

/** Beyond this, I₀(β) overflows. */
const maxBeta = 700;

/** The series has no negative term, so nothing cancels. */
function besselI0(x: number): number {
  const quarterSquare = (x * x) / 4;
  let sum = 1;
  for (let k = 1, term = 1; term > sum * Number.EPSILON; k++) {
    term *= quarterSquare / (k * k);
    sum += term;
  }
  return sum;
}

function shapeOf(window: unknown): Shape {
  const [given, ...parameters] = (Array.isArray(window) ? window : [window]) as unknown[];
  const name = checkChoice(given, "window", Object.keys(shapes) as (keyof typeof shapes)[]);
  const [value] = parameters;
  const isInRange = (most: number): boolean =>
    parameters.length === 1 && typeof value === "number" && value >= 0 && value <= most;
  const refuse = (expected: string): never => {
    throw unexpected("window", window, expected);
  };
  if (name === "kaiser") {
    if (!isInRange(maxBeta)) refuse(`["kaiser", beta], with beta from 0 to ${maxBeta}`);
  } else if (parameters.length > 0) {
    if (name !== "tukey") refuse(`"${name}", which has no parameter`);
    if (!isInRange(1)) refuse('["tukey", alpha], with alpha from 0 to 1');
  }
  return shapes[name](value as number | undefined);
}

/** A periodic window is a symmetric one that is longer by one, less its last value. */
export function windowValues(window: unknown, n: number, isPeriodic = true): Float64Array {
  const shape = shapeOf(window);
  if (n === 1) return Float64Array.of(1);
  const steps = isPeriodic ? n : n - 1;
  const values = new Float64Array(n);
  for (let j = 0; j < n; j++) values[j] = 2 * j <= steps ? shape(j / steps) : values[steps - j];
  return values;
}

/** A window of `n` values, as `scipy.signal.get_window`. */
export function getWindow<D extends RealDType = "float64">(
  window: WindowName,
  n: number,
  options: WindowOptions<D> = {},
): NdArray<D, ArrayBuffer> {
  const hints = { fftbins: "periodic", sym: "periodic, its opposite" };
  const given = checkOptions<WindowOptions>(options, { periodic: true, dtype: true }, hints);
  const dtype = checkChoice(given.dtype ?? "float64", "dtype", ["float32", "float64"]);
  const isPeriodic = checkFlag(given.periodic ?? true, "periodic");
  const values = windowValues(window, checkInteger(n, "n", 0, maxWindowLength), isPeriodic);
  const data = dtype === "float32" ? Float32Array.from(values) : values;
  return realArray(data) as NdArray<D, ArrayBuffer>;
}
