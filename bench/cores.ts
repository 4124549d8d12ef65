/** How every solver gains from more cores: four and all of them, each against its own time on one. */
import { availableParallelism } from "node:os";
import {
  copy,
  fftn,
  nullSpace,
  sieveLikeMatrix,
  solvePoisson,
  solveTridiagonal,
  zeros,
} from "../src/index.ts";
import type { DeviceOptions } from "../src/index.ts";
import type { Contender, Suite } from "./case.ts";
import { relativeError } from "./error.ts";
import { noise } from "./noise.ts";

/** Makes the inputs, and returns a solve that gives its answer. */
type Job = () => (options: DeviceOptions) => ArrayLike<number> | Promise<ArrayLike<number>>;

function transform(shape: number[]): ReturnType<Job> {
  const [x, out] = [noise("complex128", shape), zeros("complex128", shape)];
  return (options) => fftn(x, { ...options, out }).data;
}

function systems(shape: number[], centre: number): ReturnType<Job> {
  const [lower, upper, rhs, out] = [1, 2, 3, 4].map((seed) => noise("float64", shape, seed));
  const diagonal = copy(centre, { out: zeros("float64", shape) });
  return (options) => solveTridiagonal({ lower, diagonal, upper }, rhs, { ...options, out }).data;
}

const jobs: Record<string, Job> = {
  "fft 256x256x256": () => transform([256, 256, 256]),
  "fft 4194304": () => transform([2 ** 22]),
  "tridiagonal dominant 16777216": () => systems([2 ** 24], 3),
  "tridiagonal general 16777216": () => systems([2 ** 24], 0.5),
  "tridiagonal batch 32768x512": () => systems([2 ** 15, 512], 3),
  "poisson 256x256x256"() {
    const [rhs, out] = [1, 2].map((seed) => noise("float64", [256, 256, 256], seed));
    return (options) => solvePoisson(rhs, { ...options, boundary: "periodic", out }).solution.data;
  },
  "nullspace 60000"() {
    const matrix = sieveLikeMatrix({ rows: 60_000 });
    // Every vector is verified by the solver, but which vectors it finds may follow the threads.
    return async (options) => [(await nullSpace(matrix, options)).count];
  },
};

export const coresSuite: Suite = ({ device }) => {
  const all = availableParallelism();
  return [...new Set([Math.min(4, all), all])].flatMap((threads) =>
    Object.entries(jobs).map(([name, job]) => ({
      name: `cores ${threads} ${name}`,
      group: `cores ${threads}`,
      threads,
      isLong: true,
      async setUp() {
        const solve = job();
        const expected = Float64Array.from(await solve({ device, threads: 1 }));
        const on = (count: number): Contender => {
          let answer: ArrayLike<number>;
          return {
            name: `${count} thread(s)`,
            run: async () => void (answer = await solve({ device, threads: count })),
            error: () => relativeError(answer, expected),
          };
        };
        return { ours: on(threads), peers: [on(1)], tolerance: 1e-12, rounds: 3 };
      },
    })),
  );
};
