/** The command as one rank of several. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Communicator } from "../array/communicator.ts";
import { joinCluster } from "../cluster/index.ts";
import { currentPlacement } from "../device/host/launcher.ts";

/** How long a failing rank waits to hear that rank 0 has reported a failure too. */
const patienceMilliseconds = 1500;

/** A group apart, so that word of a failure cannot be mistaken for a solver's message. */
let failures: Communicator | undefined;

export function isOneOfSeveral(): boolean {
  return (currentPlacement()?.size ?? 1) > 1;
}

/** The cluster, if a launcher started several ranks. */
export function launchedCluster(): Communicator | undefined {
  if (!isOneOfSeveral()) return undefined;
  const cluster = joinCluster();
  failures ??= cluster.split(0);
  return cluster;
}

/** Prints a failure once, even if every rank has met it. */
export async function reportFailure(message: string): Promise<void> {
  const signal = new Uint8Array(1);
  if (failures !== undefined && failures.rank > 0) {
    const reported = failures.receive(0, signal);
    for (let waited = 0; waited < patienceMilliseconds; waited += 10) {
      if (reported.test()) return;
      await sleep(10);
    }
    message = `rank ${failures.rank}: ${message}`;
  }
  process.stderr.write(`error: ${message}\n`);
  for (let rank = 1; failures?.rank === 0 && rank < failures.size; rank++)
    failures.send(rank, signal).test();
}
