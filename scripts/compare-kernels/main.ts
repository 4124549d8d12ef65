/**
 * Shows that a refactoring left the kernels alone: `npm run compare-kernels -- REVISION [DEVICE…]`.
 * It runs the same jobs on that revision and on the working tree, and compares the IR of every
 * kernel that a device is given, and the bits of every result. Names and labels do not count.
 */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { definitionsOf } from "../../src/device/device.ts";
import type { DeviceName } from "../../src/index.ts";
import { jobsOf, type Library } from "./jobs.ts";

/** What each digest stands for. */
type Digests = Map<string, string>;

/** Values are numbered in the order in which they first appear. */
function digestOf(data: unknown): string {
  const numbers = new Map<object, number>();
  const text = JSON.stringify(data, (key, value) => {
    if (key === "label" || key === "id" || (key === "name" && !isBuiltin(value))) return undefined;
    if (typeof value === "bigint" || typeof value === "number") return String(value);
    if (value?.id === undefined) return value;
    if (numbers.has(value)) return numbers.get(value);
    numbers.set(value, numbers.size);
    return value;
  });
  return createHash("sha256").update(text).digest("hex");
}

function isBuiltin(name: string): boolean {
  return ["group", "groups", "thread"].includes(name);
}

async function observe(root: string, name: DeviceName): Promise<Digests> {
  const library: Library = await import(pathToFileURL(resolve(root, "src/index.ts")).href);
  const digests: Digests = new Map();
  const { device } = library.toDevice([0], name);
  const prepare = device.prepare.bind(device);
  device.prepare = (dispatches) => {
    for (const definition of definitionsOf(dispatches)) {
      const procedure = definition.build(device.target);
      digests.set(digestOf(procedure), `${procedure.role} ${procedure.name}`);
    }
    return prepare(dispatches);
  };
  for (const [title, job] of Object.entries(jobsOf(library))) {
    digests.set(digestOf([title, await job(name)]), `result of ${title}`);
  }
  device.prepare = prepare;
  return digests;
}

function onlyIn(some: Digests, others: Digests): string[] {
  return [...some].filter(([digest]) => !others.has(digest)).map(([, what]) => what);
}

const [revision = "HEAD", ...named] = process.argv.slice(2);
// Inside the project, so that the revision finds its node_modules.
mkdirSync("build", { recursive: true });
const old = mkdtempSync(join("build", "revision-"));
try {
  const input = execFileSync("git", ["archive", revision, "src", "package.json"], {
    maxBuffer: Infinity,
  });
  execFileSync("tar", ["-x", "-C", old], { input });
  for (const name of (named.length > 0 ? named : ["native", "wasm", "opencl"]) as DeviceName[]) {
    const [before, after] = [await observe(old, name), await observe(".", name)];
    const [gone, added] = [onlyIn(before, after), onlyIn(after, before)];
    console.log(`${name}: ${after.size - added.length} kernels and results are unchanged`);
    for (const what of gone) console.log(`  - ${what}`);
    for (const what of added) console.log(`  + ${what}`);
    if (gone.length + added.length > 0) process.exitCode = 1;
  }
} finally {
  rmSync(old, { recursive: true });
}
