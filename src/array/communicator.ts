import type { TypedArray } from "./dtype.ts";
import { ClusterError, unexpected } from "./errors.ts";

/** A message under way. Its array must be left alone until it is done. */
export interface Transfer {
  /** Whether it is done. Asking also moves every message along, so ask between pieces of work. */
  test(): boolean;
  wait(): void;
}

/** Messages that match only one another. */
export type Channel = Pick<Communicator, "send" | "receive">;

/**
 * A group of processes. Messages may have any size, and those from one rank to another arrive in
 * the order sent; both ends give the same byte count. Every rank of the group makes the collective
 * calls (`allGather`, `broadcast`, `barrier`, `split`, `free`), in the same order.
 */
export interface Communicator {
  readonly rank: number;
  readonly size: number;
  send(to: number, source: TypedArray): Transfer;
  receive(from: number, target: TypedArray): Transfer;
  /** Every rank's array, one after another. They are equally long. */
  allGather<A extends TypedArray>(mine: A): A;
  /** Overwrites `data` with the root's. */
  broadcast(data: TypedArray, root: number): void;
  barrier(): void;
  /** @internal A channel for one call. Every rank opens the same ones in the same order. */
  openChannel(): Channel;
  /** The ranks that give the same `colour`, in their present order. */
  split(colour: number): Communicator;
  /** Releases a group that `split` made. */
  free(): void;
}

/** The option of calls that can run across ranks. */
export interface ClusterOptions {
  /** From `joinCluster()`. Every rank makes the same call, on its own part of the data. */
  cluster?: Communicator;
}

/** This process's rank and the number of ranks. Without a cluster, it is the only one. */
export function ranksOf(cluster: Communicator | undefined): Pick<Communicator, "rank" | "size"> {
  return cluster ?? { rank: 0, size: 1 };
}

export function checkCluster(cluster: Communicator | undefined): void {
  if (cluster === undefined || typeof cluster?.allGather === "function") return;
  throw unexpected("cluster", cluster, "one from joinCluster()");
}

const claimed = new WeakSet<Communicator>();

/**
 * Keeps other calls off a cluster until the function that it returns is called. Ranks would reach
 * the collective steps of overlapping calls in different orders, and mix up their data.
 */
export function claim(cluster: Communicator | undefined): () => void {
  if (cluster === undefined) return () => {};
  checkUnclaimed(cluster);
  claimed.add(cluster);
  return () => claimed.delete(cluster);
}

export function checkUnclaimed(cluster: Communicator | undefined): void {
  checkCluster(cluster);
  if (cluster === undefined || !claimed.has(cluster)) return;
  throw new ClusterError("another call is under way on this cluster; await it first");
}

/** Runs a job under a `claim`. */
export function* exclusively<Step, Result>(
  cluster: Communicator | undefined,
  job: Generator<Step, Result, void>,
): Generator<Step, Result, void> {
  const release = claim(cluster);
  try {
    return yield* job;
  } finally {
    release();
  }
}

/** Part `part` of `length` items shared out in order among `parts`, as evenly as can be. */
export function shareOf(
  length: number,
  parts: number,
  part: number,
): { start: number; end: number } {
  const startOf = (i: number): number =>
    i * Math.floor(length / parts) + Math.min(i, length % parts);
  return { start: startOf(part), end: startOf(part + 1) };
}
