/** FFTW's MPI transforms in double precision, from a build with `--enable-mpi`. */
import { existsSync } from "node:fs";
import koffi, { type LibraryHandle } from "koffi";
import type { MpiCommunicator } from "../../src/cluster/mpi-communicator.ts";
import type { Missing } from "../case.ts";
import { libraryPath, type FftwPlan } from "./fftw.ts";
import { wisdomPath } from "./wisdom.ts";

/** From fftw3.h and fftw3-mpi.h. FFTW_MEASURE is 0. */
const [forward, destroyInput, transposedOut] = [-1, 1, 2 ** 30];

export function missingFftwMpi(): Missing | undefined {
  if (existsSync(libraryPath("fftw3_mpi"))) return undefined;
  return {
    name: "FFTW-MPI",
    missing: "set MANYCORE_FFTW to the prefix of a build with --enable-mpi",
  };
}

/** koffi unloads a library when its handle is collected. */
let libraries: LibraryHandle[] | undefined;

/**
 * A forward transform of a cube whose side the ranks divide. Planning overwrites both arrays,
 * and the caller keeps them alive.
 */
export function planFftwMpi(
  cluster: MpiCommunicator,
  side: number,
  [input, output]: readonly Float64Array[],
  transposed: boolean,
): FftwPlan {
  libraries ??= ["fftw3", "fftw3_mpi"].map((name) =>
    koffi.load(libraryPath(name), { global: true }),
  );
  const [serial, parallel] = libraries;
  const wisdom = wisdomPath("fftw3_mpi");

  parallel.func("void fftw_mpi_init()")();
  serial.func("int fftw_import_wisdom_from_filename(const char*)")(wisdom);
  const planner =
    "void* fftw_mpi_plan_dft_3d(long, long, long, void*, void*, intptr_t, int, unsigned int)";
  const flags = destroyInput + (transposed ? transposedOut : 0);
  const plan = parallel.func(planner)(
    side,
    side,
    side,
    input,
    output,
    cluster.handle,
    forward,
    flags,
  );
  parallel.func("void fftw_mpi_gather_wisdom(intptr_t)")(cluster.handle);
  if (cluster.rank === 0) serial.func("int fftw_export_wisdom_to_filename(const char*)")(wisdom);

  const [execute, destroy] = ["execute", "destroy_plan"].map((name) =>
    serial.func(`void fftw_${name}(void*)`),
  );
  return { run: () => void execute(plan), dispose: () => void destroy(plan) };
}
