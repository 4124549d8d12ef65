import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it, vi } from "vitest";
import { complexArray, fftn, irfftn, listDevices, realArray } from "../../src/index.ts";
import { readNpy, writeNpy } from "../../src/io/index.ts";
import { commandPath, reportPeakMemory, scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";
import { mpirun, onEveryMpi } from "../support/mpi.ts";
import { writeZeros } from "../support/npy.ts";
import { uniform } from "../support/random.ts";

const script = fileURLToPath(new URL("fft.rank.mjs", import.meta.url));
const killer = fileURLToPath(new URL("die-while-writing.mjs", import.meta.url));
const matches = { status: 0, stdout: "all match\n" };
const command = [commandPath, "fft", "in.npy", "-o", "out.npy"];

async function expectOutput(cwd, expected) {
  const actual = await readNpy(join(cwd, "out.npy"));
  const errors = expected.data.map((value, i) => Math.abs(value - actual.data[i]));
  expect(Math.max(...errors)).toBeLessThan(1e-12);
}

onEveryMpi("the distributed FFT", (family, rankCounts) => {
  it.each(rankCounts)("matches one process on %i ranks", (ranks) => {
    expect(mpirun(family, ranks, [script, "native"])).toMatchObject(matches);
  });

  it("runs as a command, with one report", async () => {
    const cwd = scratchFolder();
    const x = realArray(uniform(16 * 12 * 20), [16, 12, 20]);
    await writeNpy(join(cwd, "in.npy"), x);
    const { status, stdout } = mpirun(family, 3, [...command, "--json"], { cwd });
    expect([status, JSON.parse(stdout).ranks]).toEqual([0, 3]);
    await expectOutput(cwd, fftn(x));
    expect(fs.readdirSync(cwd)).toEqual(["in.npy", "out.npy"]);
  });

  it("reports a bad file once, and writes nothing", () => {
    const cwd = scratchFolder();
    fs.writeFileSync(join(cwd, "in.npy"), "not an array");
    const { status, stderr } = mpirun(family, 3, command, { cwd });
    expect(status).not.toBe(0);
    expect(stderr.match(/^error: in.npy is not a .npy file/gm)).toHaveLength(1);
    expect(fs.readdirSync(cwd)).toEqual(["in.npy"]);
  });

  it("ends with the cause when one rank alone fails", () => {
    const cwd = scratchFolder();
    writeZeros(join(cwd, "in.npy"), "complex128", [16, 16]);
    const elsewhere = ["-wdir", scratchFolder(), process.execPath, ...command];
    const { status, stderr } = mpirun(family, 2, [...command, ":", "-n", "1", ...elsewhere], {
      cwd,
    });
    expect(status).toBeGreaterThan(0);
    expect(stderr).toContain("error: rank 2: cannot read in.npy");
    expect(fs.readdirSync(cwd)).toEqual(["in.npy"]);
  });

  it("ends, and leaves nothing, when a rank is killed while writing", async () => {
    const cwd = scratchFolder();
    writeZeros(join(cwd, "in.npy"), "complex128", [16, 16]);
    const { status } = mpirun(family, 3, ["--import", killer, ...command], { cwd });
    expect(status).toBeGreaterThan(0);
    await vi.waitFor(() => expect(fs.readdirSync(cwd)).toEqual(["in.npy"]), { timeout: 30_000 });
  });

  if (family !== "openmpi") return;

  it("pads half a spectrum along an axis that is cut", async () => {
    const cwd = scratchFolder();
    const x = complexArray(uniform(2 * 12 * 11), [12, 11]);
    await writeNpy(join(cwd, "in.npy"), x);
    const flags = ["--real", "--inverse", "--shape", "16,20"];
    expect(mpirun(family, 2, [...command, ...flags], { cwd })).toMatchObject({ status: 0 });
    await expectOutput(cwd, irfftn(x, { shape: [16, 20] }));
  });

  const opencl = listDevices().find(({ name }) => name === "opencl");
  if (!opencl.available) reportMissing("opencl", opencl.detail);
  it.runIf(opencl.available)("streams boxes through a GPU that is smaller than they are", () => {
    expect(mpirun(family, 2, [script, "opencl", String(2 ** 21)])).toMatchObject(matches);
  });

  it("keeps each of 4 ranks within 2.3 times its share of 1 GiB, plus 150 MiB", () => {
    const cwd = scratchFolder();
    writeZeros(join(cwd, "in.npy"), "complex128", [256, 512, 512]);
    const { status, stdout } = mpirun(family, 4, [...reportPeakMemory, ...command, "--quiet"], {
      cwd,
    });
    const peaks = stdout.trim().split("\n").map(Number);
    expect([status, peaks.length]).toEqual([0, 4]);
    expect(Math.max(...peaks)).toBeLessThan(2.3 * 256 + 150);
  });
});
