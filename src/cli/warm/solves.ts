/** Solves of each kind. Which kernels these need depends on the numbers, so they are run. */
import { product } from "../../array/arithmetic.ts";
import { arrayClassOf, complexOf, partsOf, type DType, type RealDType } from "../../array/dtype.ts";
import type { NdArray } from "../../array/ndarray.ts";
import { solveBanded } from "../../banded/index.ts";
import type { DeviceOptions } from "../../device/index.ts";
import { bitRank, nullSpace, sieveLikeMatrix } from "../../gf2/index.ts";
import { solvePoisson } from "../../poisson/index.ts";
import { factorTridiagonal, solveTridiagonal } from "../../tridiagonal/index.ts";

function noise(dtype: DType, shape: number[], mean = 0): NdArray {
  const data = new (arrayClassOf(dtype))(product(shape) * partsOf(dtype));
  for (let i = 0; i < data.length; i++) data[i] = mean + Math.sin(i * i + mean);
  return { data, dtype, shape };
}

/** Short, long and batched systems: dominant, weakly dominant, general and periodic. */
export function solveSystems(real: RealDType, options: DeviceOptions): void {
  for (const dtype of [real, complexOf(real)]) {
    for (const shape of [[100], [50_000], [2, 100], [4, 100], [100, 100], [2100, 2000]]) {
      const rhs = noise(dtype, shape);
      const dominant = { lower: rhs, diagonal: noise(dtype, shape, 5), upper: rhs };
      for (const axis of shape.keys()) {
        const along = { ...options, axis };
        solveTridiagonal(dominant, rhs, along);
        solveTridiagonal(dominant, rhs, { ...along, periodic: true });
        solveTridiagonal({ lower: -1, diagonal: 2.01, upper: -1 }, rhs, along);
        solveTridiagonal({ lower: -1, diagonal: 0.5, upper: 1 }, rhs, along);
      }
    }
    const diagonal = noise(dtype, [100], 5);
    const factors = factorTridiagonal({ lower: 1, diagonal, upper: 1 }, options);
    factors.solve(diagonal);
    factors.logDeterminant();
    factors.conditionEstimate();
  }
}

/** Pentadiagonal systems, by every method. Each other width has kernels of its own. */
export function solveBands(dtype: RealDType, options: DeviceOptions): void {
  for (const shape of [[100], [50_000], [100, 100], [100, 3000]]) {
    const rhs = noise(dtype, shape);
    const matrix = { lower: [rhs, rhs], diagonal: noise(dtype, shape, 7), upper: [rhs, rhs] };
    for (const axis of shape.keys())
      for (const periodic of [false, true])
        solveBanded(matrix, rhs, { ...options, axis, periodic });
  }
}

export function solveGrids(real: RealDType, options: DeviceOptions): void {
  for (const shape of [[100], [64, 64], [37, 100], [32, 32, 32]]) {
    for (const boundary of ["periodic", "dirichlet", "neumann", "neumann-dirichlet"] as const) {
      solvePoisson(noise(real, shape), { ...options, boundary });
    }
    const values = shape.map((_, axis) => [1, noise(real, shape.toSpliced(axis, 1))] as const);
    solvePoisson(noise(real, shape), { ...options, boundary: "dirichlet", values });
    const batch = noise(complexOf(real), [3, ...shape]);
    solvePoisson(batch, {
      ...options,
      boundary: "periodic",
      axes: shape.map((_, axis) => axis + 1),
    });
  }
}

export async function solveBitMatrices(options: DeviceOptions): Promise<void> {
  for (const method of ["elimination", "wiedemann"] as const) {
    await nullSpace(sieveLikeMatrix({ rows: 4000, weight: 30 }), { ...options, method });
  }
  await nullSpace(sieveLikeMatrix({ rows: 600 }), { ...options, count: Infinity });
  await bitRank(sieveLikeMatrix({ rows: 4000, weight: 5 }), options);
}
