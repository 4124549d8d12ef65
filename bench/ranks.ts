/** Cases that run across ranks: the benchmark starts itself again under `mpirun`, for one case. */
import { spawnSync } from "node:child_process";
import { joinCluster } from "../src/cluster/index.ts";
import type { MpiCommunicator } from "../src/cluster/mpi-communicator.ts";
import { launchers } from "../test/support/launchers.ts";
import type { Case, Comparison, Contender } from "./case.ts";
import type { Row } from "./report.ts";

/** The case's row, or `undefined` where Open MPI is missing. */
export function runOnRanks({ name, ranks }: Case): Row | undefined {
  const [program, ...flags] = launchers.openmpi;
  const self = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { error, status, stdout, stderr } = spawnSync(
    program,
    [...flags, "-n", `${ranks}`, ...self],
    {
      env: { ...process.env, MANYCORE_BENCH_CASE: name },
      encoding: "utf8",
    },
  );
  if (error !== undefined) return undefined;
  if (status !== 0) throw new Error(`mpirun exited with status ${status}. ${stderr}`);
  return JSON.parse(stdout.trim().split("\n").at(-1)!);
}

/** If this process is a rank started by `runOnRanks`, runs its case and returns true. */
export async function serveAsRank(
  cases: readonly Case[],
  run: (each: Case, cluster: MpiCommunicator) => Promise<Row>,
): Promise<boolean> {
  const mine = cases.find(({ name }) => name === process.env.MANYCORE_BENCH_CASE);
  if (mine === undefined) return false;
  const cluster = joinCluster() as MpiCommunicator;
  const row = await run(mine, cluster);
  if (cluster.rank === 0) console.log(JSON.stringify(row));
  return true;
}

/** Makes every rank see the slowest rank's time and the largest error, and so decide alike. */
export function inStep(comparison: Comparison, cluster: MpiCommunicator): Comparison {
  const largest = (value: number): number => Math.max(...cluster.allGather(Float64Array.of(value)));
  const together = (side: Contender): Contender => ({
    ...side,
    async run() {
      cluster.barrier();
      const start = performance.now();
      const outcome = await side.run();
      return largest(typeof outcome === "number" ? outcome : (performance.now() - start) / 1000);
    },
    // With a reset, each run is a sample of its own, so its time counts exactly.
    reset: () => side.reset?.(),
    error: async () => largest(await side.error()),
  });
  const peers = comparison.peers.map((peer) => ("run" in peer ? together(peer) : peer));
  return { ...comparison, ours: together(comparison.ours), peers };
}
