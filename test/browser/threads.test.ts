import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { expect, it } from "vitest";
import { inChromium, isolationHeaders, problems, servers } from "./harness.ts";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const bundle = () =>
  buildSync({
    entryPoints: [pathOf("meet.ts")],
    bundle: true,
    globalName: "probe",
    write: false,
    alias: { "#devices": pathOf("../../src/device/catalog-browser.ts") },
  }).outputFiles[0].text;

inChromium("threads on an isolated page", "test/browser/page", (open) => {
  it.skipIf(availableParallelism() < 2)("share every call that may wait for them", async () => {
    const page = await open(servers["plain files"], isolationHeaders, "empty.html");
    const code = bundle();
    expect(await page.evaluate(`${code}; probe.meet(2 ** 22)`)).toEqual({
      async: true,
      sync: false,
    });

    const inWorker = await page.evaluate((source) => {
      const worker = new Worker(URL.createObjectURL(new Blob([source])));
      return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
    }, `${code}; probe.meet(2 ** 30).then(postMessage)`);
    expect(inWorker).toEqual({ async: true, sync: true });
    expect(problems).toEqual([]);
  });
});
