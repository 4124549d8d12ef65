import { execFileSync } from "node:child_process";
import { openSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { OpenFile } from "../../src/io/files.ts";
import { readNpy } from "../../src/io/index.ts";
import { scratchFolder } from "../support/cli.ts";

it("a pipe is refused without waiting for its writer", async () => {
  const path = join(scratchFolder(), "pipe.npy");
  execFileSync("mkfifo", [path]);
  await expect(readNpy(path)).rejects.toThrow("it is not a file");
});

it("a write that outlives its file does not reach the next one that is opened", async () => {
  const [first, next] = ["first", "next"].map((name) => join(scratchFolder(), name));
  const file = new OpenFile(first, openSync(first, "w"));
  const writing = expect(file.writeAsync(0, new Uint8Array(2 ** 23))).rejects.toThrow(first);
  await file.close();
  const other = new OpenFile(next, openSync(next, "w"));
  await writing;
  await other.close();
  expect([first, next].map((path) => statSync(path).size)).toEqual([2 ** 21, 0]);
});
