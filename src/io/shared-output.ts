/** One output file that every rank writes its own part of. It appears whole or not at all. */
import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import type { Communicator } from "../array/communicator.ts";
import { attempt, OpenFile } from "./files.ts";
import { withOutputFile, type OutputWriter } from "./output-file.ts";

/** The longest path that Linux takes. */
const pathBytes = 4096;

/** Like `withOutput`, on every rank of `cluster` if there is one. */
export function withSharedOutputFile(
  cluster: Communicator | undefined,
  path: string,
  work: (file: OpenFile) => Promise<void> | void,
  withOutput: (path: string, work: OutputWriter) => Promise<void> = withOutputFile,
): Promise<void> {
  if (cluster === undefined) return withOutput(path, async (file) => work(file));
  const writePart = async (draft: string): Promise<void> => {
    const name = Buffer.alloc(pathBytes);
    name.write(draft);
    cluster.broadcast(name, 0);
    const open = (): number => openSync(name.subarray(0, name.indexOf(0)), "r+");
    const file = new OpenFile(path, attempt(`reach, from rank ${cluster.rank},`, path, open));
    try {
      await work(file);
    } finally {
      // A network file system publishes a rank's writes when it closes the file.
      await file.close();
    }
    cluster.barrier();
  };
  const lead = (_: OpenFile, draft: string): Promise<void> => {
    removeWhenThisProcessEnds(draft);
    return writePart(draft);
  };
  return (cluster.rank === 0 ? withOutput(path, lead) : writePart("")).then(() =>
    cluster.barrier(),
  );
}

/** When one rank fails, launchers kill the rest with no chance to clean up. A shell outlives that. */
function removeWhenThisProcessEnds(path: string): void {
  const script = 'read _; rm -f -- "$0"';
  const shell = spawn("sh", ["-c", script, path], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  shell.on("error", () => {}).unref();
  (shell.stdin as unknown as { unref(): void }).unref();
}
