/** Strictly dominant systems of three or five diagonals on the device, beside cuSPARSE. */
import { product, tabulate } from "../../src/array/arithmetic.ts";
import type { FloatArray } from "../../src/array/dtype.ts";
import type { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { toDevice } from "../../src/call/index.ts";
import { DeviceArray } from "../../src/device/index.ts";
import { solveBanded, solveTridiagonal } from "../../src/index.ts";
import { matrixOf } from "../banded/systems.ts";
import type { Comparison, Contender, Missing } from "../case.ts";
import { roundoffOf } from "../error.ts";
import { noise } from "../noise.ts";
import { cusparse, loadPeer, pointerTo, streamOf } from "./libraries.ts";

/** One system, or a batch along either axis of a matrix. */
export interface Systems {
  readonly shape: number[];
  readonly axis: number;
  readonly dtype: "float32" | "float64";
  /** Diagonals on each side. cuSPARSE solves five only in a batch along axis 0. */
  readonly width: number;
}

/** cuSPARSE wants zeros where a row has no neighbour. */
function dominantSystems({ shape, axis, dtype, width }: Systems) {
  const arrays = tabulate(2 * width + 2, (seed) => noise(dtype, shape, seed + 1));
  const diagonals = arrays.map(({ data }) => data);
  const rhs = diagonals.pop()!;
  const [rows, step] = [shape[axis], product(shape.slice(axis + 1))];
  const diagonal = diagonals[width].fill(4 * width);
  for (let start = 0; start < rhs.length; start += rows * step) {
    for (let reach = 1; reach <= width; reach++) {
      diagonals[width - reach].fill(0, start, start + reach * step);
      diagonals[width + reach].fill(0, start + (rows - reach) * step, start + rows * step);
    }
  }
  /** The largest residual, in units of roundoff of the largest row. */
  const errorOf = (x: FloatArray): number => {
    let [residual, size] = [0, 0];
    for (let i = 0; i < x.length; i++) {
      let left = rhs[i];
      for (let reach = -width, j = i - width * step; reach <= width; reach++, j += step) {
        if (j >= 0 && j < x.length) left -= diagonals[width + reach][i] * x[j];
      }
      residual = Math.max(residual, Math.abs(left));
      size = Math.max(size, Math.abs(diagonal[i] * x[i]) + Math.abs(rhs[i]));
    }
    return residual / size / roundoffOf(x);
  };
  return { arrays, errorOf };
}

/** The routine for this layout, on its own copy of the system, which it overwrites. */
function planCusparse(
  device: GpuDevice,
  { shape, axis, dtype, width }: Systems,
  system: DeviceArray[],
) {
  const api = loadPeer(device, "cuSPARSE", cusparse.signatures);
  if ("missing" in api) return api;
  const handle = api.cusparseCreate();
  api.cusparseSetStream(handle, streamOf(device));
  const copies = system.map(() => new DeviceArray(device, dtype, shape));
  const arrays = copies.map(({ memory }) => pointerTo(device, memory));
  const [rows, count] = [shape[axis], product(shape) / shape[axis]];
  // The algorithm 0 is Thomas's for three diagonals. For five it is QR, the only one.
  const interleaved = width === 1 ? "gtsvInterleavedBatch" : "gpsvInterleavedBatch";
  const [routine, ...args] =
    count === 1
      ? (["gtsv2", handle, rows, 1, ...arrays, rows] as const)
      : axis === 0
        ? ([interleaved, handle, 0, rows, ...arrays, count] as const)
        : (["gtsv2StridedBatch", handle, rows, ...arrays, count, rows] as const);
  const symbol = `cusparse${dtype === "float32" ? "S" : "D"}${routine}` as const;
  const call = (name: keyof typeof api, ...more: bigint[]): number =>
    (api[name] as (...all: unknown[]) => number)(...args, ...more);
  const work = device.allocate(call(`${symbol}_bufferSizeExt`), "device");
  return {
    name: `cuSPARSE ${routine}`,
    solution: copies.at(-1)!,
    reset(): void {
      system.forEach(({ memory }, i) =>
        device.perform({ kind: "copy", from: memory, to: copies[i].memory }),
      );
      device.perform({ kind: "wait" });
    },
    run(): void {
      call(symbol, pointerTo(device, work));
      device.perform({ kind: "wait" });
    },
    dispose(): void {
      work.allocation.free();
      for (const copy of copies) copy.dispose();
      api.cusparseDestroy(handle);
    },
  };
}

export function dominantSolve(device: GpuDevice, systems: Systems): Comparison {
  const { shape, axis, dtype, width } = systems;
  const { arrays, errorOf } = dominantSystems(systems);
  const system = arrays.map((array) => toDevice(array, device));
  const [band, rhs] = [matrixOf(system.slice(0, -1), width), system.at(-1)!];
  const [lower, diagonal, upper] = system;
  const out = new DeviceArray(device, dtype, shape);
  const planned = planCusparse(device, systems, system);
  const peer: Contender | Missing =
    "missing" in planned
      ? planned
      : { ...planned, error: () => errorOf(planned.solution.read().data) };
  return {
    ours: {
      name: "manycore",
      run:
        width === 1
          ? () => void solveTridiagonal({ lower, diagonal, upper }, rhs, { axis, out })
          : () => void solveBanded(band, rhs, { axis, out }),
      error: () => errorOf(out.read().data),
    },
    peers: [peer],
    tolerance: 30,
    bytes: (system.length + 1) * out.memory.byteLength,
    dispose() {
      for (const each of [...system, out, planned]) if ("dispose" in each) each.dispose();
    },
  };
}
