import { cpSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../../", import.meta.url));

/** The test files that have a suite for each device, or one of another kind, from the repository. */
export function deviceSuites(declaration = "onEveryDevice") {
  return readdirSync(join(repository, "test"), { recursive: true, encoding: "utf8" })
    .map((name) => join("test", name))
    .filter((path) => path.endsWith(".test.ts"))
    .filter((path) => readFileSync(join(repository, path), "utf8").includes(`${declaration}(`));
}

/** A user's project: a temporary copy of these folders, with the built package in node_modules. */
export function installed(...folders) {
  const root = mkdtempSync(join(tmpdir(), "manycore-project-"));
  for (const folder of folders) cpSync(join(repository, folder), root, { recursive: true });
  for (const part of ["package.json", "dist"]) {
    cpSync(join(repository, part), join(root, "node_modules/manycore", part), { recursive: true });
  }
  return root;
}
