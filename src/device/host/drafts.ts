/**
 * Drafts: files and folders that a process renames or removes when it is done with them. A draft's
 * name says which process that is, so that a later one can remove what a killed one left.
 */
import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readlinkSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { ifPermitted, systemFile } from "./system.ts";

/** Those of release 0.1.0 name no host and no process. */
const draftName = /^\.manycore-(?:([\da-f]{16})_(\d+)_)?[\da-f]{16}\.partial$/;
const clearedFolders = new Set<string>();
let ownHost: string | undefined;

/** A path in `folder` that nothing else has. */
export function newDraft(folder: string): string {
  removeAbandonedDrafts(folder);
  const unique = randomBytes(8).toString("hex");
  return join(folder, `.manycore-${hostId()}_${process.pid}_${unique}.partial`);
}

/**
 * Removes the drafts of this host's processes that have ended. No age proves that another host's
 * process has, so its drafts stay. A folder may be large, so a process looks through it only once.
 */
export function removeAbandonedDrafts(folder: string): void {
  if (clearedFolders.has(folder)) return;
  clearedFolders.add(folder);
  for (const { path, host, pid } of draftsIn(folder)) {
    if (host === hostId() && hasEnded(pid)) removeDraft(path);
  }
}

/** The drafts of every process, on any host. */
export function draftsIn(folder: string): { path: string; host?: string; pid: number }[] {
  const names = ifPermitted({ name: "read", path: folder }, () => readdirSync(folder)) ?? [];
  return names.flatMap((name) => {
    const owner = draftName.exec(name);
    return owner ? [{ path: join(folder, name), host: owner[1], pid: Number(owner[2]) }] : [];
  });
}

/** One that is gone already, or may not be removed, is no reason to fail. */
export function removeDraft(path: string): void {
  ifPermitted({ name: "write", path }, () => rmSync(path, { recursive: true }));
}

function hasEnded(pid: number): boolean {
  const ask = (): boolean => {
    try {
      return !process.kill(pid, 0);
    } catch (error) {
      return (error as { code?: string }).code === "ESRCH";
    }
  };
  return ifPermitted({ name: "run" }, ask) ?? false;
}

/** Processes with the same one see each other's process ids. One that cannot tell is on its own. */
function hostId(): string {
  ownHost ??= createHash("sha256")
    .update(describeHost() ?? randomBytes(16))
    .digest("hex")
    .slice(0, 16);
  return ownHost;
}

/** Under Linux, cloned machines share a host name, and containers have process ids of their own. */
function describeHost(): string | undefined {
  if (process.platform !== "linux") return ifPermitted({ name: "sys" }, hostname);
  const boot = systemFile("/proc/sys/kernel/random/boot_id");
  const path = "/proc/self/ns/pid";
  const namespace = ifPermitted({ name: "read", path }, () => readlinkSync(path));
  return boot === "" || namespace === undefined ? undefined : boot + namespace;
}
