import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { readNpy, writeNpy } from "../../src/io/index.ts";
import { commandPath, manycore, scratchFolder } from "../support/cli.ts";
import { mpirun, onEveryMpi } from "../support/mpi.ts";
import { backwardError, randomArray } from "./oracle.ts";

/** Writes a batch along axis 0, and returns the arguments that solve it and the check of that. */
async function batchIn(cwd) {
  const [lower, diagonal, rhs] = [[49], [50, 6], [50, 6]].map((shape, seed) =>
    randomArray("float64", shape, seed),
  );
  for (const [name, array] of Object.entries({ lower, diagonal, rhs }))
    await writeNpy(join(cwd, `${name}.npy`), array);
  return {
    args: "tridiagonal --lower lower.npy --diagonal diagonal.npy --upper -0.5 --rhs rhs.npy --axis 0 -o x.npy".split(
      " ",
    ),
    error: async () =>
      backwardError({ lower, diagonal, upper: -0.5 }, rhs, await readNpy(join(cwd, "x.npy")), {
        axis: 0,
      }),
  };
}

it("solves a batch from files and a number", async () => {
  const cwd = scratchFolder();
  const { args, error } = await batchIn(cwd);
  expect(manycore(args, { cwd })).toMatchObject({ status: 0 });
  expect(await error()).toBeLessThan(30);
});

it("loses no digits to a column that is far larger than the others", async () => {
  const cwd = scratchFolder();
  const [lower, diagonal, upper, rhs] = [1, 2, 3, 4].map((seed) =>
    randomArray("float64", [40], seed),
  );
  const [column, scale] = [17, 2 ** 36];
  const scaled = (array, row) => array.data.with(row, array.data[row] * scale);
  await writeNpy(join(cwd, "l.npy"), scaled(lower, column + 1));
  await writeNpy(join(cwd, "d.npy"), scaled(diagonal, column));
  await writeNpy(join(cwd, "u.npy"), scaled(upper, column - 1));
  await writeNpy(join(cwd, "f.npy"), rhs);
  const args = "--lower l.npy --diagonal d.npy --upper u.npy --rhs f.npy --periodic -o x.npy";
  expect(manycore(["tridiagonal", ...args.split(" ")], { cwd })).toMatchObject({ status: 0 });
  const x = await readNpy(join(cwd, "x.npy"));
  x.data[column] *= scale;
  expect(backwardError({ lower, diagonal, upper }, rhs, x, { periodic: true })).toBeLessThan(30);
});

it("names the row of a right side that is not finite", async () => {
  const cwd = scratchFolder();
  await writeNpy(join(cwd, "rhs.npy"), [1, 2, NaN, 4]);
  const args = "tridiagonal --lower 1 --diagonal 4 --upper 1 --rhs rhs.npy -o x.npy".split(" ");
  const stderr = expect.stringContaining("NaN in rhs, at row 2");
  expect(manycore(args, { cwd })).toMatchObject({ status: 1, stderr });
});

it("solves a CSV system, and leaves nothing when it is singular or the call is wrong", async () => {
  const cwd = scratchFolder();
  const rows = [1, 2, 3, 4].map((f) => `-1,2,-1,${f}\n`);
  writeFileSync(join(cwd, "system.csv"), `lower,diagonal,upper,rhs\n${rows.join("")}`);
  const run = (...more) => manycore(["tridiagonal", "system.csv", "-o", "x.npy", ...more], { cwd });
  expect(run("--periodic")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("singular"),
  });
  expect(run("--lower", "1")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--lower"),
  });
  expect(existsSync(join(cwd, "x.npy"))).toBe(false);
  expect(run().status).toBe(0);
  const { data } = await readNpy(join(cwd, "x.npy"));
  expect([...data]).toEqual([4, 7, 8, 6].map((x) => expect.closeTo(x, 12)));
});

onEveryMpi("tridiagonal and Poisson solves", (family, rankCounts) => {
  const script = fileURLToPath(new URL("split.rank.mjs", import.meta.url));
  const runs = [
    ...rankCounts.map((ranks) => [ranks, "cpu"]),
    ...(family === "openmpi" ? [[2, "opencl"]] : []),
  ];

  it.each(runs)("match one process on %i ranks of %s", (ranks, device) => {
    expect(mpirun(family, ranks, [script, device])).toMatchObject({
      status: 0,
      stdout: "agreed\n",
    });
  });

  it("run from the command", async () => {
    const cwd = scratchFolder();
    const { args, error } = await batchIn(cwd);
    expect(mpirun(family, 3, [commandPath, ...args], { cwd })).toMatchObject({ status: 0 });
    expect(await error()).toBeLessThan(30);
  });
});
