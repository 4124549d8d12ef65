/** Convolution plans, windows and short-time transforms, beside the quickest of SciPy's ways. */
import { readFileSync } from "node:fs";
import { complexOf } from "../../src/array/dtype.ts";
import { getWindow, istft, planConvolution, stft } from "../../src/index.ts";
import type { Draw, Drawer } from "./draw.ts";

const recipes = `${readFileSync(new URL("../signal/recipes.py", import.meta.url), "utf8")}
workers = scipy.fft.set_workers(threads); workers.__enter__()`;

const plannedConvolution: Drawer = (draw, size, precision) => {
  const shape = draw.shape(size, draw.pick([1, 2]));
  const share = draw.pick([0.2, 0.5, 0.9]);
  const taps = shape.map((length) => 2 * Math.floor(length ** share / 2) + 1);
  const [x, h] = [shape, taps].map((each) => draw.view(precision, each));
  return {
    title: `${x.title} with ${h.title}`,
    views: { x, h },
    ours(arrays, options) {
      const plan = planConvolution(arrays.h, { ...options, shape, mode: "same" });
      const into = { out: plan.run(arrays.x) };
      return () => plan.run(arrays.x, into);
    },
    scipySetUp: `${recipes}\nby_spectrum = by_kept_spectrum(x.shape, h)`,
    scipy: "by_spectrum(x)",
    otherWays: {
      convolve: 'scipy.signal.convolve(x, h, "same")',
      oaconvolve: 'scipy.signal.oaconvolve(x, h, "same")',
    },
  };
};

const window: Drawer = (draw, n, dtype) => {
  const name = draw.pick(["hann", "hamming", "blackman", ["tukey", 0.25], ["kaiser", 8]]);
  const inPython = JSON.stringify(name).replace("[", "(").replace("]", ")");
  return {
    title: `${n} ${dtype} ${name}`,
    views: {},
    ours: () => () => getWindow(name, n, { dtype }),
    scipy: `scipy.signal.get_window(${inPython}, ${n}).astype("${dtype}", copy=False)`,
  };
};

/** A signal of several frames, whose spectra have about `elements` bins in all. */
function framing(draw: Draw, elements: number): Record<"size" | "hop" | "samples", number> {
  const sizes = [16, 64, 256, 400, 512, 1000, 2048].filter((size) => 4 * size <= elements);
  const size = draw.pick(sizes);
  const hop = Math.round(size * draw.pick([0.25, 0.4, 0.5]));
  return { size, hop, samples: Math.round((2 * elements * hop) / size) };
}

const hann = (size: number, dtype: string): string =>
  `${recipes}\nwindow = scipy.signal.get_window("hann", ${size}).astype("${dtype}")`;

function shortTime(power: boolean): Drawer {
  return (draw, elements, precision) => {
    const { size, hop, samples } = framing(draw, elements);
    const x = draw.view(precision, [samples]);
    const spectra = `scipy.fft.rfft(frames_of(np, x, ${size}, ${hop}) * window)`;
    const fresh = `np.empty((${1 + Math.floor(samples / hop)}, ${size / 2 + 1}), x.dtype)`;
    return {
      title: `${x.title}, size ${size} hop ${hop}`,
      views: { x },
      ours(arrays, options) {
        const all = { ...options, size, hop, power };
        return () => stft(arrays.x, all);
      },
      scipySetUp: hann(size, precision),
      scipy: power ? `spectrogram(x, window, ${hop}, threads, ${fresh})` : spectra,
      otherWays: power
        ? { "SciPy in blocks": `blocked_spectrogram(x, window, ${hop}, threads, ${fresh})` }
        : undefined,
    };
  };
}

const inverseShortTime: Drawer = (draw, elements, precision) => {
  const { size, hop, samples } = framing(draw, elements);
  const frames = 1 + Math.floor(samples / hop);
  const spectra = draw.view(complexOf(precision), [frames, size / 2 + 1]);
  return {
    title: `${spectra.title}, hop ${hop}`,
    views: { spectra },
    ours(arrays, options) {
      const all = { ...options, hop };
      return () => istft(arrays.spectra, all);
    },
    scipySetUp: `${hann(size, precision)}\ninverse = inverse_stft(window, ${hop}, ${frames})`,
    scipy: "inverse(spectra)",
  };
};

export const signalDrawers: Record<string, Drawer> = {
  "planConvolution run": plannedConvolution,
  getWindow: window,
  stft: shortTime(false),
  "stft power": shortTime(true),
  istft: inverseShortTime,
};
