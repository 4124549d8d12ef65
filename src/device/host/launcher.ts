/** What `mpirun` or `srun` tells a process through its environment. */

export type MpiFamily = "openmpi" | "mpich";

interface Launcher {
  /** Slurm starts either family, and does not say which. */
  readonly family?: MpiFamily;
  readonly size: string;
  readonly localRank: string;
}

/** `mpirun` inside a Slurm job inherits Slurm's variables, so Slurm comes last. */
const launchers: Launcher[] = [
  { family: "openmpi", size: "OMPI_COMM_WORLD_SIZE", localRank: "OMPI_COMM_WORLD_LOCAL_RANK" },
  { family: "mpich", size: "PMI_SIZE", localRank: "MPI_LOCALRANKID" },
  { size: "SLURM_STEP_NUM_TASKS", localRank: "SLURM_LOCALID" },
];

export interface Placement {
  readonly family?: MpiFamily;
  readonly size: number;
  readonly localRank: number;
}

/** How this process was started, if by a launcher. */
export function currentPlacement(env = process.env): Placement | undefined {
  const launcher = launchers.find(({ size, localRank }) => size in env && localRank in env);
  if (launcher === undefined) return undefined;
  const { family, size, localRank } = launcher;
  return { family, size: Number(env[size]), localRank: Number(env[localRank]) };
}

/** This rank's number among those on its host; 0 without a launcher. */
export function localRank(): number {
  return currentPlacement()?.localRank ?? 0;
}
