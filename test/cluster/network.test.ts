/** Two ranks on two hosts, which are network namespaces joined by a virtual cable. */
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";

const script = fileURLToPath(new URL("fft.rank.mjs", import.meta.url));
const ip = (words) => execFileSync("ip", words.split(" "), { encoding: "utf8" });

describe("a cluster over TCP", () => {
  const canRun =
    process.getuid?.() === 0 &&
    ["ip", "mpirun.openmpi"].every((name) => !spawnSync(name, ["-V"]).error);
  if (!canRun) return reportMissing("root, iproute2 and Open MPI", "it makes network namespaces");

  it("matches one process", () => {
    const [near, far] = ["near", "far"].map((name) => `manycore-${process.pid}-${name}`);
    for (const host of [near, far]) {
      ip(`netns add ${host}`);
      onTestFinished(() => ip(`netns delete ${host}`));
    }
    ip(`-n ${near} link add cable type veth peer name cable netns ${far}`);
    [near, far].forEach((host, i) => {
      ip(`-n ${host} address add 192.0.2.${i + 1}/24 dev cable`);
      for (const link of ["lo", "cable"]) ip(`-n ${host} link set ${link} up`);
    });

    // In place of ssh: enter the far namespace, under a host name of its own.
    const agent = join(scratchFolder(), "agent");
    const enter = `exec ip netns exec ${far} unshare --uts sh -c "hostname far; $*"`;
    writeFileSync(agent, `#!/bin/sh\nshift\n${enter}\n`, { mode: 0o755 });
    const settings = {
      plm_rsh_agent: agent,
      pml: "ob1",
      btl: "self,tcp",
      btl_tcp_if_include: "cable",
      oob_tcp_if_include: "cable",
      mpi_yield_when_idle: "1",
    };
    const mpirun = [
      ...[
        "mpirun.openmpi",
        "--allow-run-as-root",
        "--bind-to",
        "none",
        "--host",
        "192.0.2.1,192.0.2.2",
      ],
      ...Object.entries(settings).flatMap((setting) => ["--mca", ...setting]),
    ];
    const args = ["netns", "exec", near, ...mpirun, process.execPath, script, "native"];
    const result = spawnSync("ip", args, { encoding: "utf8", timeout: 240_000 });
    expect(result).toMatchObject({ status: 0, stdout: "all match\n" });

    const [{ stats64 }] = JSON.parse(ip(`-n ${near} -json -stats link show cable`));
    expect(stats64.rx.bytes).toBeGreaterThan(2 ** 21);
  });
});
