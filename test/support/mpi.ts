import { spawnSync } from "node:child_process";
import { describe } from "vitest";
import { reportMissing } from "./devices.ts";
import { launchers } from "./launchers.ts";

/** The command line that starts `ranks` Node processes on `args`. */
function mpiCommand(family, ranks, args) {
  return [...launchers[family], "-n", String(ranks), process.execPath, ...args];
}

/**
 * Runs Node on `ranks` ranks to the end, and returns `{ status, stdout, stderr }`. `args` start with
 * `commandPath`, or with a .mjs script that imports "manycore" and "manycore/cluster" (the build).
 */
export function mpirun(family, ranks, args, { cwd, env } = {}) {
  const [program, ...rest] = mpiCommand(family, ranks, args);
  const options = { cwd, env: { ...process.env, ...env }, encoding: "utf8", timeout: 240_000 };
  return spawnSync(program, rest, options);
}

/** Declares a suite for each MPI, with the rank counts to try: many on Open MPI, few on MPICH. */
export function onEveryMpi(title, suite) {
  const rankCounts = { openmpi: [1, 2, 3, 4, 7], mpich: [3] };
  describe.each(Object.keys(launchers))(`${title} under %s`, (family) => {
    const [program] = launchers[family];
    const { error } = spawnSync(program, ["--version"]);
    if (error !== undefined) return reportMissing(program, error.message);
    suite(family, rankCounts[family]);
  });
}
