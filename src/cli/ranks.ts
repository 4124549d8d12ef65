/** The command as one rank of several. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Communicator } from "../array/communicator.ts";
import { joinCluster } from "../cluster/index.ts";
import { currentLaunch } from "../device/host/launcher.ts";

/** How long a failing rank waits to hear that rank 0 has reported a failure too. */
const patienceMilliseconds = 1500;

/** A group apart, so that news of a failure cannot be mistaken for a solver's message. */
let news: Communicator | undefined;

export function isOneOfSeveral(): boolean {
  return (currentLaunch()?.size ?? 1) > 1;
}

/** The cluster, if a launcher started several ranks. */
export function launchedCluster(): Communicator | undefined {
  if (!isOneOfSeveral()) return undefined;
  const cluster = joinCluster();
  news ??= cluster.split(0);
  return cluster;
}

/** Prints a failure once, even if every rank has met it. */
export async function reportFailure(message: string): Promise<void> {
  const signal = new Uint8Array(1);
  if (news !== undefined && news.rank > 0) {
    const reported = news.receive(0, signal);
    for (let waited = 0; waited < patienceMilliseconds; waited += 10) {
      if (reported.test()) return;
      await sleep(10);
    }
    message = `rank ${news.rank}: ${message}`;
  }
  process.stderr.write(`error: ${message}\n`);
  for (let rank = 1; news?.rank === 0 && rank < news.size; rank++) news.send(rank, signal).test();
}
