/** Strictly dominant systems on the device, beside cuSPARSE. */
import { product } from "../../src/array/arithmetic.ts";
import type { FloatArray } from "../../src/array/dtype.ts";
import type { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { toDevice } from "../../src/call/index.ts";
import { DeviceArray, freshArray } from "../../src/device/index.ts";
import { solveTridiagonal } from "../../src/index.ts";
import type { Comparison, Contender, Missing } from "../case.ts";
import { roundoffOf } from "../error.ts";
import { fillWithNoise } from "../noise.ts";
import { cusparse, loadPeer, pointerTo, streamOf } from "./libraries.ts";

/** One system, or a batch along either axis of a matrix. */
export interface Systems {
  readonly shape: number[];
  readonly axis: number;
  readonly dtype: "float32" | "float64";
}

/** cuSPARSE wants zeros where a row has no neighbour. */
function dominantSystems(device: GpuDevice, { shape, axis, dtype }: Systems) {
  const arrays = [1, 2, 3, 4].map(() => freshArray(device, dtype, shape, "zeros"));
  const [lower, diagonal, upper, rhs] = arrays.map(({ data }, seed) =>
    fillWithNoise(data, seed + 1),
  );
  const [rows, step] = [shape[axis], product(shape.slice(axis + 1))];
  diagonal.fill(4);
  for (let start = 0; start < rhs.length; start += rows * step) {
    lower.fill(0, start, start + step);
    upper.fill(0, start + (rows - 1) * step, start + rows * step);
  }
  /** The largest residual, in units of roundoff of the largest row. */
  const errorOf = (x: FloatArray): number => {
    let [residual, size] = [0, 0];
    for (let i = 0; i < x.length; i++) {
      const before = i < step ? 0 : lower[i] * x[i - step];
      const after = i + step >= x.length ? 0 : upper[i] * x[i + step];
      residual = Math.max(residual, Math.abs(before + diagonal[i] * x[i] + after - rhs[i]));
      size = Math.max(size, Math.abs(diagonal[i] * x[i]) + Math.abs(rhs[i]));
    }
    return residual / size / roundoffOf(x);
  };
  return { arrays, errorOf };
}

/** The routine for this layout, on its own copy of the system, which it overwrites. */
function planCusparse(device: GpuDevice, { shape, axis, dtype }: Systems, system: DeviceArray[]) {
  const api = loadPeer(device, "cuSPARSE", cusparse.signatures);
  if ("missing" in api) return api;
  const handle = api.cusparseCreate();
  api.cusparseSetStream(handle, streamOf(device));
  const copies = system.map(() => new DeviceArray(device, dtype, shape));
  const [lower, diagonal, upper, x] = copies.map(({ memory }) => pointerTo(device, memory));
  const [rows, count] = [shape[axis], product(shape) / shape[axis]];
  const thomas = 0;
  const [routine, ...args] =
    count === 1
      ? (["gtsv2", handle, rows, 1, lower, diagonal, upper, x, rows] as const)
      : axis === 0
        ? ([
            "gtsvInterleavedBatch",
            handle,
            thomas,
            rows,
            lower,
            diagonal,
            upper,
            x,
            count,
          ] as const)
        : (["gtsv2StridedBatch", handle, rows, lower, diagonal, upper, x, count, rows] as const);
  const symbol = `cusparse${dtype === "float32" ? "S" : "D"}${routine}` as const;
  const call = (name: keyof typeof api, ...more: bigint[]): number =>
    (api[name] as (...all: unknown[]) => number)(...args, ...more);
  const work = device.allocate(call(`${symbol}_bufferSizeExt`), "device");
  return {
    name: `cuSPARSE ${routine}`,
    solution: copies[3],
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

export function tridiagonal(device: GpuDevice, systems: Systems): Comparison {
  const { shape, axis, dtype } = systems;
  const { arrays, errorOf } = dominantSystems(device, systems);
  const system = arrays.map((array) => toDevice(array, device));
  const [lower, diagonal, upper, rhs] = system;
  const out = new DeviceArray(device, dtype, shape);
  const planned = planCusparse(device, systems, system);
  const peer: Contender | Missing =
    "missing" in planned
      ? planned
      : { ...planned, error: () => errorOf(planned.solution.read().data) };
  return {
    ours: {
      name: "manycore",
      run: () => void solveTridiagonal({ lower, diagonal, upper }, rhs, { axis, out }),
      error: () => errorOf(out.read().data),
    },
    peers: [peer],
    tolerance: 30,
    bytes: 5 * out.memory.byteLength,
    dispose() {
      for (const each of [...system, out, planned]) if ("dispose" in each) each.dispose();
    },
  };
}
