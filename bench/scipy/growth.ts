/** Ten times the input may cost the algorithm's own growth, plus half. A ratio of 1 or more passes. */
import { bitMatrix, complexArray, dct, fft, fftn, realArray } from "../../src/index.ts";
import { convolve, solvePoisson, solveTridiagonal, type DeviceOptions } from "../../src/index.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case, Contender, Settings } from "../case.ts";

/** Makes an input of size `n`, untimed, and returns the call to time, which may be asynchronous. */
type Work = (n: number, options: DeviceOptions) => (() => unknown) | Promise<() => unknown>;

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

export function growthCases(settings: Settings): Case[] {
  const stepsOf = (works: Record<string, Work>, cost: (n: number) => number): Case[] =>
    Object.entries(works).flatMap(([name, work]) =>
      growthSteps({ name, work, cost, sizes: [1e4, 1e5, 1e6] }, settings),
    );
  return [...stepsOf(logLinear, (n) => n * Math.log(n)), ...stepsOf(linear, (n) => n)];
}

export interface Growth {
  readonly name: string;
  readonly work: Work;
  /** The algorithm's own cost at a size, in any unit. */
  readonly cost: (n: number) => number;
  /** Each is compared with ten times itself. */
  readonly sizes: readonly number[];
}

/** Only time is compared here. The sweep checks the same functions' answers. */
export function growthSteps({ name, work, cost, sizes }: Growth, { device }: Settings): Case[] {
  return sizes.map((n) => ({
    name: `growth ${name} from ${n} to ${10 * n}`,
    group: "growth",
    isLong: true,
    async setUp(threads) {
      const small = await work(n, { device, threads });
      const large = await work(10 * n, { device, threads });
      const allowance = (1.5 * cost(10 * n)) / cost(n);
      const allowed: Contender = {
        name: "allowed",
        isBatch: true,
        run: async () => allowance * (await meanSeconds(small)),
        error: () => 0,
      };
      const ours: Contender = { ...allowed, name: "manycore", run: () => meanSeconds(large) };
      return { ours, peers: [allowed], tolerance: 0 };
    },
  }));
}

/** A batch lasts long enough to pay for collecting its own results. */
async function meanSeconds(run: () => unknown): Promise<number> {
  const start = performance.now();
  let count = 0;
  do {
    const outcome = run();
    if (outcome instanceof Promise) await outcome;
    count++;
  } while (performance.now() - start < 50);
  return (performance.now() - start) / count / 1000;
}
