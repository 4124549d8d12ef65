import { isMainThread } from "node:worker_threads";
import { checkNoOptions } from "../array/checks.ts";
import type { Communicator } from "../array/communicator.ts";
import { ClusterError } from "../array/errors.ts";
import { keepingEnvironment } from "../device/host/foreign-library.ts";
import { rankInfo, setLocalRank, type RankInfo } from "../device/host/launcher.ts";
import { shareCoresAmong } from "../device/select.ts";
import { affinityMasks, coresIn } from "./affinity.ts";
import { MpiCommunicator } from "./mpi-communicator.ts";
import { loadMpi, type Mpi } from "./mpi.ts";

let world: Communicator | undefined;
let masksOnHost: bigint[] | undefined;

/**
 * Joins the ranks that `mpirun` or `srun` started; without a launcher, the cluster is this process
 * alone. Pass the result to calls as `cluster`. There is nothing to close: a process that exits
 * with status 0 leaves MPI in good order, and any other exit makes the launcher end the job.
 */
export function joinCluster(): Communicator {
  checkNoOptions(arguments, 0);
  return (world ??= connect());
}

/** The cores that this process and the ranks it has joined on its host may run on, where known. */
export function coresHeldOnHost(): number | undefined {
  return coresIn(masksOnHost ?? affinityMasks());
}

function connect(): Communicator {
  if (!isMainThread) throw new ClusterError("joinCluster must be called on the main thread");
  const info = rankInfo();
  const mpi = keepingEnvironment(() => start(info));
  const everyone = new MpiCommunicator(mpi, mpi.MPI_COMM_WORLD);
  if (info !== undefined) checkWorld(info, everyone);
  const host = everyone.splitByHost();
  const masks = (masksOnHost = affinityMasks(host));
  setLocalRank(host.rank);
  shareCoresAmong(masks.filter((mask) => mask === masks[host.rank]).length);
  host.free();
  return everyone;
}

function start(info: RankInfo | undefined): Mpi {
  // UCX, which many MPIs load, otherwise patches the C library's memory calls while Node's other
  // threads are using them, and about one start in thirty then crashes.
  process.env.UCX_MEM_EVENTS ??= "no";
  // In a shell that `srun` started, MPI would take this process for a task, and wait for the others.
  for (const name of info === undefined ? Object.keys(process.env) : []) {
    if (/^(SLURM|PMIX?)_(?!MCA_)/.test(name)) delete process.env[name];
  }
  const mpi = loadMpi(info?.family);
  const answer = new Int32Array(1);
  mpi.MPI_Initialized(answer);
  if (answer[0] === 0) {
    // Other threads exist, but only this one calls MPI.
    mpi.MPI_Init_thread(null, null, mpi.MPI_THREAD_FUNNELED, answer);
    // Finalizing waits for every rank, which a failing one must not do.
    process.on("exit", (status) => status === 0 && mpi.MPI_Finalize());
  }
  return mpi;
}

/** A library that is not the launcher's makes each process a world of its own. */
function checkWorld({ rank, size }: RankInfo, { mpi, size: seen }: MpiCommunicator): void {
  if (size === undefined ? rank < seen : size === seen) return;
  throw new ClusterError(
    `the launcher started ${size ?? `at least ${rank + 1}`} ranks, but ${mpi.path} sees ${seen}; ` +
      "set MANYCORE_MPI to the launcher's own MPI: openmpi, mpich, abi or the library's path",
  );
}
