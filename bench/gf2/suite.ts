import { join } from "node:path";
import { unpackSieveMatrices } from "../../examples/data/unpack.ts";
import type { SieveLikeOptions } from "../../src/index.ts";
import { writeSieveLike } from "../../src/io/gf2/write-sieve-like.ts";
import { readBitMatrix } from "../../src/io/index.ts";
import { hasThreadGroups } from "../../src/kernel/index.ts";
import { launchers } from "../../test/support/launchers.ts";
import type { Case, Comparison, Suite } from "../case.ts";
import { scratchFolder } from "../scratch.ts";
import { nullspaceCommand, type Job } from "./command.ts";
import { eliminationCases } from "./elimination.ts";
import { gpuCases } from "./gpu-cases.ts";
import { growthCases } from "./growth.ts";
import { rsa100Archive, unpackRsa100 } from "./jobs.ts";
import { cado, msieve, timedOnce } from "./peers.ts";
import { projectSolve } from "./stages.ts";
import { sweepCases } from "./sweep/cases.ts";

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

const generated = (size: SieveLikeOptions) => async (folder: string) => {
  const path = join(folder, "generated.mat");
  await writeSieveLike(path, "msieve", size);
  return path;
};

const millionRows = generated({ rows: 1_000_000, weight: 100 });
const missingRsa100 = {
  name: "the RSA-100 matrix",
  missing: "set MANYCORE_SHARED to a folder that has data/cado-c100.tar.xz",
};

export const gf2Suite: Suite = (settings) => {
  const { device } = settings;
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

  const standIn = onFile(
    "gf2 nullspace generated stand-in for RSA-100 beside msieve",
    generated({ rows: 175_000, weight: 100 }),
    (job, threads) => ({
      ours: command(job, threads),
      peers: [msieve(job.folder, job.matrix, { threads, matPath: job.path }), missingRsa100],
      rounds: 2,
    }),
  );

  const archive = rsa100Archive();
  const onRsa100 = (name: string, sides: (job: Job, threads: number) => Omit<Sides, "rounds">) =>
    onFile(
      `gf2 nullspace RSA-100 ${name}`,
      (folder) => unpackRsa100(archive!, folder),
      (job, threads) => ({ ...sides(job, threads), rounds: 2 }),
    );

  const rsa100 = [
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
  ];

  const long = [
    ...(archive === undefined ? [standIn] : rsa100),
    onFile("gf2 nullspace 1M rows projected", millionRows, async (job, threads) => {
      const seconds = await projectSolve(device, threads, job.matrix);
      const ours = { name: "manycore (projected, unchecked)", run: () => seconds, error: () => 0 };
      return { ours, peers: [projectedMsieve(job, threads)], rounds: 1 };
    }),
    onFile("gf2 nullspace 1M rows whole", millionRows, (job, threads) => {
      const ours = command(job, threads);
      ours.run = timedOnce(ours.run);
      return { ours, peers: [projectedMsieve(job, threads)], rounds: 1 };
    }),
  ];

  if (hasThreadGroups(device.target)) return [...small, ...gpuCases(device)];
  const others = [
    ...long,
    ...eliminationCases(settings),
    ...sweepCases(settings),
    ...growthCases(settings),
  ];
  return [...small, ...others.map((each) => ({ ...each, isLong: true }))];
};
