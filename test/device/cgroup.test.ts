/** The files are laid out as in the kernel's cgroup-v2.rst, cgroup-v1/memory.rst and sched-bwc.rst. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { Cgroup } from "../../src/device/host/cgroup.ts";
import { scratchFolder } from "../support/cli.ts";

function write(root, files) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(root, name === "membership" ? "proc/self/cgroup" : `sys/fs/cgroup/${name}`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`);
  }
  return root;
}

const container = {
  membership: "0::/",
  "cpu.max": "150000 100000",
  "memory.max": 1000,
  "memory.high": "max",
  "memory.current": 990,
  "memory.stat":
    "anon 100\nfile 880\nshmem 80\ninactive_file 500\nactive_file 300\nslab_reclaimable 10",
};

const version1 = "5:cpuset:/other\n4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/";

it.each([
  ["no cgroups", {}, Infinity, Infinity],
  ["a container, whose file cache is free but whose tmpfs is not", container, 2, 820],
  ["a limit at which the kernel throttles", { ...container, "memory.high": 600 }, 2, 420],
  ["more in use than the limit", { ...container, "memory.max": 100 }, 2, 0],
  ["no limits", { ...container, "cpu.max": "max 100000", "memory.max": "max" }, Infinity, Infinity],
  [
    "a job whose limits are on a group above it",
    {
      membership: "0::/job/step/task",
      "job/cpu.max": "400000 100000",
      "job/memory.max": 1000,
      "job/memory.current": 700,
      "job/step/task/cpu.max": "max 100000",
      "job/step/task/memory.max": 900,
      "job/step/task/memory.current": 100,
    },
    4,
    300,
  ],
  [
    "a container of version 1, which sees its own group as the top one",
    {
      membership: version1,
      "cpu/cpu.cfs_quota_us": 25000,
      "cpu/cpu.cfs_period_us": 100000,
      "memory/memory.usage_in_bytes": 990,
      "memory/memory.stat":
        "active_file 1\nhierarchical_memory_limit 1000\ntotal_inactive_file 500\ntotal_active_file 300",
    },
    1,
    810,
  ],
  [
    "no limits in version 1",
    {
      membership: version1,
      "cpu/docker/a/cpu.cfs_quota_us": -1,
      "cpu/docker/a/cpu.cfs_period_us": 100000,
      "memory/docker/a/memory.usage_in_bytes": 990,
      "memory/docker/a/memory.stat": "hierarchical_memory_limit 9223372036854771712",
    },
    Infinity,
    Infinity,
  ],
])("reads the cores and the free memory of %s", (_, files, cores, freeBytes) => {
  const cgroup = new Cgroup(write(scratchFolder(), files));
  expect([cgroup.cores, cgroup.freeBytes()]).toEqual([cores, freeBytes]);
});

it("follows a group's use of memory", () => {
  const root = write(scratchFolder(), container);
  const cgroup = new Cgroup(root);
  write(root, { "memory.current": 900 });
  expect(cgroup.freeBytes()).toBe(910);
});
