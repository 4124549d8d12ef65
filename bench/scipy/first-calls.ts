/** A new process makes 25 calls, each of a new size. Importing is not timed; opening the device is. */
import { execFileSync } from "node:child_process";
import { tabulate } from "../../src/array/arithmetic.ts";
import { randomSource } from "../../test/support/random.ts";
import type { Case, Comparison, Settings } from "../case.ts";
import { relativeError } from "../error.ts";
import { python, requireScipy } from "../peers/scipy.ts";
import { runModule } from "../process.ts";
import { scratchFolder } from "../scratch.ts";

const callCount = 25;

/** Each call has sizes `m` and `n` from these ranges. `x` is noise, and `d` is `x + 4`. */
interface Sweep {
  readonly ranges: readonly (readonly [least: number, end: number])[];
  readonly ours: string;
  readonly scipy: string;
}

const sweeps: Record<string, Sweep> = {
  rfft: {
    ranges: [[1e4, 1e5]],
    ours: "rfft(x.subarray(0, m), options)",
    scipy: "scipy.fft.rfft(x[:m], workers=threads)",
  },
  "2-D rfftn": {
    ranges: [
      [100, 500],
      [100, 500],
    ],
    ours: 'rfftn({ data: x, dtype: "float64", shape: [m, n] }, options)',
    scipy: "scipy.fft.rfftn(x[: m * n].reshape(m, n), workers=threads)",
  },
  convolve: {
    ranges: [
      [1e4, 1e5],
      [100, 5000],
    ],
    ours: "convolve(x.subarray(0, m), d.subarray(0, n), options)",
    scipy: "scipy.signal.fftconvolve(x[:m], d[:n])",
  },
  tridiagonal: {
    ranges: [[1e4, 1e5]],
    ours: "solveTridiagonal({ lower: x.subarray(1, m), diagonal: d.subarray(0, m), upper: x.subarray(2, m + 1) }, x.subarray(0, m), options)",
    scipy: "scipy.linalg.lapack.dgtsv(x[1:m], d[:m], x[2 : m + 1], x[:m])[3]",
  },
};

/** Both scripts print the seconds that the calls took, and then some floats of each result. */
function ourScript(call: string, sizes: string, options: object): string {
  return `import * as manycore from "manycore";
    const x = new Float64Array(250000).map((_, i) => Math.sin(i * i)), d = x.map((v) => v + 4);
    const options = ${JSON.stringify(options)}, printed = [0];
    for (const [m, n] of ${sizes}) {
      const start = performance.now(), { data } = manycore.${call};
      printed[0] += (performance.now() - start) / 1000;
      printed.push(...data.subarray(5000, 5100));
    }
    console.log(JSON.stringify(printed));`;
}

function scipyScript(call: string, sizes: string, threads: number): string {
  return `import time, numpy as np, scipy.fft, scipy.linalg, scipy.signal
x = np.sin(np.arange(250000.0) ** 2); d = x + 4; threads = ${threads}; printed = [0]
for m, n, *_ in (size + [0] for size in ${sizes}):
    start = time.perf_counter(); y = ${call}
    printed[0] += time.perf_counter() - start
    printed += y.ravel().view(float)[5000:5100].tolist()
print(printed)`;
}

export function firstCallCases({ device, seed }: Settings): Case[] {
  return Object.entries(sweeps).flatMap(([name, sweep]) =>
    (["empty", "full"] as const).map((cache) => ({
      name: `first calls of ${name}, ${cache} cache`,
      isLong: true,
      setUp: (threads) => compare(sweep, seed, cache === "empty", { device: device.name, threads }),
    })),
  );
}

/** A full cache is one that the same calls have filled. */
function compare(
  sweep: Sweep,
  seed: number,
  isEmpty: boolean,
  options: { device: string; threads: number },
): Comparison {
  requireScipy();
  const random = randomSource(seed);
  const draw = (): number[] =>
    sweep.ranges.map(([least, end]) => Math.floor(least + random() * (end - least)));
  const sizes = JSON.stringify(tabulate(callCount, draw));
  const { folder: cache, dispose: clear } = scratchFolder();
  const printed = { ours: [0], scipy: [0] };
  const ours = (): number =>
    (printed.ours = runModule<number[]>(ourScript(sweep.ours, sizes, options), cache))[0];
  const args = ["-c", scipyScript(sweep.scipy, sizes, options.threads)];
  const scipy = (): number =>
    (printed.scipy = JSON.parse(execFileSync(python, args, { encoding: "utf8" })))[0];
  scipy();
  const answer = (all: number[]): Float64Array => Float64Array.from(all.slice(1));
  const error = (): number => relativeError(answer(printed.ours), answer(printed.scipy));
  return {
    ours: { name: "manycore", run: ours, isBatch: true, reset: isEmpty ? clear : undefined, error },
    peers: [{ name: "SciPy", run: scipy, isBatch: true, error: () => 0 }],
    tolerance: 1e-11,
    rounds: isEmpty ? 3 : 5,
    dispose: clear,
  };
}
