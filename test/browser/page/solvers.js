/** Solves one problem of each kind on the default device, and says how far off each answer is. */
import * as manycore from "manycore";

const tabulate = (count, item) => Float64Array.from({ length: count }, (_, i) => item(i));
const distance = (data, expected) =>
  data.reduce((most, value, i) => Math.max(most, Math.abs(value - expected(i))), 0);

export async function transforms(device) {
  const [n, tone] = [2 ** 17, 1234];
  const angle = (i) => (2 * Math.PI * ((tone * (i >> 1)) % n)) / n;
  const x = manycore.complexArray(tabulate(2 * n, (i) => (i % 2 ? Math.sin : Math.cos)(angle(i))));
  const options = { norm: "forward", device };
  const plan = manycore.planFft({ shape: [n], dtype: "complex128", ...options });
  // The synchronous call runs while both asynchronous ones are in flight.
  const results = [plan.runAsync(x), plan.runAsync(x), manycore.fft(x, options)];
  const errors = (await Promise.all(results)).map(({ data }) =>
    distance(data, (i) => Number(i === 2 * tone)),
  );
  return Math.max(...errors);
}

export function tridiagonal() {
  const n = 100_000;
  const x = (i) => (i < 0 || i >= n ? 0 : Math.sin(i));
  const [lower, diagonal, upper] = [-1, 4, 2].map((value) => tabulate(n, () => value));
  const rhs = tabulate(n, (i) => -x(i - 1) + 4 * x(i) + 2 * x(i + 1));
  return distance(manycore.solveTridiagonal({ lower, diagonal, upper }, rhs).data, x);
}

/** Row i says that x[i] = x[i + 3], so the null space is spanned by the three classes modulo 3. */
async function nullSpace() {
  const columns = 3000;
  const rows = Array.from({ length: columns - 3 }, (_, i) => [i, i + 3]);
  const basis = await manycore.nullSpace(manycore.bitMatrix(rows, columns));
  const vectors = Array.from({ length: basis.count }, (_, k) => new Set(basis.vector(k)));
  const solves = (ones) => ones.size > 0 && rows.every(([a, b]) => ones.has(a) === ones.has(b));
  return { count: basis.count, areSolutions: vectors.every(solves) };
}

export async function solveAll() {
  return {
    devices: manycore.listDevices().filter(({ available }) => available),
    fft: await transforms(),
    tridiagonal: tridiagonal(),
    nullSpace: await nullSpace(),
  };
}
