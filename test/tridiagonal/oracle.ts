/** Independent checks of solutions, in plain float64 arithmetic. */
import { uniform } from "../support/random.ts";

const isSingle = (dtype) => dtype === "float32" || dtype === "complex64";
const partsOf = (dtype) => (dtype.startsWith("complex") ? 2 : 1);
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** An array of uniform numbers on (−1, 1), with `centre` added to each real part. */
export function randomArray(dtype, shape, seed, centre = 0) {
  const parts = partsOf(dtype);
  const data = uniform(sizeOf(shape) * parts, seed, isSingle(dtype) ? Float32Array : Float64Array);
  for (let i = 0; i < data.length; i += parts) data[i] += centre;
  return { data, dtype, shape };
}

/** Strictly dominant for a `centre` of 4 or more, and in need of pivoting for 0. */
export function randomMatrix(dtype, shape, centre, seed = 1) {
  return {
    lower: randomArray(dtype, shape, seed + 100),
    diagonal: randomArray(dtype, shape, seed + 200, centre),
    upper: randomArray(dtype, shape, seed + 300),
  };
}

function asArray(x) {
  if (typeof x === "number") return { data: [x], dtype: "float64", shape: [] };
  return x.shape
    ? x
    : { data: x, dtype: x instanceof Float32Array ? "float32" : "float64", shape: [x.length] };
}

/** A reader of one system's real and imaginary parts, by row. */
function along(given, system, axis, firstRow = 0) {
  const { data, dtype, shape, offset = 0, ...layout } = asArray(given);
  const stride = layout.stride ?? shape.map((_, i) => sizeOf(shape.slice(i + 1)));
  const steps = stride.map((step, i) => (shape[i] === 1 ? 0 : step));
  const step = (shape.length > 1 ? steps[axis] : steps[0]) ?? 0;
  const start =
    shape.length > 1 ? system.reduce((sum, at, i) => sum + at * steps[i], offset) : offset;
  const parts = partsOf(dtype);
  return (row, part) => (part < parts ? data[(start + (row - firstRow) * step) * parts + part] : 0);
}

function* systemsOf(shape) {
  if (shape.length === 0) return yield [];
  for (let i = 0; i < shape[0]; i++)
    for (const rest of systemsOf(shape.slice(1))) yield [i, ...rest];
}

const modulus = (re, im) => (im === 0 ? Math.abs(re) : Math.hypot(re, im));

function errorOfSystem(diagonals, f, x, n, periodic) {
  let residual = 0;
  let matrixNorm = 0;
  let solutionNorm = 0;
  for (let row = 0; row < n; row++) {
    let re = f(row, 0);
    let im = f(row, 1);
    let rowSum = 0;
    for (let side = 0; side < 3; side++) {
      const column = (row + side - 1 + n) % n;
      if (!periodic && column !== row + side - 1) continue;
      const entry = diagonals[side];
      re -= entry(row, 0) * x(column, 0) - entry(row, 1) * x(column, 1);
      im -= entry(row, 0) * x(column, 1) + entry(row, 1) * x(column, 0);
      rowSum += modulus(entry(row, 0), entry(row, 1));
    }
    residual = Math.max(residual, modulus(re, im));
    matrixNorm = Math.max(matrixNorm, rowSum);
    solutionNorm = Math.max(solutionNorm, modulus(x(row, 0), x(row, 1)));
  }
  return residual === 0 ? 0 : residual / matrixNorm / solutionNorm;
}

/** The largest ‖f − Ax‖∞ / (‖A‖∞‖x‖∞) of any system, in units of the roundoff of x. */
export function backwardError(matrix, rhs, solution, { axis = -1, periodic = false } = {}) {
  const { shape, dtype } = asArray(solution);
  const rowAxis = (axis + shape.length) % shape.length;
  const n = shape[rowAxis];
  const lowerShape = asArray(matrix.lower).shape;
  const isShort = (lowerShape.length > 1 ? lowerShape[rowAxis] : lowerShape[0]) === n - 1;
  const errors = [...systemsOf(shape.with(rowAxis, 1))].map((system) => {
    const [f, x] = [rhs, solution].map((array) => along(array, system, rowAxis));
    const diagonals = [
      along(matrix.lower, system, rowAxis, isShort ? 1 : 0),
      along(matrix.diagonal, system, rowAxis),
      along(matrix.upper, system, rowAxis),
    ];
    return errorOfSystem(diagonals, f, x, n, periodic);
  });
  return errors.reduce((a, b) => Math.max(a, b), 0) / (isSingle(dtype) ? 2 ** -24 : 2 ** -53);
}
