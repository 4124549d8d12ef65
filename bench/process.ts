/** What only a new process can show. */
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "./scratch.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

export const commandPath = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

/** Runs a module that may import the built "manycore", and returns the JSON that it prints. */
export function runModule<Printed>(source: string, cache = process.env.MANYCORE_CACHE): Printed {
  const env = { ...process.env, MANYCORE_CACHE: cache };
  const args = ["--input-type=module", "-e", source];
  return JSON.parse(execFileSync(process.execPath, args, { cwd: root, env, encoding: "utf8" }));
}

/** The same, with an empty cache of kernels. */
export function runModuleCold<Printed>(source: string): Printed {
  const { folder, dispose } = scratchFolder();
  try {
    return runModule(source, folder);
  } finally {
    dispose();
  }
}
