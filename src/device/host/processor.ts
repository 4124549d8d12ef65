import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, cpus, freemem, totalmem } from "node:os";
import type { Target } from "../../kernel/target.ts";

/** The cores that this process may run on, and their caches. */
export function hostProcessor(): Pick<Target, "processors" | "cacheBytes"> {
  const cacheBytes = {
    l1: linuxCacheBytes(0) ?? 2 ** 15,
    l2: linuxCacheBytes(2) ?? 2 ** 20,
    shared: linuxCacheBytes(3) ?? 2 ** 23,
  };
  return { processors: availableParallelism(), cacheBytes };
}

export function hostProcessorName(): string {
  return cpus()[0]?.model.trim() ?? process.arch;
}

/** Memory that this process could still take, within its container's limit if it has one. */
export function hostFreeBytes(): number {
  // macOS counts its file cache as used, so its "free" is always near zero.
  if (process.platform === "darwin") return totalmem() / 2;
  return process.availableMemory?.() ?? freemem();
}

function linuxCacheBytes(entry: number): number | undefined {
  const path = `/sys/devices/system/cpu/cpu0/cache/index${entry}/size`;
  const kibibytes = existsSync(path) ? parseInt(readFileSync(path, "utf8")) : 0;
  return kibibytes > 0 ? 1024 * kibibytes : undefined;
}
