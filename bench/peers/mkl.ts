/** MKL's Fourier transforms. MANYCORE_MKL names the prefix that holds lib/libmkl_rt.so. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import koffi from "koffi";
import type { Missing } from "../case.ts";
import type { FftwPlan, FftwProblem } from "./fftw.ts";

/** From mkl_dfti.h. */
const dfti = {
  numberOfTransforms: 7,
  conjugateEvenStorage: 10,
  placement: 11,
  inputStrides: 12,
  outputStrides: 13,
  inputDistance: 14,
  outputDistance: 15,
  complex: 32,
  real: 33,
  single: 35,
  double: 36,
  complexComplex: 39,
  notInPlace: 44,
};

/** How long its OpenMP threads spin after a run. */
export const mklSpinMilliseconds = 20;

function libraryPath(): string {
  return join(process.env.MANYCORE_MKL ?? "", "lib", "libmkl_rt.so");
}

export function missingMkl(): Missing | undefined {
  if (process.env.MANYCORE_MKL !== undefined && existsSync(libraryPath())) return undefined;
  return { name: "MKL", missing: "set MANYCORE_MKL to a prefix with conda-forge's mkl" };
}

function load() {
  process.env.KMP_BLOCKTIME ??= `${mklSpinMilliseconds}`;
  const library = koffi.load(libraryPath(), { global: true });
  return {
    setThreads: library.func("void MKL_Set_Num_Threads(int)"),
    create: library.func("long DftiCreateDescriptor(_Out_ void**, int, int, long, ...)"),
    set: library.func("long DftiSetValue(void*, int, ...)"),
    commit: library.func("long DftiCommitDescriptor(void*)"),
    // They are variadic, but take only pointers, and koffi's variadic calls are slow.
    forward: library.func("long DftiComputeForward(void*, void*, void*)"),
    backward: library.func("long DftiComputeBackward(void*, void*, void*)"),
    free: library.func("long DftiFreeDescriptor(_Inout_ void**)"),
  };
}

let loaded: ReturnType<typeof load> | undefined;

function check(status: number): void {
  if (status !== 0) throw new Error(`MKL failed with status ${status}`);
}

/** Takes FFTW's problems, but none that is real to real or has a batch of more than one dimension. */
export function planMkl({
  kind,
  dimensions,
  batch = [],
  input,
  output,
  threads,
}: FftwProblem): FftwPlan {
  const mkl = (loaded ??= load());
  mkl.setThreads(threads);
  const longs = (values: number[]) => ["void*", BigInt64Array.from(values, BigInt)];
  const lengths = dimensions.map(({ length }) => length);
  const isReal = kind === "realToComplex" || kind === "complexToReal";
  const handle = [null];
  const precision = input instanceof Float32Array ? dfti.single : dfti.double;
  const shape = lengths.length === 1 ? ["long", lengths[0]] : longs(lengths);
  check(mkl.create(handle, precision, isReal ? dfti.real : dfti.complex, lengths.length, ...shape));
  const [descriptor] = handle;

  const set = (parameter: number, ...value: unknown[]): void =>
    check(mkl.set(descriptor, parameter, ...value));
  if (input !== output) set(dfti.placement, "int", dfti.notInPlace);
  if (isReal) set(dfti.conjugateEvenStorage, "int", dfti.complexComplex);
  set(dfti.inputStrides, ...longs([0, ...dimensions.map(({ from }) => from)]));
  set(dfti.outputStrides, ...longs([0, ...dimensions.map(({ to }) => to)]));
  for (const { length, from, to } of batch) {
    set(dfti.numberOfTransforms, "long", length);
    set(dfti.inputDistance, "long", from);
    set(dfti.outputDistance, "long", to);
  }
  check(mkl.commit(descriptor));
  const compute = kind === "forward" || kind === "realToComplex" ? mkl.forward : mkl.backward;
  return {
    run: () => check(compute(descriptor, input, output)),
    dispose: () => check(mkl.free(handle)),
  };
}
