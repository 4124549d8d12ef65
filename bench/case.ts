import type { MpiCommunicator } from "../src/cluster/mpi-communicator.ts";
import type { Device } from "../src/device/index.ts";

/** One side of a comparison. */
export interface Contender {
  readonly name: string;
  /** The work that is timed. If it gives a number, it has timed itself, and those seconds count. */
  run(): unknown;
  /** Whether `run` repeats the work by itself, and returns the mean time. */
  readonly isBatch?: boolean;
  /** Restores input that `run` destroys. It is not timed, and rules out timing runs in batches. */
  reset?(): void;
  /** The error of the answer left by one `reset` and one `run`, in the unit of `tolerance`. */
  error(): number | Promise<number>;
  /** How long its threads spin after a run. The other side waits that long. */
  readonly spinMilliseconds?: number;
}

/** A peer that is not installed. It is reported, never assumed. */
export interface Missing {
  readonly name: string;
  readonly missing: string;
}

export interface Comparison {
  readonly ours: Contender;
  /** The ratio is against the fastest of these. */
  readonly peers: readonly (Contender | Missing)[];
  /** Largest error that counts as a right answer. */
  readonly tolerance: number;
  /** Least bytes that any method must read and write, for the share of memory bandwidth. */
  readonly bytes?: number;
  /** Rounds to time, where the default would take too long. */
  readonly rounds?: number;
  dispose?(): void;
}

export interface Case {
  /** Words such as "fft 256x256x256 complex128", which the command line's filters match. */
  readonly name: string;
  /** Cases of one group are summed up by a geometric mean and a minimum. */
  readonly group?: string;
  /** Threads on both sides, where the case fixes them. */
  readonly threads?: number;
  /** Ranks of one thread each, for a case that runs under Open MPI's `mpirun`. */
  readonly ranks?: number;
  /** Left out unless `--all` is given or a filter is, because it takes long. */
  readonly isLong?: boolean;
  /** Allocates and plans. None of this is timed. Only a case with `ranks` gets a cluster. */
  setUp(threads: number, cluster: MpiCommunicator): Comparison | Promise<Comparison>;
}

export interface Settings {
  readonly device: Device;
  readonly seed: number;
}

export type Suite = (settings: Settings) => Case[];
