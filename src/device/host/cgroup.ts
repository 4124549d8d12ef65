/**
 * The limits of a Linux container or a batch job, from its control group and those above it. Node
 * counts the file cache as used memory, and before version 22 takes no notice of a CPU quota.
 */
import { systemFile } from "./system.ts";

/** Version 1 writes "no limit" as a huge number, and version 2 as "max". */
const unlimitedBytes = 2 ** 60;

export class Cgroup {
  /** The folders of the groups that limit memory. Their figures are read anew each time. */
  readonly #memoryFolders: readonly string[];
  /** The CPU quota in cores, rounded up. Infinite if there is none. */
  readonly cores: number;

  /** `root` stands for the root of the file system. */
  constructor(root = "") {
    const memberships = systemFile(`${root}/proc/self/cgroup`);
    const foldersOf = (controller: string): string[] =>
      lineage(memberships, controller).map((folder) => `${root}/sys/fs/cgroup${folder}`);
    this.cores = Math.ceil(Math.min(...foldersOf("cpu").map(quotaOf)));
    this.#memoryFolders = foldersOf("memory").filter((each) => freeBytesOf(each) < Infinity);
  }

  /** What the tightest limit leaves, once the kernel has dropped its caches. Infinite if none. */
  freeBytes(): number {
    return Math.min(...this.#memoryFolders.map(freeBytesOf));
  }
}

/**
 * The folders of the process's group and of each above it. A container may see its own group as
 * the top one, and then the longer paths lead nowhere.
 */
function lineage(memberships: string, controller: string): string[] {
  const version1 = new RegExp(`^\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?:(.*)$`, "m");
  const own = version1.exec(memberships)?.[1];
  const path = own ?? /^0::(.*)$/m.exec(memberships)?.[1];
  if (path === undefined) return [];
  const names = path.split("/").filter((name) => name !== "");
  const folders = [own === undefined ? "" : `/${controller}`];
  for (const name of names) folders.push(`${folders.at(-1)}/${name}`);
  return folders;
}

function quotaOf(folder: string): number {
  const read = (name: string): string => systemFile(`${folder}/cpu.${name}`);
  const version2 = read("max");
  const words =
    version2 === "" ? [read("cfs_quota_us"), read("cfs_period_us")] : version2.split(" ");
  const [quota, period] = words.map(Number);
  return quota > 0 && period > 0 ? quota / period : Infinity;
}

function freeBytesOf(folder: string): number {
  const file = (name: string): number => parseInt(systemFile(`${folder}/memory.${name}`));
  const statistics = systemFile(`${folder}/memory.stat`);
  const statistic = (name: string): number =>
    Number(new RegExp(`^${name} (\\d+)$`, "m").exec(statistics)?.[1]);

  const version1Limit = statistic("hierarchical_memory_limit");
  const isVersion1 = !Number.isNaN(version1Limit);
  // Past `high`, the kernel slows the group to a crawl.
  const limits = isVersion1 ? [version1Limit] : [file("max"), file("high")];
  const limit = Math.min(...limits.filter((bytes) => bytes < unlimitedBytes));
  if (limit === Infinity) return Infinity;

  // The figures `cache` and `file` would include tmpfs, whose pages cannot be dropped.
  const caches = isVersion1
    ? ["total_active_file", "total_inactive_file"]
    : ["active_file", "inactive_file", "slab_reclaimable"];
  const cached = caches.map(statistic).reduce((sum, bytes) => (bytes > 0 ? sum + bytes : sum), 0);
  const held = file(isVersion1 ? "usage_in_bytes" : "current") - cached;
  return held > 0 ? Math.max(0, limit - held) : limit;
}
