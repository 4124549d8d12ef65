import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { BitMatrix } from "../../src/index.ts";
import type { Contender } from "../case.ts";
import { commandPath } from "../process.ts";
import { kernelError } from "./jobs.ts";

export interface Job {
  readonly folder: string;
  readonly path: string;
  readonly matrix: BitMatrix;
}

/**
 * The whole of `manycore nullspace`, from the start of the process. Its name gains the peak memory
 * and the seconds of each stage, once it has run.
 */
export function nullspaceCommand(job: Job, flags: string[], launcher: string[] = []): Contender {
  const output = join(job.folder, "kernel");
  const [program, ...args] = [...launcher, process.execPath, commandPath, "nullspace", job.path];
  let report = { peakBytes: 0, stageSeconds: {} as Record<string, number> };
  return {
    get name() {
      const peak = Math.round(report.peakBytes / 2 ** 20);
      const stages = Object.entries(report.stageSeconds).map(
        ([stage, seconds]) => `, ${stage} ${seconds.toFixed(1)} s`,
      );
      return `manycore (peak ${peak} MiB${stages.join("")})`;
    },
    run() {
      const all = [...args, "-o", output, "--json", "--quiet", ...flags];
      report = JSON.parse(execFileSync(program, all, { encoding: "utf8" }));
    },
    error: () => kernelError(job.matrix, output, 64),
  };
}
