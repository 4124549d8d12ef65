/** What `mpirun`, `srun` or their like tell a process through its environment. */
import { systemFile } from "./system.ts";

export type MpiFamily = "openmpi" | "mpich";

/** The family of MPI that a launcher usually starts, and the names of its variables. */
interface Launcher {
  readonly family?: MpiFamily;
  readonly rank: string;
  readonly size?: string;
  readonly localRank?: string;
  /** Tells it from others that have the same `rank`. */
  readonly mark?: string;
}

const hydra = { family: "mpich", localRank: "MPI_LOCALRANKID", mark: "MPI_LOCALRANKID" } as const;

/** Slurm starts either family, and does not say which. A batch script has no step. */
const slurm: Launcher = {
  rank: "SLURM_PROCID",
  size: "SLURM_STEP_NUM_TASKS",
  localRank: "SLURM_LOCALID",
  mark: "SLURM_STEP_NUM_TASKS",
};

/** Those before Slurm may inherit its variables, and it may set the variables of those after it. */
const launchers: Launcher[] = [
  {
    family: "openmpi",
    rank: "OMPI_COMM_WORLD_RANK",
    size: "OMPI_COMM_WORLD_SIZE",
    localRank: "OMPI_COMM_WORLD_LOCAL_RANK",
  },
  { family: "openmpi", rank: "PMIX_RANK", mark: "PRTE_LAUNCHED" },
  { ...hydra, rank: "PMI_ID" },
  { ...hydra, rank: "PMI_RANK", size: "PMI_SIZE" },
  { rank: "FLUX_TASK_RANK", size: "FLUX_JOB_SIZE", localRank: "FLUX_TASK_LOCAL_ID" },
  slurm,
  { family: "mpich", rank: "PALS_RANKID", localRank: "PALS_LOCAL_RANKID" },
  { family: "mpich", rank: "PMI_RANK", size: "PMI_SIZE" },
  { family: "mpich", rank: "PMI_ID" },
  { rank: "PMIX_RANK" },
];

/** Some launchers leave it to MPI to say the size, or the rank on the host. */
export interface RankInfo {
  readonly family?: MpiFamily;
  readonly rank: number;
  readonly size?: number;
  readonly localRank?: number;
}

/** Where a launcher has put this process, if one started it. */
export function rankInfo(env = process.env): RankInfo | undefined {
  const launcher = launchers.find(({ rank, mark = rank }) => rank in env && mark in env);
  if (launcher === undefined) return undefined;
  if (launcher === slurm && "SLURM_PTY_PORT" in env && isJobOfShell()) return undefined;
  const [size, localRank] = [launcher.size, launcher.localRank].map((name) =>
    name !== undefined && name in env ? Number(env[name]) : undefined,
  );
  return { family: launcher.family, rank: Number(env[launcher.rank]), size, localRank };
}

/**
 * A command typed at the prompt of `srun --pty bash` has all the variables of a task, and so do the
 * tasks of an `srun` typed there. Only the command has both a terminal and, from the shell's job
 * control, a process group apart from the session's first.
 */
function isJobOfShell(): boolean {
  const stat = systemFile("/proc/self/stat");
  const [, , group, session, terminal] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return terminal !== "0" && group !== session;
}

let joinedLocalRank: number | undefined;

export function setLocalRank(rank: number): void {
  joinedLocalRank = rank;
}

/** This rank's number among those on its host: MPI's once it has joined, and else the launcher's. */
export function localRank(): number {
  return joinedLocalRank ?? rankInfo()?.localRank ?? 0;
}
