/** What this process has to work with. Where it may not ask, it goes by what most machines have. */
import { availableParallelism, cpus, freemem, totalmem } from "node:os";
import type { Target } from "../../kernel/target.ts";
import { Cgroup } from "./cgroup.ts";
import { ifPermitted, systemFile } from "./system.ts";

let cgroup: Cgroup | undefined;

/** The cores that this process may run on, and their caches. */
export function hostProcessor(): Pick<Target, "processors" | "cacheBytes"> {
  const cacheBytes = {
    l1: linuxCacheBytes(0) ?? 2 ** 15,
    l2: linuxCacheBytes(2) ?? 2 ** 20,
    shared: linuxCacheBytes(3) ?? 2 ** 23,
  };
  cgroup ??= new Cgroup();
  return { processors: Math.min(availableParallelism(), cgroup.cores), cacheBytes };
}

export function hostProcessorName(): string {
  return ifPermitted({ name: "sys" }, cpus)?.[0]?.model.trim() ?? process.arch;
}

/** Memory that this process could still take, within its container's limit if it has one. */
export function hostFreeBytes(): number {
  // macOS counts its file cache as used, so its "free" is always near zero.
  const free = ifPermitted({ name: "sys" }, () =>
    process.platform === "darwin" ? totalmem() / 2 : freemem(),
  );
  cgroup ??= new Cgroup();
  return Math.min(free ?? Infinity, cgroup.freeBytes());
}

function linuxCacheBytes(entry: number): number | undefined {
  const kibibytes = parseInt(systemFile(`/sys/devices/system/cpu/cpu0/cache/index${entry}/size`));
  return kibibytes > 0 ? 1024 * kibibytes : undefined;
}
