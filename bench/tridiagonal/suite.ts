import { bytesOf, type FloatArray, type RealDType } from "../../src/array/dtype.ts";
import { realArray } from "../../src/array/ndarray.ts";
import type { Device } from "../../src/device/index.ts";
import { copy, factorTridiagonal, solveTridiagonal, transpose } from "../../src/index.ts";
import type { Case, Contender, Suite } from "../case.ts";
import { gtsvOnThreads, integer, lapack, missingLapack, onThreads, serialThomas } from "./peers.ts";
import { poissonCases } from "./poisson.ts";
import { clusterCase } from "./scalapack.ts";
import { errorOf, makeSystems, type Kind } from "./systems.ts";

const tolerance = 30;
const batchElements = 2 ** 23;

function gtsvPeer(dtype: RealDType, arrays: FloatArray[], rows: number, threads: number) {
  const copies = arrays.map((array) => array.slice());
  return (
    missingLapack() ?? {
      name: "gtsv",
      run: gtsvOnThreads(dtype, copies, rows, threads),
      reset: () => copies.forEach((each, which) => each.set(arrays[which])),
      error: () => errorOf(arrays, copies[3]),
    }
  );
}

function single(device: Device, dtype: RealDType, kind: Kind, rows: number): Case {
  const isLarge = rows >= 2 ** 20;
  return {
    name: `tridiagonal ${isLarge ? `2^${Math.log2(rows)}` : `small ${rows}`} ${kind} ${dtype}`,
    group: isLarge ? `one ${kind} system` : "one small system",
    isLong: rows > 2 ** 24,
    setUp(threads) {
      const arrays = makeSystems(dtype, kind, rows, 1);
      const [lower, diagonal, upper, rhs] = arrays;
      const [matrix, out] = [{ lower, diagonal, upper }, rhs.slice()];
      const options = { device, threads, out };
      const ours: Contender = {
        name: "manycore",
        run: () => void solveTridiagonal(matrix, rhs, options),
        // Like the peer's, each small run is timed on its own.
        reset: isLarge ? undefined : () => {},
        error: () => errorOf(arrays, out),
      };
      const bytes = isLarge ? 5 * rhs.byteLength : undefined;
      const gtsv = gtsvPeer(dtype, arrays, rows, 1);
      if (!isLarge || kind !== "dominant") return { ours, peers: [gtsv], tolerance, bytes };
      const x = rhs.slice();
      const run = serialThomas(dtype, [...arrays, x]);
      const thomas = { name: "Thomas", run, error: () => errorOf(arrays, x) };
      return { ours, peers: [thomas, gtsv], tolerance, bytes };
    },
  };
}

/** Each run is on the next of many sets of arrays, so that nothing about them can be remembered. */
function changing(device: Device, dtype: RealDType, rows: number): Case {
  return {
    name: `tridiagonal small ${rows} dominant ${dtype}, in other arrays each time`,
    group: "one small system",
    setUp(threads) {
      const arrays = makeSystems(dtype, "dominant", rows, 1);
      const calls = Array.from({ length: 16 }, () => {
        const [lower, diagonal, upper, rhs] = arrays.map((array) => array.slice());
        const options = { device, threads, out: rhs.slice() };
        return { matrix: { lower, diagonal, upper }, rhs, options };
      });
      let turn = 0;
      const ours: Contender = {
        name: "manycore",
        reset: () => void (turn = (turn + 1) % calls.length),
        run: () => void solveTridiagonal(calls[turn].matrix, calls[turn].rhs, calls[turn].options),
        error: () => errorOf(arrays, calls[turn].options.out),
      };
      return { ours, peers: [gtsvPeer(dtype, arrays, rows, 1)], tolerance };
    },
  };
}

/** The same values with the axes swapped. LAPACK always gets its systems along the last axis. */
function transposed(data: FloatArray, shape: number[]) {
  return copy(transpose(realArray(data, shape)));
}

