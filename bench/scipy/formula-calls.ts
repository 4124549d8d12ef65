/** Formulas beside NumPy. Both sides make a fresh result. */
import { complexOf } from "../../src/array/dtype.ts";
import { fuse, type Value, type Values } from "../../src/index.ts";
import type { Drawer } from "./draw.ts";

interface Sample {
  /** Of arrays `x` and `y`. Those that work along an axis take the one that was drawn. */
  ours(axis: number): (values: Values) => Value;
  /** Python has that axis as `axis`. */
  readonly numpy: string;
  readonly isComplex?: boolean;
  /** Whether `y` has length 1 along the axis. */
  readonly broadcasts?: boolean;
}

const samples: Record<string, Sample> = {
  axpy: { ours: () => (v) => v.x.mul(1.5).add(v.y), numpy: "1.5 * x + y" },
  broadcast: { ours: () => (v) => v.x.sub(v.y), numpy: "x - y", broadcasts: true },
  select: { ours: () => (v) => v.x.gt(0).select(v.x, v.y), numpy: "np.where(x > 0, x, y)" },
  "exp and sin": { ours: () => (v) => v.x.exp().mul(v.y.sin()), numpy: "np.exp(x) * np.sin(y)" },
  "complex product": { ours: () => (v) => v.x.mul(v.y), numpy: "x * y", isComplex: true },
  "complex abs": { ours: () => (v) => v.x.abs(), numpy: "np.abs(x)", isComplex: true },
  roll: {
    ours: (axis) => (v) => v.x.roll(1, axis).sub(v.x),
    numpy: "np.roll(x, 1, axis) - x",
  },
  "sum of squares": { ours: () => (v) => v.x.abs2().sum(), numpy: "(r := x.ravel('K')) @ r" },
  "sum along an axis": { ours: (axis) => (v) => v.x.sum({ axes: [axis] }), numpy: "x.sum(axis)" },
  "max along an axis": { ours: (axis) => (v) => v.x.max({ axes: [axis] }), numpy: "x.max(axis)" },
};

function formula({ ours, numpy, isComplex, broadcasts }: Sample): Drawer {
  return (draw, size, precision) => {
    const dtype = isComplex ? complexOf(precision) : precision;
    const shape = draw.shape(size, draw.pick(broadcasts ? [2, 3] : [1, 2, 3]));
    const axis = draw.axis(shape.length);
    const [x, y] = [shape, broadcasts ? shape.with(axis, 1) : shape].map((each) =>
      draw.view(dtype, each),
    );
    const isBinary = /\by\b/.test(numpy);
    const along = numpy.includes("axis") ? `, axis=${axis}` : "";
    return {
      title: (isBinary ? `${x.title} with ${y.title}` : x.title) + along,
      views: { x, ...(isBinary && { y }) },
      ours(arrays, options) {
        const fused = fuse(ours(axis));
        return () => fused(arrays, options);
      },
      scipySetUp: `axis = ${axis}`,
      scipy: numpy,
    };
  };
}

export const formulaDrawers: Record<string, Drawer> = Object.fromEntries(
  Object.entries(samples).map(([name, sample]) => [`fuse ${name}`, formula(sample)]),
);
