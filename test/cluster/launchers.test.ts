/** Launchers and libraries other than the usual two, each of which must give one job and one file. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { rankInfo } from "../../src/device/host/launcher.ts";
import { commandPath, scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";
import { launchers, newerMpis } from "../support/launchers.ts";
import { onEveryMpi } from "../support/mpi.ts";
import { writeZeros } from "../support/npy.ts";

const script = [process.execPath, fileURLToPath(new URL("messages.rank.mjs", import.meta.url))];
const transform = [commandPath, "fft", "in.npy", "-o", "out.npy", "--json"];
const command = [process.execPath, ...transform];

function run([program, ...args], env = {}) {
  const cwd = scratchFolder();
  writeZeros(join(cwd, "in.npy"), "complex128", [8, 8]);
  const options = { cwd, env: { ...process.env, ...env }, encoding: "utf8", timeout: 240_000 };
  return spawnSync(program, args, options);
}

function expectOneJob(launcher, env) {
  const { status, stdout, stderr } = run([...launcher, "-n", "2", ...command], env);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).ranks).toBe(2);
}

function expectMessages(launcher, env) {
  const { status, stdout, stderr } = run([...launcher, "-n", "3", ...script], env);
  expect([status, stdout], stderr).toEqual([0, "3 ranks agree\n"]);
}

/** Open MPI's UCX transport, which it otherwise takes only for InfiniBand, over shared memory. */
const overUcx = {
  OMPI_MCA_pml: "ucx",
  OMPI_MCA_pml_ucx_tls: "any",
  OMPI_MCA_pml_ucx_devices: "any",
  OMPI_MCA_btl: "self",
  UCX_TLS: "self,sm",
};

onEveryMpi("the command", (family) => {
  if (family === "mpich") {
    return it("joins under -pmi-port", () => expectOneJob([...launchers.mpich, "-pmi-port"]));
  }

  it("exits cleanly after UCX has been its transport", () => {
    const flags = ["--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"];
    expectOneJob(["mpirun.openmpi", ...flags], overUcx);
  });

  const bigHost = `data:text/javascript,import os from "node:os";
    import { syncBuiltinESMExports } from "node:module";
    const [cpu] = os.cpus(); os.cpus = () => Array(64).fill(cpu); syncBuiltinESMExports();`;
  it.runIf(process.platform === "linux").each([1, 2])(
    "says once that %i rank(s) hold few cores",
    (ranks) => {
      const launcher = [...launchers.openmpi, "--bind-to", "hwthread", "-n", String(ranks)];
      const { stderr } = run([...launcher, process.execPath, "--import", bigHost, ...transform]);
      expect(stderr).toMatch(
        new RegExp(`^[^\n]* hold ${ranks} of its 64 cores.*--bind-to none.*\n$`),
      );
    },
  );
});

const isRoot = process.getuid?.() === 0;

describe("Open MPI 5", () => {
  const home = newerMpis.openmpi;
  if (home === undefined || !isRoot) {
    return reportMissing("root and Open MPI 5", "name its folder in MANYCORE_TEST_OPENMPI5");
  }
  // Its launcher keeps to the loopback interface only where there is no other.
  const offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  const flags = ["--allow-run-as-root", "--map-by", ":oversubscribe", "--bind-to", "none"];
  const PATH = `${home}/bin:${process.env.PATH}`;
  const env = { PATH, OMPI_MCA_pml: "ob1", OMPI_MCA_btl: "self,sm" };

  it("passes messages, and exits cleanly", () =>
    expectMessages([...offline, "mpirun", ...flags], env));
  it("runs one job under prterun, over UCX", () => {
    expectOneJob([...offline, "prterun", ...flags], { PATH, ...overUcx });
  });
});

describe("MPICH 5", () => {
  const home = newerMpis.mpich;
  if (home === undefined)
    return reportMissing("MPICH 5", "name its folder in MANYCORE_TEST_MPICH5");
  const launcher = ["mpirun", ...launchers.mpich.slice(1)];
  const env = { PATH: `${home}/bin:${process.env.PATH}`, UCX_TLS: "self,sm", FI_PROVIDER: "shm" };

  it.each(["mpich", "abi"])("passes messages through the %s interface", (MANYCORE_MPI) => {
    expectMessages(launcher, { ...env, MANYCORE_MPI });
  });
  it("runs one job under a launcher that sets only PMI's variables", () => {
    expectOneJob(["mpiexec.gforker"], env);
  });
});

describe("Slurm", () => {
  if (!isRoot || !existsSync("/usr/sbin/slurmd")) {
    return reportMissing("root and Slurm", "install slurmctld, slurmd and slurm-client");
  }

  it("runs alone at the prompt of srun --pty, and as a cluster under an srun typed there", () => {
    const cluster = fileURLToPath(new URL("with-slurm.sh", import.meta.url));
    const [plain, joined] = [command, script].map((words) => words.map((w) => `'${w}'`).join(" "));
    const typed = [plain, joined, `srun --overlap -n 2 --mpi=pmi2 ${plain}`, "exit"];
    const shell = "srun -n 4 --mpi=pmi2 --pty bash --norc --noediting";
    const type = 'printf "%s\\n" "$TYPED" | script -qec "$0" /dev/null';
    const env = { TYPED: typed.join(" && "), MANYCORE_MPI: "mpich", UCX_TLS: "self,sm" };
    const { stdout, stderr } = run([cluster, "sh", "-c", type, shell], env);
    const outcomes = stdout.match(/"ranks":\d+|\d+ ranks agree/g);
    expect(outcomes, stdout + stderr).toEqual(['"ranks":1', "1 ranks agree", '"ranks":2']);
  });
});

describe("a launcher's variables", () => {
  const step = { SLURM_PROCID: "0", SLURM_STEP_NUM_TASKS: "1", SLURM_LOCALID: "0" };

  it.each([
    [
      "PALS",
      { PALS_RANKID: "5", PALS_LOCAL_RANKID: "1", PMIX_RANK: "5" },
      { family: "mpich", rank: 5, localRank: 1 },
    ],
    ["any PMIx server", { PMIX_RANK: "3" }, { rank: 3 }],
    ["any PMI port", { PMI_ID: "2" }, { family: "mpich", rank: 2 }],
    [
      "prterun in a step",
      { ...step, PMIX_RANK: "3", PRTE_LAUNCHED: "1" },
      { family: "openmpi", rank: 3 },
    ],
    ["one task with PMIx", { ...step, PMIX_RANK: "0" }, { rank: 0, size: 1, localRank: 0 }],
    ["a batch script", { SLURM_PROCID: "0", SLURM_LOCALID: "0", SLURM_NTASKS: "4" }, undefined],
  ])("are read under %s", (_, env, info) => expect(rankInfo(env)).toEqual(info));
});
