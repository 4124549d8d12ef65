/** The command as one rank of several. */
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Communicator } from "../array/communicator.ts";
import { coresHeldOnHost, joinCluster } from "../cluster/join.ts";
import { rankInfo } from "../device/host/launcher.ts";

/** How long a failing rank waits to hear that rank 0 has reported a failure too. */
const reportMilliseconds = 1500;

/** A group apart, so that word of a failure cannot be mistaken for a solver's message. */
let failures: Communicator | undefined;

/** Where the launcher does not say how many ranks it started, only MPI can. */
export function mayBeOneOfSeveral(): boolean {
  const info = rankInfo();
  return info !== undefined && info.size !== 1;
}

/** The cluster, if a launcher started several ranks. */
export function launchedCluster(): Communicator | undefined {
  if (!mayBeOneOfSeveral()) return undefined;
  const cluster = joinCluster();
  failures ??= cluster.split(0);
  return cluster.size > 1 ? cluster : undefined;
}

/** What to tell the user if a launcher has bound this host's ranks to under half of its cores. */
export function bindingAdvice(): string | undefined {
  const held = rankInfo() && coresHeldOnHost();
  if (held === undefined) return undefined;
  // A Slurm job may have only a part of its host. The list starts with the host of rank 0.
  const cores = parseInt(process.env.SLURM_JOB_CPUS_PER_NODE ?? "") || cpus().length;
  if (2 * held >= cores) return undefined;
  const remedy = "pass --bind-to none to mpirun, or --cpus-per-task to srun";
  return `the ranks on this host hold ${held} of its ${cores} cores; to use all, ${remedy}`;
}

/** Prints a failure once, even if every rank has met it. */
export async function reportFailure(message: string): Promise<void> {
  const signal = new Uint8Array(1);
  if (failures !== undefined && failures.rank > 0) {
    const reported = failures.receive(0, signal);
    for (let waited = 0; waited < reportMilliseconds; waited += 10) {
      if (reported.test()) return;
      await sleep(10);
    }
    message = `rank ${failures.rank}: ${message}`;
  }
  process.stderr.write(`error: ${message}\n`);
  for (let rank = 1; failures?.rank === 0 && rank < failures.size; rank++)
    failures.send(rank, signal).test();
}
