/** The built package in each JavaScript host and bundler, on the device that should work there. */
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished } from "vitest";
import webpack from "webpack";
import { commandPath, scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";
import { installed, repository } from "../support/project.ts";

function project() {
  const root = installed("test/browser/page", "test/hosts/app");
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const manifest = { type: "module", dependencies: { manycore: "*" } };
  writeFileSync(join(root, "package.json"), JSON.stringify(manifest));
  return withKoffi(root);
}

function withKoffi(root) {
  for (const name of ["koffi", "@koromix"]) {
    const path = join("node_modules", name);
    cpSync(join(repository, path), join(root, path), { recursive: true });
  }
  return root;
}

function expectToSolveOn(device, cwd, [program, ...args]) {
  const env = { ...process.env, NODE_NO_WARNINGS: "1", DENO_NO_UPDATE_CHECK: "1" };
  const options = { cwd, env, encoding: "utf8", timeout: 250_000 };
  const { status, stdout, stderr } = spawnSync(program, args, options);
  expect(status, stderr).toBe(0);
  const { devices, fft, onWasm, tridiagonal, nullSpace } = JSON.parse(stdout);
  expect(devices[0].detail).toBe(`the default: ${device}`);
  for (const error of [fft, onWasm, tridiagonal]) expect(error).toBeLessThan(1e-14);
  expect(nullSpace).toEqual({ count: 3, areSolutions: true });
}

const bundlers = {
  async esbuild(root, folder, filename) {
    const { warnings } = await build({
      entryPoints: [join(root, "report.js")],
      outfile: join(folder, filename),
      bundle: true,
      platform: "node",
      format: filename.endsWith(".mjs") ? "esm" : "cjs",
      external: ["koffi"],
    });
    return warnings;
  },
  async webpack(root, folder, filename) {
    const module = filename.endsWith(".mjs");
    const stats = await promisify(webpack)({
      entry: join(root, "report.js"),
      output: { path: folder, filename, module },
      mode: "production",
      optimization: { minimize: false },
      target: "node",
      experiments: { outputModule: module },
      externals: { koffi: "node-commonjs koffi" },
    });
    return [...stats.compilation.errors, ...stats.compilation.warnings];
  },
};

describe.each(Object.keys(bundlers))("a bundle by %s, deployed with koffi alone", (name) => {
  it.each(["app.cjs", "app.mjs"])("is native as %s", async (filename) => {
    const [root, deployed] = [project(), withKoffi(scratchFolder())];
    expect(await bundlers[name](root, deployed, filename)).toEqual([]);
    rmSync(root, { recursive: true });
    expectToSolveOn("native", deployed, [process.execPath, filename]);
  });
});

it("Jest has both CPU devices", () => {
  const jest = [join(repository, "node_modules/jest/bin/jest.js"), "--no-cache", "--transform={}"];
  expectToSolveOn("native", project(), [process.execPath, "--experimental-vm-modules", ...jest]);
});

it("Node has wasm when it may only read the project", () => {
  const root = project();
  const flag = ["--permission", "--experimental-permission"].find((each) =>
    process.allowedNodeEnvironmentFlags.has(each),
  );
  expectToSolveOn("wasm", root, [process.execPath, flag, `--allow-fs-read=${root}`, "report.js"]);
});

/** For each program, its flags and the device that they lead to. */
const runtimes = {
  node: { "": "native", "--permission --allow-fs-read=. --allow-worker": "wasm" },
  deno: { "run --allow-all": "native", "run --no-prompt": "wasm" },
  bun: { "--no-install": "native" },
};

describe.each(Object.keys(runtimes))("a recent %s", (name) => {
  const program = join(process.env.MANYCORE_TEST_RUNTIMES ?? "", name);
  const isMissing = spawnSync(program, ["--version"]).status !== 0;
  if (isMissing || (name === "node" && program === name)) {
    return reportMissing(name, "name the folder that holds it in MANYCORE_TEST_RUNTIMES");
  }
  it.each(Object.entries(runtimes[name]))("with the flags '%s' runs on %s", (flags, device) => {
    expectToSolveOn(device, project(), [program, ...(flags.match(/\S+/g) ?? []), "report.js"]);
  });

  it("runs the command, with a plot", () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, "x.csv"), "1\n2\n");
    const flags = Object.keys(runtimes[name])[0].match(/\S+/g) ?? [];
    const run = (words) =>
      spawnSync(program, [...flags, commandPath, ...words.split(" ")], { cwd, encoding: "utf8" });
    expect(run("fft x.csv -o y.csv --plot y.png")).toMatchObject({ status: 0, stderr: "" });
    expect(readFileSync(join(cwd, "y.csv"), "utf8")).toContain("3,0\n-1,0");
    expect(readFileSync(join(cwd, "y.png"), "latin1")).toMatch(/^.PNG/);
    expect(run("fft absent.npy -o y.npy").stderr).toContain("absent.npy: no such file");
  });
});
