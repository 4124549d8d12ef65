/** Ten times the input may cost the algorithm's own growth, plus half. A ratio of 1 or more passes. */
import { bitMatrix, complexArray, dct, fft, fftn, realArray } from "../../src/index.ts";
import { convolve, solvePoisson, solveTridiagonal, type DeviceOptions } from "../../src/index.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case, Contender, Settings } from "../case.ts";

type Work = (n: number, options: DeviceOptions) => () => unknown;

const on =
  <X>(x: X, call: (x: X) => unknown) =>
  () =>
    call(x);
const grid = (n: number): number[] => [n / 1000, 1000];

const logLinear: Record<string, Work> = {
  fft: (n, options) => on(complexArray(uniform(2 * n)), (x) => fft(x, options)),
  fftn: (n, options) => on(complexArray(uniform(2 * n), grid(n)), (x) => fftn(x, options)),
  dct: (n, options) => on(uniform(n), (x) => dct(x, options)),
  convolve: (n, options) => on(uniform(n), (x) => convolve(x, x, options)),
  solvePoisson: (n, options) =>
    on(realArray(uniform(n), grid(n)), (x) =>
      solvePoisson(x, { ...options, boundary: "dirichlet" }),
    ),
};

const linear: Record<string, Work> = {
  solveTridiagonal: (n, options) =>
    on([uniform(n), uniform(n).fill(4)], ([x, diagonal]) =>
      solveTridiagonal({ lower: x, diagonal, upper: x }, x, options),
    ),
  bitMatrix: (n) =>
    on(
      Array.from({ length: n / 4 }, (_, i) => [i, i + 1, i + 5, i + 9]),
      (rows) => bitMatrix(rows, n),
    ),
};

export function growthCases({ device }: Settings): Case[] {
  return Object.entries({ ...logLinear, ...linear }).flatMap(([name, work]) =>
    [1e4, 1e5, 1e6].map((n) => ({
      name: `growth ${name} from ${n} to ${10 * n}`,
      group: "growth",
      isLong: true,
      setUp(threads) {
        const [small, large] = [n, 10 * n].map((size) => work(size, { device, threads }));
        const allowance = 15 * (name in logLinear ? Math.log(10 * n) / Math.log(n) : 1);
        // The sweep checks these functions' answers; here only time is compared.
        const allowed: Contender = {
          name: "allowed",
          isBatch: true,
          run() {
            small();
            const [start, count] = [performance.now(), Math.ceil(2e6 / n)];
            for (let i = 0; i < count; i++) small();
            return (allowance * (performance.now() - start)) / count / 1000;
          },
          error: () => 0,
        };
        return {
          ours: { name: "manycore", run: () => void large(), error: () => 0 },
          peers: [allowed],
          tolerance: 0,
        };
      },
    })),
  );
}
