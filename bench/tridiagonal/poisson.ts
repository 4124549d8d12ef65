/** Poisson solves beside the same method built from FFTW and LAPACK. */
import { arrayClassOf, type FloatArray, type RealDType } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { planPoisson, realArray, type Boundary } from "../../src/index.ts";
import { GridAxis } from "../../src/poisson/axis.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case } from "../case.ts";
import { roundoffOf } from "../error.ts";
import { missingFftw, packedDimensions, planFftw, type FftwRealKind } from "../peers/fftw.ts";
import { integer, lapack, missingLapack, onThreads } from "./peers.ts";

const n = 256;
const shape = [n, n, n];
/** Keeps the periodic problem nonsingular, so that the peer needs no special mode. */
const shift = 0.01;

function axesOf(boundary: Boundary[]): GridAxis[] {
  return boundary.map((each) => new GridAxis(n, each, "cell", 1, "an axis"));
}

/** FFTW's best for a plane: its real FFT where both axes are periodic, and else real-to-real. */
function planeTransforms(axes: readonly GridAxis[], arrays: FloatArray[], threads: number) {
  const [input, modes, output] = arrays;
  const isFourier = axes.every(({ isPeriodic }) => isPeriodic);
  const modeShape = isFourier ? [n, n, n / 2 + 1] : shape;
  const kinds = (way: "forward" | "inverse", periodic: FftwRealKind) =>
    axes.map((axis) => (axis.isPeriodic ? periodic : axis[way]));
  const forward = planFftw({
    kind: isFourier ? "realToComplex" : kinds("forward", "r2hc"),
    ...packedDimensions(shape, [1, 2], shape, modeShape),
    input,
    output: modes,
    threads,
  });
  const inverse = planFftw({
    kind: isFourier ? "complexToReal" : kinds("inverse", "hc2r"),
    ...packedDimensions(shape, [1, 2], modeShape, shape),
    input: modes,
    output,
    threads,
  });
  return { forward, inverse };
}

/**
 * FFTW transforms each plane, and transposes so that LAPACK's systems are contiguous. The negated
 * matrices are positive definite and factored beforehand, which leaves only `pttrs` to time. A
 * periodic line is solved as an open one, without the correction for its corners, so there the
 * peer does less than the whole job, and is checked against that easier problem.
 */
function peerOf(dtype: RealDType, boundary: Boundary[], rhs: FloatArray, threads: number) {
  const solved = boundary.with(0, boundary[0] === "periodic" ? "dirichlet" : boundary[0]);
  const [line, ...plane] = axesOf(solved);
  const gain = plane[0].gain * plane[1].gain;
  const parts = plane.every(({ isPeriodic }) => isPeriodic) ? 2 : 1;
  const width = n + 2 * (parts - 1);
  const count = n * width;
  const [modes, lines, diagonal, beside] = [0, 1, 2, 3].map(
    () => new (arrayClassOf(dtype))(count * n),
  );
  for (let system = 0; system < count; system++) {
    const [j, k] = [Math.floor(system / width), Math.floor((system % width) / parts)];
    const mode = shift - plane[0].eigenvalue(j) - plane[1].eigenvalue(k);
    for (let row = 0; row < n; row++) {
      diagonal[system * n + row] = gain * (mode + line.coupling(row, 0) + line.coupling(row, 1));
      beside[system * n + row] = row < n - 1 ? -gain : 0;
    }
  }
  lapack(dtype, "pttrf", 4)(integer(count * n), diagonal, beside, integer(0));

  const [input, x] = [rhs.slice(), rhs.slice()];
  const { forward, inverse } = planeTransforms(plane, [input, modes, x], threads);
  const transpose = (from: FloatArray, to: FloatArray, rows: number, columns: number) => {
    const batch = [
      { length: rows, from: columns, to: 1 },
      { length: columns, from: 1, to: rows },
    ];
    return planFftw({ kind: [], dimensions: [], batch, input: from, output: to, threads });
  };
  const [gather, scatter] = [transpose(modes, lines, n, count), transpose(lines, modes, count, n)];
  input.set(rhs.map((value) => -value));

  const solve = onThreads(lapack(dtype, "pttrs", 7), { count, threads }, (first, end) => {
    const own = [diagonal, beside, lines].map((array) => array.subarray(first * n, end * n));
    return [integer(own[0].length), integer(1), ...own, integer(own[0].length), integer(0)];
  });
  const run = async () => {
    forward.run();
    gather.run();
    await solve();
    scatter.run();
    inverse.run();
  };
  return { name: "FFTW+LAPACK", run, error: () => residualOf(solved, rhs, x) };
}

/** The largest residual at every 61st point, in units of roundoff. */
function residualOf(boundary: Boundary[], rhs: FloatArray, u: FloatArray): number {
  const axes = axesOf(boundary);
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
  return residual / (12 * size * roundoffOf(u));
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
      const rhs = uniform<FloatArray>(n ** 3, 1, arrayClassOf(dtype));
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
