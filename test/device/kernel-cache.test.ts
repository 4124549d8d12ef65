import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, it, vi } from "vitest";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { hostProcessor } from "../../src/device/host/processor.ts";
import { launch, Program, slot } from "../../src/device/index.ts";
import { Compiler } from "../../src/device/native/compiler.ts";
import { NativeDevice } from "../../src/device/native/runtime.ts";
import { buffer, defineKernel, f64 } from "../../src/kernel/index.ts";
import { manycore, scratchFolder } from "../support/cli.ts";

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
      const half = bytes.length >> 1;
      fs.writeFileSync(
        path,
        i % 2 === 0 ? bytes.subarray(0, i * 9) : bytes.fill(0xcc, half, half + 9),
      );
    });
    await solve(env);
    await solve(env);
    expect(compilations()).toBe(2 * cold);
  });

  it("trusts no entry and no folder that others can write", () => {
    const folder = scratchFolder();
    new KernelCache(folder).set("key", Buffer.from("code"));
    expect(new KernelCache(folder).get("key")).toEqual(Buffer.from("code"));
    fs.chmodSync(join(folder, "key.kernel"), 0o666);
    expect(new KernelCache(folder).get("key")).toBeUndefined();
    fs.chmodSync(join(folder, "key.kernel"), 0o644);
    fs.chmodSync(folder, 0o777);
    expect(new KernelCache(folder).get("key")).toBeUndefined();
  });

  it("finds the package's own kernels without building them", async () => {
    const env = { MANYCORE_CACHE: scratchFolder() };
    expect(await solve(env)).toContain("1 built");
    expect(await solve(env)).toContain("0 built");
  });

  it("keeps definitions of one name apart, and loads equal code once", () => {
    const device = new NativeDevice(new Compiler(), new KernelCache(scratchFolder()));
    const load = vi.spyOn(KernelCache.prototype, "withCopy");
    const results = [1, 2, 1].map((number) => {
      const header = { name: "same", parameters: { x: buffer(f64) } };
      const kernel = defineKernel(header, (_, { x }) => x.store(0, number));
      const [x, data] = [slot("write"), new Float64Array(1)];
      new Program(device, [x], [launch(kernel, { groups: 1 }, { x })]).run([data]);
      return data[0];
    });
    expect([results, load.mock.calls.length]).toEqual([[1, 2, 1], 2]);
    load.mockRestore();
  });
});

describe("where the home folder cannot be written", () => {
  function homeless() {
    const folder = scratchFolder();
    fs.writeFileSync(join(folder, "file"), "");
    const home = { HOME: join(folder, "file"), XDG_CACHE_HOME: "", MANYCORE_CACHE: "" };
    const spare = join(fs.realpathSync(folder), `manycore-cache-${process.getuid()}`);
    return { folder, spare, env: { ...home, TMPDIR: folder } };
  }
  const devices = (env) => manycore(["devices"], { env }).stdout;

  it("a private cache in the temporary folder lasts between processes", async () => {
    const { spare, env } = homeless();
    await solve(env);
    expect(await solve(env)).toContain("0 built");
    expect(fs.statSync(spare).mode & 0o777).toBe(0o700);
    expect(devices(env)).toMatch(/^cache +yes .*manycore is not used \(ENOTDIR.*\(writable\)$/m);
  });

  it.each([
    ["a link", (spare, folder) => fs.symlinkSync(folder, spare)],
    ["open to others", (spare) => (fs.mkdirSync(spare), fs.chmodSync(spare, 0o777))],
  ])("that folder is left alone if it is %s", async (_, prepare) => {
    const { folder, spare, env } = homeless();
    prepare(spare, folder);
    await solve(env);
    expect(fs.readdirSync(spare).filter((name) => name.endsWith(".kernel"))).toEqual([]);
    expect(devices(env)).toMatch(/^cache +no .*another user could write it/m);
  });

  it("manycore warm fails", () => {
    expect(manycore(["warm"], homeless())).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("name another folder in MANYCORE_CACHE"),
    });
  });
});

it("a command with no folder to write in ends, and says what to set", () => {
  const env = { MANYCORE_CACHE: "/proc/absent/cache", TMPDIR: "/proc/absent" };
  expect(manycore(["warm"], { env }).status).toBe(1);
  expect(manycore(["tune", "--device", "wasm"], { env }).stderr).toContain("cannot make");
  expect(manycore(["tune", "--device", "native"], { env }).stderr).toMatch(
    /no folder to compile in .* MANYCORE_CACHE or TMPDIR/,
  );
});

it("manycore warm leaves nothing to compile, in a cache that other users can read", () => {
  const cwd = scratchFolder();
  const { compilations, ...compiler } = wrappedCompiler(cwd);
  const env = { ...compiler, MANYCORE_CACHE: join(cwd, "cache") };
  const run = (line) => expect(manycore(line.split(" "), { cwd, env }).status).toBe(0);
  run("warm nullspace");
  const warmed = compilations();
  run("generate --rows 3000 -o m.mtx");
  run("nullspace m.mtx -o kernel.mtx");
  expect(compilations()).toBe(warmed);
  expect(fs.statSync(env.MANYCORE_CACHE).mode & 0o777).toBe(0o755 & ~process.umask());
  fs.chmodSync(env.MANYCORE_CACHE, 0o700);
  expect(manycore(["warm", "nullspace"], { env }).stdout).toContain("other users cannot read");
});

it.each(["warm fft", "tune --memory 1M"])("manycore %s ends at once on a signal", (line) => {
  const folder = scratchFolder();
  // The compiler's first call is the command's own child, and comes before any compilation.
  const guard = 'case "$*" in *-dM*) kill -TERM $PPID; exec cc "$@";; esac';
  const { MANYCORE_CC } = wrappedCompiler(folder, guard);
  const env = { MANYCORE_CC, MANYCORE_CACHE: join(folder, "cache") };
  expect(manycore(line.split(" "), { env }).signal).toBe("SIGTERM");
  expect(fs.readdirSync(env.MANYCORE_CACHE)).toEqual([]);
});

it("the native device uses every core with a compiler that has no OpenMP", async () => {
  const { MANYCORE_CC } = wrappedCompiler(
    scratchFolder(),
    'case "$*" in *-fopenmp*) exit 1;; esac',
  );
  expect(await solve({ MANYCORE_CC })).toContain(`${hostProcessor().processors} threads`);
});
