/** How often a solve makes the host wait for a GPU, counted on an H100's target. */
import { describe, expect, it, vi } from "vitest";
import { nullSpace, sieveLikeMatrix } from "../../src/index.ts";
import { simulatedH100 } from "../gpu/simulated-h100.ts";
import { scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";
import { expectKernel } from "./support.ts";

describe("a solve of 20,000 rows on an H100's target", () => {
  let device;
  try {
    ({ device } = simulatedH100());
  } catch (error) {
    return reportMissing("PoCL", error.message);
  }
  const matrix = sieveLikeMatrix({ rows: 20_000, weight: 20 });

  it("waits once for each online check, and a few times in lingen", async () => {
    const spies = ["perform", "performAsync"].map((name) => vi.spyOn(device, name));
    const issued = (kind) =>
      spies.flatMap(({ mock }) => mock.calls).filter(([command]) => command.kind === kind).length;
    const reports = { krylov: [], lingen: [], mksol: [] };
    const onProgress = ({ stage }) =>
      reports[stage].push({ waits: issued("wait"), copies: issued("copy") });
    expectKernel(matrix, await nullSpace(matrix, { device, onProgress }), 64);

    for (const stage of ["krylov", "mksol"]) {
      // Progress is reported at each check. Tables are copied to the device before the first.
      const [, ...later] = reports[stage];
      const waits = later.slice(1).map((report, i) => report.waits - later[i].waits);
      expect(new Set(waits)).toEqual(new Set([1]));
    }
    const [start, end] = [reports.lingen[0], reports.lingen.at(-1)];
    expect(end.waits - start.waits).toBeLessThanOrEqual(60);
    expect(end.copies - start.copies).toBeLessThanOrEqual(60);
  });

  it("stops in lingen when it is aborted, and leaves a checkpoint that the CPU resumes", async () => {
    const [controller, stages] = [new AbortController(), new Set()];
    const onProgress = ({ stage, fraction }) => {
      stages.add(stage);
      if (stage === "lingen" && fraction > 0.3) controller.abort();
    };
    const options = { checkpoint: scratchFolder(), checkpointEvery: 0, method: "wiedemann" };
    const { signal } = controller;
    await expect(nullSpace(matrix, { device, signal, onProgress, ...options })).rejects.toThrow(
      "aborted",
    );
    expect([...stages]).toEqual(["krylov", "lingen"]);
    const onNotice = vi.fn();
    expectKernel(matrix, await nullSpace(matrix, { onNotice, ...options }), 64);
    expect(onNotice.mock.calls).toEqual([[expect.stringMatching(/^resuming .* of krylov$/)]]);
  });
});
