/** Each public function on random input of about a given size, and SciPy's way to do the same. */
import { product, tabulate } from "../../src/array/arithmetic.ts";
import {
  arrayClassOf,
  complexOf,
  partsOf,
  type DType,
  type RealDType,
} from "../../src/array/dtype.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import * as manycore from "../../src/index.ts";
import type { DeviceOptions, NdArray } from "../../src/index.ts";

export interface Call {
  /** What was drawn, for the case's name. */
  readonly title: string;
  /** Made only when the case runs. SciPy gets the same views, under the same names. */
  arrays(): Record<string, NdArray>;
  ours(arrays: Record<string, NdArray>, options: DeviceOptions): () => NdArray;
  /** A Python expression, and statements to run once before it. */
  readonly scipy: string;
  readonly scipySetUp?: string;
  readonly precision: RealDType;
}

/** Random choices from one seed. */
export class Draw {
  constructor(private readonly random: () => number) {}

  pick<const T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)];
  }

  /** Lengths of at least 2 whose product is near `size`. Some are short, and few are smooth. */
  shape(size: number, rank: number): number[] {
    const weights = tabulate(rank, () => 0.1 + this.random());
    const total = weights.reduce((a, b) => a + b);
    return weights.map((weight) =>
      Math.max(2, Math.round(size ** (weight / total) * (0.85 + 0.3 * this.random()))),
    );
  }

  /** A recipe for an array of values in (shift − 1, shift + 1), packed or not. */
  view(dtype: DType, shape: number[], shift = 0): { title: string; make(): NdArray } {
    const layout = this.pick(["packed", "packed", "misaligned", "strided", "Fortran"]);
    const stride =
      layout === "Fortran" ? packedStride(shape.toReversed()).reverse() : packedStride(shape);
    const [step, offset] = [layout === "strided" ? 2 : 1, Number(layout === "misaligned")];
    const make = (): NdArray => {
      const data = new (arrayClassOf(dtype))((product(shape) * step + offset) * partsOf(dtype));
      for (let i = 0; i < data.length; i++) data[i] = shift + 2 * this.random() - 1;
      return { data, dtype, shape, stride: stride.map((each) => each * step), offset };
    };
    return { title: `${shape.join("x")} ${dtype} ${layout}`, make };
  }
}

type Drawer = (draw: Draw, size: number, precision: RealDType) => Omit<Call, "precision">;
type Transform = (x: NdArray, options: object) => NdArray;

const keywords = (options: object): string =>
  Object.entries(options)
    .map(([key, value]) => `, ${key}=${JSON.stringify(value)}`)
    .join("");

function transform(name: string): Drawer {
  const ours = (manycore as unknown as Record<string, Transform>)[name];
  return (draw, size, precision) => {
    const takesComplex = /^(i?fft|irfft|hfft)/.test(name);
    const hasManyAxes = /[n2]$/.test(name);
    const rank = draw.pick(hasManyAxes ? [2, 3] : [1, 2, 3]);
    const x = draw.view(takesComplex ? complexOf(precision) : precision, draw.shape(size, rank));
    const choices = {
      ...(hasManyAxes ? {} : { axis: draw.pick(tabulate(rank, Number)) }),
      ...(/d[cs]t/.test(name) ? { type: draw.pick([1, 2, 3, 4]) } : {}),
    };
    return {
      title: x.title + keywords(choices),
      arrays: () => ({ x: x.make() }),
      ours: (arrays, options) => {
        const all = { ...options, ...choices };
        return () => ours(arrays.x, all);
      },
      scipy: `scipy.fft.${name}(x${keywords(choices)}, workers=threads)`,
    };
  };
}

const plannedFft: Drawer = (draw, size, precision) => {
  const [dtype, shape] = [complexOf(precision), draw.shape(size, draw.pick([1, 2, 3]))];
  const x = draw.view(dtype, shape);
  return {
    title: x.title,
    arrays: () => ({ x: x.make() }),
    ours(arrays, options) {
      const plan = manycore.planFft({ ...options, shape, dtype });
      const out = plan.run(arrays.x);
      return () => plan.run(arrays.x, out);
    },
    scipy: "scipy.fft.fftn(x, workers=threads)",
  };
};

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
      arrays: () => ({ a: a.make(), b: b.make() }),
      ours: (arrays, options) => () => manycore[name](arrays.a, arrays.b, { ...options, mode }),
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
      arrays: () => ({ x: x.make() }),
      ours: (arrays, options) => () => manycore[name](arrays.x, options),
      scipy: `scipy.fft.${name}(x)`,
    };
  };
}

function tridiagonal(isFactored: boolean): Drawer {
  return (draw, size, precision) => {
    const shape = draw.shape(size, draw.pick([1, 2])).map((length) => Math.max(3, length));
    const rhs = draw.view(precision, shape);
    const [lower, diagonal, upper] = [-1, 0, -1].map((extra) =>
      draw.view(precision, [shape[0] + extra], extra === 0 ? 4 : 0),
    );
    return {
      title: rhs.title,
      arrays: () => ({
        lower: lower.make(),
        diagonal: diagonal.make(),
        upper: upper.make(),
        rhs: rhs.make(),
      }),
      ours({ rhs, lower, diagonal, upper }, options) {
        const [matrix, all] = [
          { lower, diagonal, upper },
          { ...options, axis: 0 },
        ];
        if (!isFactored) return () => manycore.solveTridiagonal(matrix, rhs, all);
        const factors = manycore.factorTridiagonal(matrix, all);
        return () => factors.solve(rhs);
      },
      scipySetUp: `gtsv, gttrf, gttrs = scipy.linalg.get_lapack_funcs(["gtsv", "gttrf", "gttrs"], [rhs])
factors = gttrf(lower, diagonal, upper)[:5]`,
      scipy: isFactored ? "gttrs(*factors, rhs)[0]" : "gtsv(lower, diagonal, upper, rhs)[3]",
    };
  };
}

/** SciPy has no Poisson solver, so its side is the usual recipe: sine transforms along every axis. */
const poisson: Drawer = (draw, size, precision) => {
  const rhs = draw.view(precision, draw.shape(size, draw.pick([2, 3])));
  return {
    title: rhs.title,
    arrays: () => ({ rhs: rhs.make() }),
    ours: (arrays, options) => () =>
      manycore.solvePoisson(arrays.rhs, { ...options, boundary: "dirichlet" }).solution,
    scipySetUp: `modes = np.ix_(*[-4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n)) ** 2 for n in rhs.shape])
eigenvalues = sum(modes).astype(rhs.dtype)`,
    scipy: "scipy.fft.idstn(scipy.fft.dstn(rhs, workers=threads) / eigenvalues, workers=threads)",
  };
};

const transforms =
  "fft ifft rfft irfft hfft ihfft fft2 rfft2 fftn ifftn rfftn irfftn dct idct dst idst dctn idstn";

export const drawers: Record<string, Drawer> = {
  ...Object.fromEntries(transforms.split(" ").map((name) => [name, transform(name)])),
  planFft: plannedFft,
  convolve: slidingProduct("convolve"),
  correlate: slidingProduct("correlate"),
  fftshift: shift("fftshift"),
  ifftshift: shift("ifftshift"),
  solveTridiagonal: tridiagonal(false),
  factorTridiagonal: tridiagonal(true),
  solvePoisson: poisson,
};
