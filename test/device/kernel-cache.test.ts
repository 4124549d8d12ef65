import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { hostProcessor } from "../../src/device/host/processor.ts";
import { scratchFolder } from "../support/cli.ts";

const script = fileURLToPath(new URL("round-trip.mjs", import.meta.url));

/** Runs a small solve in a fresh process, and returns the description of its device. */
async function solve(env) {
  const { stdout } = await promisify(execFile)(process.execPath, [script], {
    env: { ...process.env, ...env },
  });
  return stdout;
}

/** A compiler that logs its calls, after a line of shell that may refuse them. */
function wrappedCompiler(folder, guard = "") {
  const [path, log] = [join(folder, "cc"), join(folder, "calls")];
  fs.writeFileSync(path, `#!/bin/sh\n${guard}\necho "$@" >>"${log}"\nexec cc "$@"\n`, {
    mode: 0o755,
  });
  const compilations = () => fs.readFileSync(log, "utf8").match(/ -o /g).length;
  return { MANYCORE_CC: path, compilations };
}

describe("the kernel cache", () => {
  it("is private, and serves many processes that start at once", async () => {
    const cache = join(scratchFolder(), "cache");
    await Promise.all(Array.from({ length: 6 }, () => solve({ MANYCORE_CACHE: cache })));
    expect(fs.statSync(cache).mode & 0o777).toBe(0o700);
    expect(fs.readdirSync(cache).filter((name) => !/^[\da-f]{64}\.kernel$/.test(name))).toEqual([]);
  });

  it("spares the compiler, and recovers from damaged entries", async () => {
    const folder = scratchFolder();
    const { compilations, ...compiler } = wrappedCompiler(folder);
    const env = { ...compiler, MANYCORE_CACHE: join(folder, "cache") };
    await solve(env);
    const cold = compilations();
    await solve(env);
    expect(compilations()).toBe(cold);

    fs.readdirSync(env.MANYCORE_CACHE).forEach((name, i) => {
      const path = join(env.MANYCORE_CACHE, name);
      const bytes = fs.readFileSync(path);
      fs.writeFileSync(
        path,
        i % 2 === 0 ? bytes.subarray(0, 1000 * i) : bytes.fill(0xcc, 4096, 8192),
      );
    });
    await solve(env);
    await solve(env);
    expect(compilations()).toBe(2 * cold);
  });

  it("trusts no folder that others can write", () => {
    const folder = scratchFolder();
    new KernelCache(folder).set("key", Buffer.from("code"));
    expect(new KernelCache(folder).get("key")).toEqual(Buffer.from("code"));
    fs.chmodSync(folder, 0o777);
    expect(new KernelCache(folder).get("key")).toBeUndefined();
  });

  it("is done without where it cannot be made", async () => {
    const file = join(scratchFolder(), "file");
    fs.writeFileSync(file, "");
    expect(await solve({ MANYCORE_CACHE: join(file, "cache") })).toContain("thread");
  });
});

it("the native device uses every core with a compiler that has no OpenMP", async () => {
  const { MANYCORE_CC } = wrappedCompiler(
    scratchFolder(),
    'case "$*" in *-fopenmp*) exit 1;; esac',
  );
  expect(await solve({ MANYCORE_CC })).toContain(`${hostProcessor().processors} threads`);
});
