import { join } from "node:path";
import { unpackSieveMatrices } from "../../examples/data/unpack.ts";
import { writeSieveLike } from "../../src/io/gf2/write.ts";
import { readBitMatrix } from "../../src/io/index.ts";
import { hasThreadGroups } from "../../src/kernel/index.ts";
import { launchers } from "../../test/support/launchers.ts";
import type { Case, Comparison, Suite } from "../case.ts";
import { nullspaceCommand, type Job } from "./command.ts";
import { gpuCases } from "./gpu-cases.ts";
import { rsa100Archive, scratchFolder, unpackRsa100 } from "./jobs.ts";
import { cado, msieve } from "./peers.ts";
import { projectSolve } from "./stages.ts";

type Sides = Pick<Comparison, "ours" | "peers" | "rounds">;

/** A case on a matrix that `place` puts in a scratch folder. */
function onFile(
  name: string,
  place: (folder: string) => string | Promise<string>,
  sides: (job: Job, threads: number) => Sides | Promise<Sides>,
): Case {
  return {
    name,
    async setUp(threads) {
      const { folder, dispose } = scratchFolder();
      const path = await place(folder);
      const job = { folder, path, matrix: await readBitMatrix(path) };
      return { ...(await sides(job, threads)), tolerance: 0, dispose };
    },
  };
}

async function generated(folder: string): Promise<string> {
  const path = join(folder, "generated.mat");
  await writeSieveLike(path, "msieve", { rows: 1_000_000, weight: 100 });
  return path;
}

export const gf2Suite: Suite = ({ device }) => {
  const command = (job: Job, threads: number, launcher?: string[]) =>
    nullspaceCommand(job, ["--device", device.name, "--threads", String(threads)], launcher);
  const projectedMsieve = (job: Job, threads: number) =>
    msieve(job.folder, job.matrix, { threads, matPath: job.path, isProjected: true });

  const small = (["cado", "msieve"] as const).map((sieve) =>
    onFile(
      `gf2 nullspace 60 digits from ${sieve}`,
      (folder) => unpackSieveMatrices(folder)[sieve],
      (job, threads) => ({ ours: command(job, threads), peers: [] }),
    ),
  );

  const archive = rsa100Archive();
  const onRsa100 = (name: string, sides: (job: Job, threads: number) => Omit<Sides, "rounds">) =>
    archive === undefined
      ? []
      : onFile(
          `gf2 nullspace RSA-100 ${name}`,
          (folder) => unpackRsa100(archive, folder),
          (job, threads) => ({ ...sides(job, threads), rounds: 2 }),
        );

  const long = [
    onRsa100("beside msieve", (job, threads) => ({
      ours: command(job, threads),
      peers: [msieve(job.folder, job.matrix, { threads })],
    })),
    onRsa100("beside CADO-NFS", (job, threads) => ({
      ours: command(job, threads),
      peers: [cado(job.folder, job.path, threads)],
    })),
    onRsa100("on 2 ranks", (job) => ({
      ours: command(job, 1, [...launchers.openmpi, "-n", "2"]),
      peers: [command(job, 2)],
    })),
    onFile("gf2 nullspace 1M rows projected", generated, async (job, threads) => {
      const seconds = await projectSolve(device, threads, job.matrix);
      const ours = { name: "manycore (projected, unchecked)", run: () => seconds, error: () => 0 };
      return { ours, peers: [projectedMsieve(job, threads)], rounds: 1 };
    }),
    onFile("gf2 nullspace 1M rows whole", generated, (job, threads) => ({
      ours: command(job, threads),
      peers: [projectedMsieve(job, threads)],
      rounds: 1,
    })),
  ].flat();

  if (hasThreadGroups(device.target)) return [...small, ...gpuCases(device)];
  return [...small, ...long.map((each) => ({ ...each, isLong: true }))];
};
