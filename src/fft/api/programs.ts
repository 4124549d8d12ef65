/** The cache of compiled programs that the one-shot functions share. */
import { BoundedCache } from "../../array/bounded-cache.ts";
import { Program, type Device, type Launch, type Slot } from "../../device/index.ts";
import { tableBytesOf } from "../plan/lines.ts";

export interface Draft {
  readonly slots: readonly Slot[];
  readonly launches: readonly Launch[];
}

interface Compiled {
  readonly program: Program;
  readonly bytes: number;
}

const cachedTableBytes = 2 ** 27;
const programs = new WeakMap<Device, BoundedCache<string, Compiled>>();

/** The program for `key`, which is plain data. Those last used are kept, up to a size of tables. */
export function cachedProgram(device: Device, key: unknown, draft: () => Draft): Program {
  const cache =
    programs.get(device) ?? new BoundedCache(cachedTableBytes, ({ bytes }: Compiled) => bytes);
  programs.set(device, cache);
  const compile = (): Compiled => {
    const { slots, launches } = draft();
    const bytes = 2 ** 14 + tableBytesOf(launches);
    return { program: new Program(device, slots, launches), bytes };
  };
  return cache.obtain(JSON.stringify(key), compile).program;
}
