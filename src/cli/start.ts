/**
 * Starts the built command, main.cjs. On a small file the engine would spend longer compiling that
 * than running it, so its bytecode is kept in the kernel cache: for each command, what it has used.
 */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";
import { KernelCache, sharedMode } from "../device/host/kernel-cache.ts";

const filename = fileURLToPath(new URL("main.cjs", import.meta.url));
const source = `(function (require, __filename) {${readFileSync(filename, "utf8")}\n})`;
const command = /^[a-z]+$/.exec(process.argv[2] ?? "")?.[0] ?? "";

// Whoever warms a cache for an image is seldom the user who runs it.
const cache = new KernelCache(undefined, command === "warm" ? { mode: sharedMode } : {});
const key = KernelCache.key(command, process.arch, JSON.stringify(process.versions), source);
const cachedData = cache.get(key);
const script = new Script(source, { filename, cachedData });
if (cachedData === undefined || script.cachedDataRejected === true) {
  process.once("exit", (status) => status === 0 && cache.set(key, script.createCachedData()));
}

const main = script.runInThisContext() as (require: NodeJS.Require, filename: string) => void;
main(createRequire(filename), filename);
