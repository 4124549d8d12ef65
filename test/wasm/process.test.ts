import { spawnSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../support/cli.ts";

const script = fileURLToPath(new URL("meet.ts", import.meta.url));

function expectToMeetAndEnd(args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: "utf8",
    timeout: 200_000,
  });
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: "true true\n", stderr: "" });
}

function bundled() {
  const outfile = join(scratchFolder(), "meet.mjs");
  const options = { bundle: true, minify: true, keepNames: true, platform: "node", format: "esm" };
  buildSync({ ...options, entryPoints: [script], conditions: ["manycore-source"], outfile });
  return outfile;
}

describe.skipIf(availableParallelism() < 2)("workers work, and let the process end", () => {
  it("under tsx", () => {
    expectToMeetAndEnd(["--conditions=manycore-source", "--import", "tsx", script]);
  });

  it("in a minified bundle", () => expectToMeetAndEnd([bundled()]));

  it("under --input-type=module", () => {
    const code = `await import(${JSON.stringify(bundled())})`;
    expectToMeetAndEnd(["--input-type=module", "-e", code]);
  });

  it("when the library is itself in a worker", () => {
    const code = `new (require("node:worker_threads").Worker)(${JSON.stringify(bundled())})`;
    expectToMeetAndEnd(["-e", code]);
  });
});
