/** The functions that `scipy.fft` and `scipy.signal` have too. */
import { complexOf } from "../../src/array/dtype.ts";
import * as manycore from "../../src/index.ts";
import type { NdArray } from "../../src/index.ts";
import { keywords, type Drawer } from "./draw.ts";

type Transform = (x: NdArray, options: object) => NdArray;

function transform(name: string): Drawer {
  const ours = (manycore as unknown as Record<string, Transform>)[name];
  return (draw, size, precision) => {
    const takesComplex = /^i?fft/.test(name) ? draw.random() < 0.8 : /^(irfft|hfft)/.test(name);
    const hasManyAxes = /[n2]$/.test(name);
    const shape = draw.shape(size, draw.pick(hasManyAxes ? [2, 3] : [1, 2, 3]));
    const x = draw.view(takesComplex ? complexOf(precision) : precision, shape);
    const axis = draw.axis(shape.length);
    const n = Math.ceil(shape[axis] * draw.pick([0.7, 1.6]));
    const choices = {
      ...(hasManyAxes ? {} : draw.random() < 0.2 ? { axis, n } : { axis }),
      ...(/d[cs]t/.test(name) ? { type: draw.pick([1, 2, 3, 4]) } : {}),
      ...(draw.random() < 0.2 ? { norm: "ortho" } : {}),
    };
    return {
      title: x.title + keywords(choices),
      views: { x },
      ours(arrays, options) {
        const all = { ...options, ...choices };
        return () => ours(arrays.x, all);
      },
      scipy: `scipy.fft.${name}(x${keywords(choices)}, workers=threads)`,
    };
  };
}

function planned(method: "run" | "runAsync"): Drawer {
  return (draw, size, precision) => {
    const [shape, real] = [draw.shape(size, draw.pick([1, 2, 3])), draw.pick([false, true])];
    const dtype = real ? precision : complexOf(precision);
    const x = draw.view(dtype, shape);
    return {
      title: x.title,
      views: { x },
      ours(arrays, options) {
        const plan = manycore.planFft({ ...options, shape, dtype, real });
        const out = plan.run(arrays.x);
        return () => plan[method](arrays.x, out);
      },
      scipy: `scipy.fft.${real ? "rfftn" : "fftn"}(x, workers=threads)`,
    };
  };
}

function slidingProduct(name: "convolve" | "correlate"): Drawer {
  return (draw, size, precision) => {
    const shape = draw.shape(size, draw.pick([1, 2]));
    const share = draw.pick([0.2, 0.5, 0.9]);
    const [a, b] = [shape, shape.map((length) => Math.ceil(length ** share))].map((each) =>
      draw.view(precision, each),
    );
    const mode = draw.pick(["full", "same", "valid"]);
    return {
      title: `${a.title} with ${b.title}, ${mode}`,
      views: { a, b },
      ours(arrays, options) {
        const all = { ...options, mode };
        return () => manycore[name](arrays.a, arrays.b, all);
      },
      scipySetUp: "workers = scipy.fft.set_workers(threads); workers.__enter__()",
      scipy: `scipy.signal.${name}(a, b, "${mode}")`,
    };
  };
}

function shift(name: "fftshift" | "ifftshift"): Drawer {
  return (draw, size, precision) => {
    const x = draw.view(complexOf(precision), draw.shape(size, draw.pick([1, 2, 3])));
    return {
      title: x.title,
      views: { x },
      ours: (arrays, options) => () => manycore[name](arrays.x, options),
      scipy: `scipy.fft.${name}(x)`,
    };
  };
}

function frequencies(name: "fftfreq" | "rfftfreq"): Drawer {
  return (_, n) => ({
    title: `${n}`,
    views: {},
    ours: () => () => manycore[name](n, 0.1),
    scipy: `scipy.fft.${name}(${n}, 0.1)`,
  });
}

/** The two libraries count different primes as quick, so the answers only come near each other. */
const nextFastLength: Drawer = (_, n) => ({
  title: `${n}`,
  views: {},
  ours: () => () => [manycore.nextFastLength(n)],
  scipy: `[scipy.fft.next_fast_len.__wrapped__(${n})]`,
  tolerance: 0.1,
});

const transforms = [
  ..."fft ifft rfft irfft hfft ihfft".split(" ").flatMap((name) => [name, `${name}2`, `${name}n`]),
  ..."dct idct dst idst".split(" ").flatMap((name) => [name, `${name}n`]),
];

export const fftDrawers: Record<string, Drawer> = {
  ...Object.fromEntries(transforms.map((name) => [name, transform(name)])),
  "planFft run": planned("run"),
  "planFft runAsync": planned("runAsync"),
  convolve: slidingProduct("convolve"),
  correlate: slidingProduct("correlate"),
  fftshift: shift("fftshift"),
  ifftshift: shift("ifftshift"),
  fftfreq: frequencies("fftfreq"),
  rfftfreq: frequencies("rfftfreq"),
  nextFastLength,
};
