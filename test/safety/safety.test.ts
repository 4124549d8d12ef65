import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { complexArray, planFft } from "../../src/index.ts";
import { scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const node = (...args) => spawnSync(process.execPath, args, { encoding: "utf8" });

it("awkward and damaged arrays give right answers or clear errors", () => {
  expect(node(pathOf("awkward-arrays.mjs"), "2")).toMatchObject({ status: 0, stderr: "" });
});

it.each([
  [[], "undefined"],
  [["--expose-gc"], "function"],
])("recycling results under flags %j keeps the live ones, and the flags", (flags, collector) => {
  const script = `import { runInNewContext } from "node:vm";
    import { fftfreq } from "manycore";
    const kept = [];
    for (let i = 1; i <= 200; i++) {
      const { data } = fftfreq(2 ** 17, 1 / i);
      if (i % 50 === 0) kept.push(data);
    }
    console.log(kept.map((data) => Math.round(2 ** 17 * data[1])).join(), typeof gc, runInNewContext("typeof gc"));`;
  expect(node(...flags, "--input-type=module", "-e", script)).toMatchObject({
    stdout: `50,100,150,200 ${collector} ${collector}\n`,
    stderr: "",
  });
});

describe.each([100, 2 ** 19])("an asynchronous native run on %i points", (n) => {
  const plan = planFft({ shape: [n], device: "native" });
  const signal = () => complexArray(new Float64Array(2 * n));

  it("lets the event loop turn", async () => {
    let hasTurned = false;
    setImmediate(() => (hasTurned = true));
    await plan.runAsync(signal());
    expect(hasTurned).toBe(true);
  });

  it("fails if its input is transferred meanwhile", async () => {
    const x = signal();
    const running = plan.runAsync(x);
    const moved = structuredClone(x.data, { transfer: [x.data.buffer] });
    await expect(running).rejects.toThrow("was transferred");
    expect(moved).toHaveLength(2 * n);
  });
});

describe.each(["native", "wasm"])("long use of %s", (device) => {
  it("does not grow over 100,000 plans", () => {
    const { stdout, stderr } = node("--expose-gc", pathOf("long-use.mjs"), "plans", device);
    expect(parseFloat(stdout), stderr).toBeLessThan(40);
  });

  it("keeps nothing but a bounded cache of thousands of shapes", () => {
    const { stdout, stderr } = node("--expose-gc", pathOf("long-use.mjs"), "shapes", device);
    expect(parseFloat(stdout), stderr).toBeLessThan(60);
  });

  it("unloads the kernels that nothing holds, and goes on with the rest", () => {
    const args = ["--expose-gc", "--conditions=manycore-source", "--import=tsx"];
    const { stdout, stderr } = node(...args, pathOf("endless-kernels.ts"), device);
    expect(stdout.trim(), stderr).toBe("5 of 6 unloaded");
  });

  it("serves several worker threads at once", () => {
    expect(node(pathOf("long-use.mjs"), "workers", device)).toMatchObject({
      status: 0,
      stderr: "",
    });
  });
});

describe("a kernel cache on a disk", () => {
  /** Runs a solve with its cache on a small file system that only that process sees. */
  function solveWithCacheOn(options, prepare = "true") {
    const script = `mount -t tmpfs -o ${options},mode=700 none "$MANYCORE_CACHE" && (${prepare}; exec "$@")`;
    const args = [
      "--mount",
      "--map-root-user",
      "sh",
      "-c",
      script,
      "sh",
      process.execPath,
      pathOf("../device/round-trip.mjs"),
    ];
    return spawnSync("unshare", args, {
      env: { ...process.env, MANYCORE_CACHE: scratchFolder(), TMPDIR: scratchFolder() },
      encoding: "utf8",
    });
  }

  if (spawnSync("unshare", ["--mount", "--map-root-user", "true"]).status !== 0) {
    return reportMissing("mount namespaces", "unshare is missing or not allowed");
  }

  it.each([
    ["that is read-only", "ro"],
    ["that is full", "size=64k", 'cat /dev/zero >"$MANYCORE_CACHE/filler" 2>/dev/null'],
    ["that forbids running code", "noexec"],
  ])("%s is done without", (_, options, prepare) => {
    expect(solveWithCacheOn(options, prepare)).toMatchObject({ status: 0, stderr: "" });
  });

  it("is used once it has been filled and made read-only, with no other folder to write", () => {
    const fill =
      '"$@" >/dev/null; mount -o remount,ro,bind "$MANYCORE_CACHE"; export TMPDIR="$MANYCORE_CACHE"';
    expect(solveWithCacheOn("rw", fill)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("0 built"),
    });
  });
});
