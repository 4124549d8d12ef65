/** Poisson solves beside the same method built from FFTW and LAPACK. */
import { arrayClassOf, type FloatArray, type RealDType } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { planPoisson, realArray, type Boundary } from "../../src/index.ts";
import { PoissonProblem } from "../../src/poisson/problem.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case } from "../case.ts";
import { missingFftw, packedDimensions, planFftw, type FftwRealKind } from "../peers/fftw.ts";
import { integer, lapack, missingLapack, onThreads } from "./peers.ts";

const n = 256;
const shape = [n, n, n];
/** Keeps the periodic problem nonsingular, so that the peer needs no special mode. */
const shift = 0.01;

/**
 * Transforms along the first two axes, so that LAPACK's systems are contiguous. The negated
 * matrices are positive definite and factored beforehand, which leaves only `pttrs` to time. A
 * periodic line is solved as an open one, without the correction for its corners, and so the
 * peer does less than the whole job and is checked against that easier problem.
 */
function peerOf(dtype: RealDType, boundary: Boundary[], rhs: FloatArray, threads: number) {
  const lineLast = boundary.with(2, boundary[2] === "periodic" ? "dirichlet" : boundary[2]);
  const { axes } = new PoissonProblem({ shape, boundary: lineLast });
  const gain = axes[0].gain * axes[1].gain;
  const [x, diagonal, beside] = [0, 1, 2].map(() => new (arrayClassOf(dtype))(n ** 3));
  for (let line = 0; line < n * n; line++) {
    const mode = shift - axes[0].eigenvalue(Math.floor(line / n)) - axes[1].eigenvalue(line % n);
    for (let row = 0; row < n; row++) {
      diagonal[line * n + row] =
        -gain * (-mode - axes[2].coupling(row, 0) - axes[2].coupling(row, 1));
      beside[line * n + row] = row < n - 1 ? -gain : 0;
    }
  }
  lapack(dtype, "pttrf", 4)(integer(n ** 3), diagonal, beside, integer(0));
  const input = rhs.slice();
  const [forward, inverse] = (["forward", "inverse"] as const).map((way) => {
    const periodic = way === "forward" ? "r2hc" : "hc2r";
    const kind = axes
      .slice(0, 2)
      .map((axis): FftwRealKind => (axis.isPeriodic ? periodic : axis[way]));
    const source = way === "forward" ? input : x;
    return planFftw({
      kind,
      ...packedDimensions(shape, [0, 1]),
      input: source,
      output: x,
      threads,
    });
  });
  input.set(rhs.map((value) => -value));
  const share = Math.ceil((n * n) / threads) * n;
  const calls = Array.from({ length: threads }, (_, thread) => {
    const parts = [diagonal, beside, x].map((array) =>
      array.subarray(thread * share, (thread + 1) * share),
    );
    return [integer(parts[0].length), integer(1), ...parts, integer(parts[0].length), integer(0)];
  });
  const pttrs = lapack(dtype, "pttrs", 7);
  const run = async () => {
    forward.run();
    await onThreads(pttrs, calls);
    inverse.run();
  };
  return { name: "FFTW+LAPACK", run, error: () => residualOf(lineLast, rhs, x) };
}

/** The largest residual at every 61st point, in units of roundoff. */
function residualOf(boundary: Boundary[], rhs: FloatArray, u: FloatArray): number {
  const { axes } = new PoissonProblem({ shape, boundary });
  let [residual, size] = [0, 0];
  for (let at = 0; at < u.length; at += 61) {
    let sum = -shift * u[at];
    axes.forEach((axis, which) => {
      const step = n ** (2 - which);
      const point = Math.floor(at / step) % n;
      for (const side of [0, 1] as const) {
        const next = point + 2 * side - 1;
        const value =
          axis.isPeriodic || (next >= 0 && next < n)
            ? u[at + (((next + n) % n) - point) * step]
            : 0;
        sum += axis.coupling(point, side) * (value - u[at]);
      }
    });
    residual = Math.max(residual, Math.abs(sum - rhs[at]));
    size = Math.max(size, Math.abs(u[at]));
  }
  return residual / (12 * size * (u instanceof Float32Array ? 2 ** -24 : 2 ** -53));
}

export function poissonCases(device: Device, dtype: RealDType): Case[] {
  const problems: Record<string, Boundary[]> = {
    periodic: ["periodic", "periodic", "periodic"],
    mixed: ["dirichlet", "periodic", "neumann"],
  };
  return Object.entries(problems).map(([name, boundary]) => ({
    name: `poisson ${shape.join("x")} ${name} ${dtype}`,
    group: "poisson",
    setUp(threads) {
      const rhs = uniform(n ** 3, 1, arrayClassOf(dtype));
      const [input, out] = [realArray(rhs, shape), realArray(rhs.slice(), shape)];
      const plan = planPoisson({ shape, dtype, boundary, shift, device, threads });
      const ours = {
        name: "manycore",
        run: () => void plan.run(input, { out }),
        error: () => residualOf(boundary, rhs, out.data),
      };
      const peer = missingFftw() ?? missingLapack() ?? peerOf(dtype, boundary, rhs, threads);
      return { ours, peers: [peer], tolerance: 30, bytes: 2 * rhs.byteLength };
    },
  }));
}
