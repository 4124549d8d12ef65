import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function scratchFolder(): { folder: string; dispose(): void } {
  const folder = mkdtempSync(join(tmpdir(), "manycore-bench-"));
  return { folder, dispose: () => rmSync(folder, { recursive: true, force: true }) };
}
