import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { isMainThread } from "node:worker_threads";
import { checkNoOptions } from "../array/checks.ts";
import type { Communicator } from "../array/communicator.ts";
import { ClusterError } from "../array/errors.ts";
import { currentPlacement } from "../device/host/launcher.ts";
import { shareCoresAmong } from "../device/select.ts";
import { MpiCommunicator } from "./mpi-communicator.ts";
import { loadMpi, threadLevel } from "./mpi.ts";

let world: Communicator | undefined;

/**
 * Joins the ranks that `mpirun` or `srun` started; without a launcher, the cluster is this process
 * alone. Pass the result to calls as `cluster`. There is nothing to close: a process that exits
 * with status 0 leaves MPI in good order, and any other exit makes the launcher end the job.
 */
export function joinCluster(): Communicator {
  checkNoOptions(arguments, 0);
  return (world ??= connect());
}

function connect(): Communicator {
  if (!isMainThread) throw new ClusterError("joinCluster must be called on the main thread");
  const placement = currentPlacement();
  const mpi = loadMpi(placement?.family);
  const answer = new Int32Array(1);
  mpi.MPI_Initialized(answer);
  if (answer[0] === 0) {
    mpi.MPI_Init_thread(null, null, threadLevel, answer);
    // Finalizing waits for every rank, which a failing one must not do.
    process.on("exit", (status) => status === 0 && mpi.MPI_Finalize());
  }
  const everyone = new MpiCommunicator(mpi, mpi.MPI_COMM_WORLD);
  if (placement !== undefined && placement.size !== everyone.size) {
    throw new ClusterError(
      `the launcher started ${placement.size} ranks, but ${mpi.path} sees ${everyone.size}; set ` +
        "MANYCORE_MPI to the launcher's own MPI: openmpi, mpich or the library's path",
    );
  }
  const places = everyone.allGather(coresFingerprint());
  shareCoresAmong(places.filter((place) => place === places[everyone.rank]).length);
  return everyone;
}

/** Equal for ranks that run on one host under one affinity mask. */
function coresFingerprint(): BigUint64Array {
  const status = "/proc/self/status";
  const mask = existsSync(status) ? /^Cpus_allowed:.*/m.exec(readFileSync(status, "utf8")) : null;
  const digest = createHash("sha256").update(`${hostname()} ${mask?.[0]}`).digest();
  return BigUint64Array.of(digest.readBigUInt64LE());
}
