import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { unpackSieveMatrices } from "../../examples/data/unpack.ts";
import { readBitMatrix } from "../../src/io/index.ts";
import { commandPath, manycore, scratchFolder } from "../support/cli.ts";
import { onEveryDevice } from "../support/devices.ts";
import { mpirun, onEveryMpi } from "../support/mpi.ts";
import { expectKernelFile, productOf } from "./support.ts";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const script = here("cluster.rank.mjs");

function expectSuccess({ status, stderr }) {
  expect(status, stderr).toBe(0);
}

onEveryMpi("nullSpace", (family, rankCounts) => {
  it.each(rankCounts)("agrees with one process on %i ranks", (ranks) => {
    // Ranks that outnumber the cores are slow, so only two counts run every case.
    const checkpoints = family === "openmpi" && [3, 4].includes(ranks) ? [scratchFolder()] : [];
    expectSuccess(mpirun(family, ranks, [script, "cpu", ...checkpoints]));
  });
  if (family !== "openmpi") return;

  it("shares a lingen that divides and conquers, with a rank to spare", () => {
    const source = ["--conditions=manycore-source", "--import", "tsx"];
    expectSuccess(mpirun(family, 3, [...source, here("lingen.rank.ts")]));
  });

  onEveryDevice("a grid", ({ name, sharesHostMemory }) => {
    it.skipIf(sharesHostMemory)("stages its messages", () => {
      expectSuccess(mpirun(family, 2, [script, name]));
    });
  });

  it.each(["cado", "msieve"])("runs the command on the matrix of %s", async (sieve) => {
    const cwd = scratchFolder();
    const path = unpackSieveMatrices(cwd)[sieve];
    expectSuccess(mpirun(family, 2, [commandPath, "nullspace", path, "-o", "W"], { cwd }));
    expectKernelFile(await readBitMatrix(path), join(cwd, "W"));
  });

  it("runs the command on Matrix Market", async () => {
    const cwd = scratchFolder();
    manycore(["generate", "--rows", "1500", "--weight", "20", "-o", "m.mtx"], { cwd });
    expectSuccess(mpirun(family, 3, [commandPath, "nullspace", "m.mtx", "-o", "x.mtx"], { cwd }));
    const [matrix, vectors] = await Promise.all(
      ["m.mtx", "x.mtx"].map((name) => readBitMatrix(join(cwd, name))),
    );
    const block = new BigUint64Array(vectors.rowCount);
    vectors.forEachEntry((row, k) => (block[row] |= 1n << BigInt(k)));
    expect(block.reduce((a, b) => a | b)).toBe(2n ** 64n - 1n);
    expect(productOf(matrix, block).some(Boolean)).toBe(false);
  });
});
