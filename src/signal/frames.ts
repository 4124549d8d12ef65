/** How a signal is cut into frames: the options that `stft` and `istft` share. */
import { checkFlag, checkInteger } from "../array/checks.ts";
import { isComplex } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { asFloats, checkArray, formatShape } from "../array/ndarray.ts";
import { deviceOptions, packedData, plainOptions, type AnyArray } from "../call/index.ts";
import { DeviceArray, type DeviceOptions } from "../device/index.ts";
import { maxWindowLength, windowValues, type WindowName } from "./windows.ts";

export interface FrameOptions extends DeviceOptions {
  /** Samples in a frame, and the length of its transform. */
  size?: number;
  /** Samples from one frame to the next; a quarter of `size` unless given. */
  hop?: number;
  /** `"hann"` unless given. An array that is shorter than `size` is centred between zeros. */
  window?: WindowName | AnyArray;
  /** Whether frame t has its middle at sample t·hop, or its start. True unless given. */
  center?: boolean;
}

export const frameOptions = {
  size: true,
  hop: true,
  window: true,
  center: true,
  ...deviceOptions,
} as const;

/** The names in torch, librosa and SciPy. */
export const frameHints = {
  n_fft: "size",
  nfft: "size",
  nperseg: "size",
  hop_length: "hop",
  noverlap: "hop, which is size less the overlap",
  win_length: "a window of that length, from getWindow",
};

export interface Framing {
  readonly size: number;
  readonly hop: number;
  /** Of `size` values. */
  readonly window: Float64Array;
  /** How far the first frame starts before the signal. */
  readonly lead: number;
}

/** A plan depends on a window's values, which its key can hold only as a list or a typed array. */
export function withPlainWindow<Options extends FrameOptions>(
  given: Options,
  names: object,
): Options {
  const options = plainOptions(given, names);
  const { window } = options;
  if (typeof window !== "object" || window === null || Array.isArray(window)) return options;
  const array = checkArray(
    window instanceof DeviceArray ? window.read() : (window as never),
    "window",
  );
  if (isComplex(array.dtype) || array.shape.length !== 1) {
    const kind = `${array.dtype} of shape ${formatShape(array.shape)}`;
    throw new ArgumentError(`window is ${kind}; expected a real array with one axis`);
  }
  return { ...options, window: packedData(array) };
}

/** Without `size` or `usualSize`, a frame is as long as a window that is given as an array. */
export function framingOf(options: FrameOptions, usualSize?: number): Framing {
  const { window = "hann" } = options;
  const isNamed = typeof (Array.isArray(window) ? window[0] : window) === "string";
  const values = isNamed ? undefined : asFloats(window, "window");
  const size = checkInteger(
    options.size ?? usualSize ?? values?.length,
    "size",
    1,
    maxWindowLength,
  );
  return {
    size,
    hop: checkInteger(options.hop ?? Math.max(1, Math.floor(size / 4)), "hop", 1, 2 ** 31 - 1),
    window: values === undefined ? windowValues(window, size) : centred(values, size),
    lead: checkFlag(options.center ?? true, "center") ? Math.floor(size / 2) : 0,
  };
}

function centred(values: ArrayLike<number>, size: number): Float64Array {
  const { length } = values;
  if (length === 0 || length > size) {
    throw new ArgumentError(
      `window has ${length} values; expected from 1 to size, which is ${size}`,
    );
  }
  const window = new Float64Array(size);
  window.set(values, Math.floor((size - length) / 2));
  const bad = window.find((value) => !Number.isFinite(value));
  if (bad !== undefined) throw new ArgumentError(`window holds ${bad}; expected finite numbers`);
  return window;
}
