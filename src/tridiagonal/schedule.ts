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
  { blocks, blockRows: [firstRows, blockRows] }: Split,
  nodes: Reference,
  findings: Reference,
): Trees {
  const { dtype, batch, joins, rows } = systems;
  const step = rows.step.position;
  return {
    dtype,
    nodes,
    findings,
    systems: countOf(batch),
    systemStep: blocks,
    count: blocks,
    nodeStep: 1,
    isRing: joins.before && joins.after,
    rows: rows.length,
    positions: {
      system: batch.at(-1)?.step.position ?? 0,
      node: blockRows * step,
      lead: (blockRows - firstRows) * step,
    },
  };
}

export function throughTree(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
  split: Split = scheduleFor(target, systems, places, threads),
): Launch[] {
  const nodes = temporary(nodeBytes(systems, split.blocks));
  const trees = treesOf(systems, split, nodes, places.findings);
  return [
    ...split.reduce(nodes),
    ...treeLaunches(target, trees, ["climb", "solve", "descend"], threads),
    ...split.expand(nodes),
    ...(systems.joins.before ? ringLaunches(target, systems, places, threads) : []),
  ];
}

/** The ways to solve systems that one process holds whole. The last never declines. */
export function methodsFor(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
): (() => Launch[])[] {
  const schedule = scheduleFor(target, systems, places, threads);
  const bySplit = (split: Split): Launch[] => throughTree(target, systems, places, threads, split);
  const shortcuts = schedule
    .shortcuts()
    .map((shortcut) => () => [
      ...shortcut.solve(),
      ...(systems.joins.before ? bySplit(shortcut.rims) : []),
    ]);
  return [...shortcuts, () => schedule.whole() ?? bySplit(schedule)];
}
