/**
 * The user's MPI library, in any of three binary interfaces. Open MPI's handles are addresses of
 * symbols, those of MPICH and its relatives (Intel, Cray, MVAPICH) are `int`s, and those of MPI 5's
 * standard ABI are small numbers as wide as a pointer. An `intptr_t` carries any of them.
 */
import { existsSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { LibraryHandle } from "koffi";
import { ClusterError, messageOf } from "../array/errors.ts";
import { loadForGood } from "../device/host/foreign-library.ts";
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
  MPI_Comm_split_type: "intptr_t, int, int, intptr_t, void*",
  MPI_Comm_free: "void*",
  MPI_Isend: "void*, int, intptr_t, int, int, intptr_t, void*",
  MPI_Irecv: "void*, int, intptr_t, int, int, intptr_t, void*",
  MPI_Test: "void*, void*, void*",
  MPI_Wait: "void*, void*",
  MPI_Allgather: "void*, int, intptr_t, void*, int, intptr_t, intptr_t",
  MPI_Bcast: "void*, int, intptr_t, int, intptr_t",
  MPI_Barrier: "intptr_t",
} as const;

/** A name stands for the address of that symbol. */
export const constants = {
  MPI_COMM_WORLD: { openmpi: "ompi_mpi_comm_world", mpich: 0x44000000n, abi: 0x101n },
  MPI_BYTE: { openmpi: "ompi_mpi_byte", mpich: 0x4c00010dn, abi: 0x247n },
  MPI_ERRORS_RETURN: { openmpi: "ompi_mpi_errors_return", mpich: 0x54000001n, abi: 0x143n },
  MPI_INFO_NULL: { openmpi: "ompi_mpi_info_null", mpich: 0x1c000000n, abi: 0x130n },
  MPI_COMM_TYPE_SHARED: { openmpi: 0n, mpich: 1n, abi: 221n },
  MPI_THREAD_FUNNELED: { openmpi: 1n, mpich: 1n, abi: 1024n },
} as const;

/** A call throws unless it succeeds. */
export type Mpi = Record<keyof typeof signatures, (...args: unknown[]) => void> &
  Record<keyof typeof constants, Handle> & {
    readonly library: LibraryHandle;
    readonly path: string;
  };

type Interface = MpiFamily | "abi";

const fileNames: Record<Interface, string[]> = {
  openmpi: ["libmpi.so.40", "libmpi.40.dylib"],
  mpich: ["libmpich.so.12", "libmpi.so.12", "libmpi_cray.so.12", "libmpi.12.dylib"],
  abi: ["libmpi_abi.so.1", "libmpi_abi.1.dylib"],
};

/** Loads the library that MANYCORE_MPI names (an interface or a path), or else the launcher's. */
export function loadMpi(family: MpiFamily | undefined): Mpi {
  const reasons: string[] = [];
  for (const path of candidatesFor(process.env.MANYCORE_MPI ?? "", family)) {
    try {
      // Open MPI's own plug-ins look its symbols up globally.
      return bind(loadForGood(path, { global: true }), path);
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  throw new ClusterError(
    `no MPI library could be loaded (${reasons[0]}); install Open MPI or MPICH, or set ` +
      "MANYCORE_MPI to openmpi, mpich, abi or the library's path",
  );
}

function candidatesFor(setting: string, family: MpiFamily | undefined): string[] {
  if (Object.hasOwn(fileNames, setting)) return pathsOf(fileNames[setting as Interface]);
  if (setting !== "") return [setting];
  const usual = family === undefined ? [] : pathsOf([...fileNames[family], ...fileNames.abi]);
  return [...usual, ...pathsOf(Object.values(fileNames).flat())];
}

/** The installation whose `mpirun` is on the PATH comes before the system's. */
function pathsOf(names: string[]): string[] {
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
  const spoken = interfaceOf(library, path);
  const handles = Object.entries(constants).map(([name, { [spoken]: value }]) => [
    name,
    typeof value === "string" ? addressOf(library, value) : value,
  ]);
  const mpi = { library, path, ...Object.fromEntries([...functions, ...handles]) } as Mpi;
  return mpi;
}

function interfaceOf(library: LibraryHandle, path: string): Interface {
  // Every library of MPI 5 has this call, which gives −1 where the interface is not the standard's.
  const major = Int32Array.of(-1);
  if (addressOf(library, "MPI_Abi_get_version") !== undefined) {
    library.func("int MPI_Abi_get_version(void*, void*)")(major, new Int32Array(1));
  }
  if (major[0] === 1) return "abi";
  if (major[0] !== -1 || basename(path).startsWith("libmpi_abi")) {
    throw new ClusterError(`${path} has another version of the standard ABI than MPI 5's`);
  }
  return addressOf(library, constants.MPI_COMM_WORLD.openmpi) === undefined ? "mpich" : "openmpi";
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