function batchLayout(rows: number, axis: number) {
  const count = batchElements / rows;
  return {
    count,
    arrange: (data: FloatArray) =>
      axis === 1 ? realArray(data, [count, rows]) : transposed(data, [count, rows]),
    restore: (data: FloatArray) => (axis === 1 ? data : transposed(data, [rows, count]).data),
  };
}

function batch(device: Device, dtype: RealDType, kind: Kind, rows: number, axis: number): Case {
  return {
    name: `tridiagonal batch ${rows} rows axis ${axis} ${kind} ${dtype}`,
    group: "tridiagonal batches",
    setUp(threads) {
      const { count, arrange, restore } = batchLayout(rows, axis);
      const arrays = makeSystems(dtype, kind, rows, count);
      const [lower, diagonal, upper, rhs] = arrays.map(arrange);
      const options = { device, threads, axis, out: arrange(arrays[3].slice()) };
      const ours = {
        name: "manycore",
        run: () => void solveTridiagonal({ lower, diagonal, upper }, rhs, options),
        error: () => errorOf(arrays, restore(options.out.data)),
      };
      const bytes = 5 * batchElements * bytesOf(dtype);
      return { ours, peers: [gtsvPeer(dtype, arrays, rows, threads)], tolerance, bytes };
    },
  };
}

function gttrsPeer(dtype: RealDType, matrix: FloatArray[], rhs: FloatArray, threads: number) {
  const rows = matrix[1].length;
  const [lower, ...others] = matrix.map((array) => array.slice());
  const factors = [lower.subarray(1), ...others, lower.slice(), new Int32Array(rows)];
  lapack(dtype, "gttrf", 7)(integer(rows), ...factors, integer(0));
  const x = rhs.slice();
  const count = rhs.length / rows;
  const run = onThreads(lapack(dtype, "gttrs", 11), { count, threads }, (first, end) => {
    const part = x.subarray(first * rows, end * rows);
    const head = [new TextEncoder().encode("N"), integer(rows), integer(part.length / rows)];
    return [...head, ...factors, part, integer(rows), integer(0)];
  });
  const error = () => errorOf([...matrix, rhs], x);
  return { name: "gttrs", run, reset: () => x.set(rhs), error };
}

function factored(device: Device, dtype: RealDType, rows: number, axis: number): Case {
  return {
    name: `tridiagonal factored ${rows} rows axis ${axis} ${dtype}`,
    group: "one matrix, many right sides",
    setUp(threads) {
      const { count, arrange, restore } = batchLayout(rows, axis);
      const [lower, diagonal, upper] = makeSystems(dtype, "dominant", rows, 1);
      const sides = makeSystems(dtype, "dominant", rows, count)[3];
      const [rhs, out] = [arrange(sides), arrange(sides.slice())];
      const factors = factorTridiagonal({ lower, diagonal, upper }, { device, threads, axis });
      const ours = {
        name: "manycore",
        run: () => void factors.solve(rhs, { out }),
        error: () => errorOf([lower, diagonal, upper, sides], restore(out.data)),
      };
      const peer = missingLapack() ?? gttrsPeer(dtype, [lower, diagonal, upper], sides, threads);
      return { ours, peers: [peer], tolerance, bytes: 2 * sides.byteLength };
    },
  };
}

export const tridiagonalSuite: Suite = ({ device }) => [
  ...(["float64", "float32"] as const).flatMap((dtype) => [
    ...[20, 24, 26].map((power) => single(device, dtype, "dominant", 2 ** power)),
    ...(["weak", "general"] as const).map((kind) => single(device, dtype, kind, 2 ** 24)),
    ...(["dominant", "general"] as const).flatMap((kind) =>
      [100, 1000, 10_000].map((rows) => single(device, dtype, kind, rows)),
    ),
    changing(device, dtype, 100),
    ...[1, 0].flatMap((axis) => [
      ...[64, 512, 4096].map((rows) => batch(device, dtype, "dominant", rows, axis)),
      batch(device, dtype, "general", 512, axis),
      factored(device, dtype, 1024, axis),
    ]),
    ...poissonCases(device, dtype),
  ]),
  clusterCase(device),
];
