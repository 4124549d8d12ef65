/** What every asynchronous call shares: its signal, and its place in the device's queue. */
import { checkCluster, checkUnclaimed, type Communicator } from "../array/communicator.ts";
import { unexpected } from "../array/errors.ts";
import { Queue, runAfterQueued, type Device, type Job } from "../device/index.ts";
import type { Hints } from "./options.ts";

/** The option of calls that leave the event loop free. */
export interface AsyncOptions {
  /** Rejects the call with its reason, between two pieces of work. `out` is then undefined. */
  signal?: AbortSignal;
}

export const asyncOptions = { signal: true } as const;

/** More would only take more of the device's memory. */
const callsAtOnce = 8;
const queues = new WeakMap<Device, Queue>();

/**
 * Throws if the signal has been aborted. On a cluster every rank throws if any rank's has, since one
 * that stopped alone would leave the others waiting. A rank with no signal takes part too.
 */
export function checkSignal(signal: AbortSignal | undefined, cluster?: Communicator): void {
  if (signal !== undefined && typeof signal?.throwIfAborted !== "function") {
    throw unexpected("signal", signal, "an AbortSignal");
  }
  checkCluster(cluster);
  const rank = cluster?.allGather(Uint8Array.of(Number(signal?.aborted ?? 0))).indexOf(1) ?? -1;
  signal?.throwIfAborted();
  if (rank >= 0) throw new DOMException(`rank ${rank} aborted the call`, "AbortError");
}

/**
 * Runs a call's job in its turn. Ranks keep in step, so there it starts at once and runs to its end.
 * One that `keepsOrder` waits for no free place, since later calls would then overtake it.
 */
export function runInTurn<Result>(
  device: Device,
  job: Job<Result>,
  signal?: AbortSignal,
  cluster?: Communicator,
  keepsOrder = false,
): Promise<Result> {
  checkUnclaimed(cluster);
  checkSignal(signal, cluster);
  if (cluster !== undefined) return runAfterQueued(device, job);
  if (keepsOrder) return runAfterQueued(device, job, signal);
  if (!queues.has(device)) queues.set(device, new Queue(callsAtOnce));
  return queues.get(device)!.run(() => runAfterQueued(device, job, signal));
}

/** The forms to use on a device that cannot wait. A solver's hint for `signal` names its own. */
export function insteadOfWaiting({ hints }: { hints?: Hints }): string {
  const queued = "arrays from toDevice, and then await readAsync()";
  return hints?.signal === undefined ? queued : `${hints.signal}; or ${queued}`;
}

/** A job that makes a check when its turn comes. */
export function* checked(check: () => void, job: Job): Job {
  check();
  yield* job;
}
