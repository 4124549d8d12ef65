/** Direct sums from the definitions, and helpers to compare arrays. Nothing here uses the library. */
import { uniform } from "../support/random.ts";

export const isComplex = (dtype) => dtype.startsWith("complex");
export const isSingle = (dtype) => dtype === "float32" || dtype === "complex64";
export const unitRoundoff = (dtype) => (isSingle(dtype) ? 2 ** -24 : 2 ** -53);
export const sizeOf = (shape) => shape.reduce((size, length) => size * length, 1);

export function randomArray(dtype, shape, seed = 1) {
  const floats = sizeOf(shape) * (isComplex(dtype) ? 2 : 1);
  return {
    data: uniform(floats, seed, isSingle(dtype) ? Float32Array : Float64Array),
    dtype,
    shape,
  };
}

/** Visits every list of indices, in row-major order. */
export function forEachIndex(shape, visit) {
  const indices = shape.map(() => 0);
  for (let flat = 0, size = sizeOf(shape); flat < size; flat++) {
    visit(indices, flat);
    for (let axis = shape.length - 1; axis >= 0 && ++indices[axis] === shape[axis]; axis--) {
      indices[axis] = 0;
    }
  }
}

/** Any array, as packed complex128. */
export function dense({ data, dtype, shape, stride, offset = 0 }) {
  const result = new Float64Array(2 * sizeOf(shape));
  const parts = isComplex(dtype) ? 2 : 1;
  forEachIndex(shape, (indices, flat) => {
    const at =
      offset + (stride ? indices.reduce((sum, i, axis) => sum + i * stride[axis], 0) : flat);
    for (let part = 0; part < parts; part++) result[2 * flat + part] = data[parts * at + part];
  });
  return { data: result, dtype: "complex128", shape: [...shape] };
}

/** The relative L2 distance, which is infinite if the shapes differ. */
export function distance(actual, expected) {
  if (String(actual.shape) !== String(expected.shape)) return Infinity;
  const [a, b] = [dense(actual).data, dense(expected).data];
  let [error, norm] = [0, 0];
  for (let i = 0; i < b.length; i++) {
    error += (a[i] - b[i]) ** 2;
    norm += b[i] ** 2;
  }
  return Math.sqrt(norm === 0 ? error : error / norm);
}

export function scaled(x, factor) {
  return { ...x, data: x.data.map((value) => value * factor) };
}

/** y[k] = Σ entry(k, j)·x[j] along an axis, for k < rows and for the j < columns that x has. */
function multiply(x, axis, rows, columns, entry) {
  const { data, shape } = dense(x);
  const [outer, inner] = [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis + 1))];
  const result = new Float64Array(2 * outer * rows * inner);
  for (let k = 0; k < rows; k++) {
    for (let j = 0; j < Math.min(columns, shape[axis]); j++) {
      const [re, im] = entry(k, j);
      for (let line = 0; line < outer * inner; line++) {
        const [block, within] = [Math.floor(line / inner), line % inner];
        const from = 2 * ((block * shape[axis] + j) * inner + within);
        const to = 2 * ((block * rows + k) * inner + within);
        result[to] += re * data[from] - im * data[from + 1];
        result[to + 1] += re * data[from + 1] + im * data[from];
      }
    }
  }
  return { data: result, dtype: "complex128", shape: shape.with(axis, rows) };
}

function circle(total) {
  const angles = Array.from({ length: total }, (_, turns) => (2 * Math.PI * turns) / total);
  const points = angles.map((angle) => [Math.cos(angle), Math.sin(angle)]);
  return (turns) => points[((turns % total) + total) % total];
}

/** The first `rows` values of the unscaled transform of length n. */
export function directFourier(x, axis, n, sign, rows = n) {
  const point = circle(n);
  return multiply(x, axis, rows, n, (k, j) => point(sign * j * k));
}

/** The real, unscaled transform of the Hermitian line of length n whose first half is given. */
export function directHermitian(x, axis, n, sign) {
  const point = circle(n);
  const sums = multiply(x, axis, n, Math.floor(n / 2) + 1, (k, j) =>
    point(sign * j * k).map((part) => (j === 0 || 2 * j === n ? part : 2 * part)),
  );
  return { ...sums, data: sums.data.map((value, i) => (i % 2 === 0 ? value : 0)) };
}

/** SciPy's unnormalised "dct1" to "dst4". */
export function directTrigonometric(x, axis, n, kind) {
  const period = { dct1: 2 * (n - 1), dst1: 2 * (n + 1) }[kind] ?? 8 * n;
  const point = circle(period);
  const [turns, isHalved = () => false] = {
    dct1: [(k, j) => k * j, (j) => j === 0 || j === n - 1],
    dct2: [(k, j) => 2 * k * (2 * j + 1)],
    dct3: [(k, j) => 2 * (2 * k + 1) * j, (j) => j === 0],
    dct4: [(k, j) => (2 * k + 1) * (2 * j + 1)],
    dst1: [(k, j) => (k + 1) * (j + 1)],
    dst2: [(k, j) => 2 * (k + 1) * (2 * j + 1)],
    dst3: [(k, j) => 2 * (2 * k + 1) * (j + 1), (j) => j === n - 1],
    dst4: [(k, j) => (2 * k + 1) * (2 * j + 1)],
  }[kind];
  const part = kind.startsWith("dct") ? 0 : 1;
  return multiply(x, axis, n, n, (k, j) => [(isHalved(j) ? 1 : 2) * point(turns(k, j))[part], 0]);
}
