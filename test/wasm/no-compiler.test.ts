/** The built command on a machine with no C compiler, where the default device must be wasm. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tabulate } from "../../src/array/arithmetic.ts";
import { readNpy, writeNpy } from "../../src/io/npy.ts";
import { manycore, scratchFolder } from "../support/cli.ts";

function runWithoutCompiler(cwd, commandLine) {
  const env = { PATH: cwd, MANYCORE_CC: undefined };
  const { status, stdout, stderr } = manycore([...commandLine.split(" "), "--json"], { cwd, env });
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    device: "wasm",
    fallback: expect.stringContaining("was not found"),
  });
}

async function distance(path, expected) {
  const { data } = await readNpy(path);
  expect(data).toHaveLength(expected.length);
  return expected.reduce((most, value, i) => Math.max(most, Math.abs(value - data[i])), 0);
}

it("says why it ran on wasm, unless that was asked for", () => {
  const options = { cwd: scratchFolder(), env: { MANYCORE_CC: "no-such-compiler" } };
  const report = (...more) => manycore(["warm", ...more], options).stdout;
  expect(report()).toMatch(/on wasm, because .*"no-such-compiler" was not found/);
  expect(report("--device", "wasm")).toMatch(/on wasm\)/);
});

it("transforms", async () => {
  const [folder, n] = [scratchFolder(), 60_000];
  await writeNpy(
    join(folder, "x.npy"),
    tabulate(n, (i) => Math.sin((2 * Math.PI * 7 * i) / n)),
  );
  runWithoutCompiler(folder, "fft x.npy -o y.npy --real --norm forward");
  const expected = tabulate(n + 2, (i) => (i === 2 * 7 + 1 ? -0.5 : 0));
  expect(await distance(join(folder, "y.npy"), expected)).toBeLessThan(1e-14);
});

it("solves a tridiagonal system", async () => {
  const [folder, n] = [scratchFolder(), 60_000];
  const x = (i) => (i < 0 || i >= n ? 0 : Math.cos(i));
  const files = {
    l: () => 1,
    d: () => 5,
    u: () => -2,
    b: (i) => x(i - 1) + 5 * x(i) - 2 * x(i + 1),
  };
  for (const [name, item] of Object.entries(files)) {
    await writeNpy(join(folder, `${name}.npy`), tabulate(n, item));
  }
  runWithoutCompiler(
    folder,
    "tridiagonal --lower l.npy --diagonal d.npy --upper u.npy --rhs b.npy -o x.npy",
  );
  expect(await distance(join(folder, "x.npy"), tabulate(n, x))).toBeLessThan(1e-14);
});

it("finds a null space", () => {
  const [folder, n] = [scratchFolder(), 3000];
  // Row i says that x[i] = x[i + 1], but for the last column, which must be zero.
  const entries = tabulate(n - 2, (i) => `${i + 1} ${i + 1}\n${i + 1} ${i + 2}\n`).join("");
  const header = `%%MatrixMarket matrix coordinate pattern general\n${n - 1} ${n} ${2 * n - 3}\n`;
  writeFileSync(join(folder, "m.mtx"), `${header}${entries}${n - 1} ${n}\n`);
  runWithoutCompiler(folder, "nullspace m.mtx -o kernel.mtx");
  const lines = readFileSync(join(folder, "kernel.mtx"), "utf8").trim().split("\n");
  expect(lines.slice(1)).toEqual([`${n} 1 ${n - 1}`, ...tabulate(n - 1, (i) => `${i + 1} 1`)]);
});
