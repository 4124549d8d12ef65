/** What the CPU and GPU planners offer, and the exact method that is put together from it. */
import { bytesOf } from "../array/dtype.ts";
import { temporary, type Launch, type Reference } from "../device/index.ts";
import { hasThreadGroups, type Target } from "../kernel/index.ts";
import { CpuSchedule } from "./cpu/schedule.ts";
import { GpuSchedule } from "./gpu/schedule.ts";
import { ringLaunches } from "./rings.ts";
import { countOf, type Places, type Systems } from "./systems.ts";
import { nodeFields, treeLaunches, type Trees } from "./tree.ts";

/** Launches for one batch of systems. No choice but a grid's `threads` depends on the thread count. */
export interface Schedule {
  /** Quicker methods, to be tried in turn. Each may decline, and leaves the inputs as they were. */
  shortcuts(): Launch[][];
  /** Solves each system within one workgroup, if that suits them. */
  whole(): Launch[] | undefined;
  /** Otherwise each system is cut in this many blocks, with a node each. */
  readonly blocks: number;
  reduce(nodes: Reference): Launch[];
  expand(nodes: Reference): Launch[];
}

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
  const { dtype, batch, joins } = systems;
  const layout = { systems: countOf(batch), systemStep: blocks, count: blocks, nodeStep: 1 };
  return { dtype, nodes, findings, ...layout, isRing: joins.before && joins.after };
}

/** The launches that solve any nonsingular systems, in place or not. */
export function solveLaunches(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
): Launch[] {
  const schedule = scheduleFor(target, systems, places, threads);
  const whole = schedule.whole();
  if (whole !== undefined) return whole;
  const nodes = temporary(nodeBytes(systems, schedule.blocks));
  const trees = treesOf(systems, schedule.blocks, nodes, places.findings);
  return [
    ...schedule.reduce(nodes),
    ...treeLaunches(target, trees, ["climb", "solve", "descend"], threads),
    ...schedule.expand(nodes),
    ...(trees.isRing ? ringLaunches(target, systems, places, threads) : []),
  ];
}
