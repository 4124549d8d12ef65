/**
 * The user's MPI library. Open MPI's handles are addresses of symbols, and those of MPICH and its
 * relatives (Intel, Cray, MVAPICH) are small integers; an `intptr_t` carries either.
 */
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { LibraryHandle } from "koffi";
import { ClusterError, messageOf } from "../array/errors.ts";
import { koffi } from "../device/host/koffi.ts";
import type { MpiFamily } from "../device/host/launcher.ts";

export type Handle = bigint;

/** Room for a handle that MPI writes. An `int` fills the low half. */
export function handleCell(): BigInt64Array {
  return new BigInt64Array(1);
}

/** Each function's parameters. All of them return an error code. */
export const signatures = {
  MPI_Initialized: "void*",
  MPI_Init_thread: "void*, void*, int, void*",
  MPI_Finalize: "",
  MPI_Error_string: "int, void*, void*",
  MPI_Comm_set_errhandler: "intptr_t, intptr_t",
  MPI_Comm_rank: "intptr_t, void*",
  MPI_Comm_size: "intptr_t, void*",
  MPI_Comm_split: "intptr_t, int, int, void*",
  MPI_Comm_free: "void*",
  MPI_Isend: "void*, int, intptr_t, int, int, intptr_t, void*",
  MPI_Irecv: "void*, int, intptr_t, int, int, intptr_t, void*",
  MPI_Test: "void*, void*, void*",
  MPI_Wait: "void*, void*",
  MPI_Allgather: "void*, int, intptr_t, void*, int, intptr_t, intptr_t",
  MPI_Bcast: "void*, int, intptr_t, int, intptr_t",
  MPI_Barrier: "intptr_t",
} as const;

export const constants = {
  MPI_COMM_WORLD: { openmpi: "ompi_mpi_comm_world", mpich: 0x44000000n },
  MPI_BYTE: { openmpi: "ompi_mpi_byte", mpich: 0x4c00010dn },
  MPI_ERRORS_RETURN: { openmpi: "ompi_mpi_errors_return", mpich: 0x54000001n },
} as const;

/** MPI_THREAD_FUNNELED: other threads exist, but only the one that joined calls MPI. */
export const threadLevel = 1;

/** A call throws unless it succeeds. */
export type Mpi = Record<keyof typeof signatures, (...args: unknown[]) => void> &
  Record<keyof typeof constants, Handle> & {
    readonly library: LibraryHandle;
    readonly path: string;
  };

const fileNames: Record<MpiFamily, string[]> = {
  openmpi: ["libmpi.so.40", "libmpi.40.dylib"],
  mpich: ["libmpich.so.12", "libmpi.so.12", "libmpi_cray.so.12", "libmpi.12.dylib"],
};

/** Loads the library that MANYCORE_MPI names (a family or a path), or else the launcher's. */
export function loadMpi(launcherFamily: MpiFamily | undefined): Mpi {
  // UCX, which many MPIs load, otherwise patches the C library's memory calls while Node's other
  // threads are using them, and about one start in thirty then crashes.
  process.env.UCX_MEM_EVENTS ??= "no";
  const setting = process.env.MANYCORE_MPI ?? "";
  const candidates = candidatesFor(setting === "" ? launcherFamily : setting);
  const reasons: string[] = [];
  for (const path of candidates) {
    try {
      // Open MPI's own plug-ins look its symbols up globally.
      return bind(koffi().load(path, { global: true }), path);
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  throw new ClusterError(
    `no MPI library could be loaded (${reasons[0]}); install Open MPI or MPICH, or set ` +
      "MANYCORE_MPI to openmpi, mpich or the library's path",
  );
}

/** The installation whose `mpirun` is on the PATH comes before the system's. */
function candidatesFor(choice: string | undefined): string[] {
  if (choice !== undefined && choice !== "openmpi" && choice !== "mpich") return [choice];
  const names = choice === undefined ? Object.values(fileNames).flat() : fileNames[choice];
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const mpirun = folders.map((folder) => join(folder, "mpirun")).find(existsSync);
  const home = mpirun === undefined ? [] : [join(dirname(realpathSync(mpirun)), "..", "lib")];
  const beside = home.flatMap((folder) => names.map((name) => join(folder, name)));
  return [...beside.filter(existsSync), ...names];
}

function bind(library: LibraryHandle, path: string): Mpi {
  const functions = Object.entries(signatures).map(([name, parameters]) => {
    const foreign = library.func(`int ${name}(${parameters})`) as (...args: unknown[]) => number;
    const checked = (...args: unknown[]): void => {
      const code = foreign(...args);
      if (code !== 0) throw new ClusterError(`${name} failed: ${errorText(mpi, code)}`);
    };
    return [name, checked];
  });
  const handles = Object.entries(constants).map(([name, { openmpi, mpich }]) => [
    name,
    addressOf(library, openmpi) ?? mpich,
  ]);
  const mpi = { library, path, ...Object.fromEntries([...functions, ...handles]) } as Mpi;
  return mpi;
}

function addressOf(library: LibraryHandle, symbol: string): Handle | undefined {
  try {
    return koffi().address(library.symbol(symbol));
  } catch {
    return undefined;
  }
}

function errorText(mpi: Mpi, code: number): string {
  const [text, length] = [Buffer.alloc(4096), new Int32Array(1)];
  mpi.MPI_Error_string(code, text, length);
  return text.toString("utf8", 0, length[0]);
}
