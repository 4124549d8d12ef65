/** The methods that are put together from what the CPU and GPU planners offer. */
import { bytesOf } from "../array/dtype.ts";
import { temporary, type Launch, type Reference } from "../device/index.ts";
import { hasThreadGroups, type Target } from "../kernel/index.ts";
import { CpuSchedule } from "./cpu/schedule.ts";
import { GpuSchedule } from "./gpu/schedule.ts";
import type { Schedule, Split } from "./methods.ts";
import { ringLaunches } from "./rings.ts";
import { countOf, type Places, type Systems } from "./systems.ts";
import { nodeFields, treeLaunches, type Trees } from "./tree.ts";

/** Other work on the systems than the usual solve, with `notes` to read or write. It never declines. */
export type Task = (
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
  notes: Reference,
) => Launch[];

export function scheduleFor(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
): Schedule {
  return hasThreadGroups(target)
    ? new GpuSchedule(target, systems, places)
    : new CpuSchedule(target, systems, places, threads);
}

export function nodeBytes({ dtype, batch }: Systems, blocks: number): number {
  return countOf(batch) * blocks * nodeFields * bytesOf(dtype);
}

/** The nodes of a schedule's blocks, which lie system after system. */
export function treesOf(
  systems: Systems,
  blocks: number,
  nodes: Reference,
  findings: Reference,
): Trees {
  const { dtype, batch, joins, rows } = systems;
  const spacing = { systems: countOf(batch), systemStep: blocks, count: blocks, nodeStep: 1 };
  return {
    dtype,
    nodes,
    findings,
    ...spacing,
    isRing: joins.before && joins.after,
    rows: rows.length,
  };
}

/** The ways to solve systems that one process holds whole. The last never declines. */
export function methodsFor(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
): (() => Launch[])[] {
  const schedule = scheduleFor(target, systems, places, threads);
  const isRing = systems.joins.before;
  const throughTree = (split: Split): Launch[] => {
    const nodes = temporary(nodeBytes(systems, split.blocks));
    const trees = treesOf(systems, split.blocks, nodes, places.findings);
    return [
      ...split.reduce(nodes),
      ...treeLaunches(target, trees, ["climb", "solve", "descend"], threads),
      ...split.expand(nodes),
      ...(isRing ? ringLaunches(target, systems, places, threads) : []),
    ];
  };
  const shortcuts = schedule
    .shortcuts()
    .map((shortcut) => () => [...shortcut.solve(), ...(isRing ? throughTree(shortcut.rims) : [])]);
  return [...shortcuts, () => schedule.whole() ?? throughTree(schedule)];
}
