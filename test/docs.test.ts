/** Runs every `js` sample of the README and docs/ against the build, and follows their links. */
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "./support/cli.ts";
import { mpirun, onEveryMpi } from "./support/mpi.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const names = fs.readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...names.map((name) => `docs/${name}`)].map((page) => {
  return { page, text: fs.readFileSync(join(root, page), "utf8") };
});

const samples = pages.flatMap(({ page, text }) =>
  [...text.matchAll(/^```js\n(.*?)^```$/gms)].map(([, code], i) => ({
    name: `${page}, sample ${i + 1}`,
    code,
  })),
);
const needsRanks = ({ code }) => code.includes("manycore/cluster");

/** A folder in which the package is installed and the sample is saved. */
function project(code) {
  const cwd = scratchFolder();
  fs.mkdirSync(join(cwd, "node_modules"));
  fs.symlinkSync(root, join(cwd, "node_modules/manycore"));
  fs.writeFileSync(join(cwd, "sample.mjs"), code);
  return { cwd, encoding: "utf8" };
}

describe("the manual", () => {
  it.each(samples.filter((sample) => !needsRanks(sample)))("runs $name", ({ code }) => {
    expect(spawnSync(process.execPath, ["sample.mjs"], project(code))).toMatchObject({
      status: 0,
      stderr: "",
    });
  });

  it.each(pages)("has no broken link in $page", ({ page, text }) => {
    const links = [...text.matchAll(/\]\((?!https?:)([^)#\s]+\.\w+)[^)]*\)/g)].map(
      ([, link]) => link,
    );
    expect(links.filter((link) => !fs.existsSync(join(root, dirname(page), link)))).toEqual([]);
  });
});

onEveryMpi("the manual", (family) => {
  it.each(samples.filter(needsRanks))("runs $name", ({ code }) => {
    expect(mpirun(family, 2, ["sample.mjs"], project(code))).toMatchObject({ status: 0 });
  });
});
