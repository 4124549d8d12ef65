import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

/** The built command; `npm test` builds it first. */
export const commandPath = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs `manycore` to its end, and returns `{ status, stdout, stderr }`. */
export function manycore(args, { cwd, env } = {}) {
  const options = { cwd, env: { ...process.env, ...env }, encoding: "utf8" };
  return spawnSync(process.execPath, [commandPath, ...args], options);
}

/** An empty folder that is removed when the current test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "manycore-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Flags that make Node print its peak memory, in MiB, as it exits. What a test reads is printed as a
 * string: `console.log` colours anything else on a terminal, and Open MPI gives each rank one.
 */
export const reportPeakMemory = [
  "--import",
  "data:text/javascript,process.on('exit',()=>console.log(String(process.resourceUsage().maxRSS/1024)))",
];
