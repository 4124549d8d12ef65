/** The tables that `manycore tune` leaves beside the kernel cache. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isTuning, type Tuning } from "../../kernel/index.ts";
import { sourceDigest } from "../../kernel/family.ts";
import type { Device } from "../device.ts";
import { defaultFolder } from "./kernel-cache.ts";

/** By `keyOf`, since the nodes of a cluster may share the file. */
type Tables = Record<string, unknown>;

export function tuningPath(): string {
  return join(defaultFolder(), "tuning.json");
}

/** A table is stale on other hardware, with another compiler, and in another build of manycore. */
function keyOf({ name, description }: Device): string {
  return `${name}: ${description}; build ${sourceDigest ?? "from source"}`;
}

/** The saved table, unless it is stale or damaged. Whatever it says, results are the same. */
export function savedTuning(device: Device): Tuning | undefined {
  const table = readTables()[keyOf(device)];
  return isTuning(table) ? table : undefined;
}

/** The text of the file with this device's table replaced. */
export function tablesWith(device: Device, tuning: Tuning): string {
  return `${JSON.stringify({ ...readTables(), [keyOf(device)]: tuning }, undefined, 2)}\n`;
}

function readTables(): Tables {
  try {
    return Object(JSON.parse(readFileSync(tuningPath(), "utf8"))) as Tables;
  } catch {
    return {};
  }
}
