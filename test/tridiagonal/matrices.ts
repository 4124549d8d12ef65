/** Matrices that have broken tridiagonal solvers. Each maker gives row i of n as [a, b, c]. */
import { randomSource } from "../support/random.ts";

const random = randomSource(5);
const U = () => 2 * random() - 1;

export function dorr(i, n, theta = 1e-2) {
  const h = 1 / (n + 1);
  const [diffusion, drift] = [theta / h ** 2, (0.5 - (i + 1) * h) / h];
  const [a, c] = [-diffusion + Math.min(drift, 0), -diffusion - Math.max(drift, 0)];
  return [a, -a - c, c];
}

/** Rotates diag(1 … 1e-15) at random, chasing each bulge out so that it stays tridiagonal. */
function randsvd(n) {
  const diagonal = Array.from({ length: n }, (_, i) => Math.sign(U()) * 1e-15 ** (i / (n - 1)));
  const beside = Array(n).fill(0);
  for (let start = n - 2; start >= 0; start--) {
    let [x, y] = [U(), U()];
    for (let j = start; j < n - 1; j++) {
      const length = Math.hypot(x, y);
      const [c, s] = [x / length, y / length];
      const [p, q, r] = [diagonal[j], beside[j], diagonal[j + 1]];
      if (j > start) beside[j - 1] = length;
      diagonal[j] = c * c * p + 2 * c * s * q + s * s * r;
      diagonal[j + 1] = s * s * p - 2 * c * s * q + c * c * r;
      beside[j] = c * s * (r - p) + (c * c - s * s) * q;
      [x, y] = [beside[j], s * beside[j + 1]];
      beside[j + 1] *= c;
    }
  }
  return diagonal.map((b, i) => [beside[i - 1] ?? 0, b, beside[i]]);
}

const randsvdRows = randsvd(512);

export const hardMatrices = {
  ...Object.fromEntries(
    [0, 1e-8, 64, 1e8].map((d) => [`tridiag(U, ${d}, U)`, () => [U(), d, U()]]),
  ),
  ...Object.fromEntries([0, 1e-8, 1e8].map((d) => [`tridiag(1, ${d}, 1)`, () => [1, d, 1]])),
  ...Object.fromEntries([-1, 1].map((c) => [`tridiag(-1, 4, ${c})`, () => [-1, 4, c]])),
  ...Object.fromEntries([2, 2.01, 2.5].map((d) => [`tridiag(-1, ${d}, -1)`, () => [-1, d, -1]])),
  "tridiag(-1, 4, U)": () => [-1, 4, U()],
  "tridiag(U, U, U)": () => [U(), U(), U()],
  "tridiag(1e-50 U, U, U)": () => [1e-50 * U(), U(), U()],
  "one tiny subdiagonal entry": (i, n) => [i === n >> 1 ? 1e-50 : U(), U(), U()],
  "half the off-diagonals zero": () => [Math.max(0, U()), U(), Math.max(0, U())],
  lesp: (i) => [1 / (i + 1), -(2 * i + 5), i + 2],
  dorr,
  "inverse kms": (i, n) => [-2 / 3, i === 0 || i === n - 1 ? 4 / 3 : 5 / 3, -2 / 3],
  "randsvd of condition 1e15": (i) => randsvdRows[i % 512],
  "graded to a condition of 1e15": (i, n) => [U() / 4, 1, U() / 4].map((x) => x * 1e-15 ** (i / n)),
  "tridiag(1, -2cos(π/31), 1)": () => [1, -2 * Math.cos(Math.PI / 31), 1],
  "tridiag(-1, 1, 1)": () => [-1, 1, 1],
  "rows scaled from 1e-12 to 1e12": () => {
    const scale = 1e12 ** U();
    return [U() * scale, U() * scale, U() * scale];
  },
  "dominant but for a few rows": (i) => [U(), i % 509 === 300 ? 0 : 4, U()],
};

/** Solutions of these overflow at large sizes, so their 512 rows repeat along the diagonal. */
const repeats = /\(U, (0|1e-8), U\)|1e-50|dorr/;

export function hardMatrix(name, n, Type = Float64Array) {
  const period = repeats.test(name) ? Math.min(n, Type === Float32Array ? 32 : 512) : n;
  const [lower, diagonal, upper] = [0, 1, 2].map(() => new Type(n));
  for (let i = 0; i < n; i++) {
    [lower[i], diagonal[i], upper[i]] = hardMatrices[name](i % period, period);
    if (period < n && i % period === 0) lower[i] = upper[(i + n - 1) % n] = 0;
  }
  return { lower, diagonal, upper };
}
