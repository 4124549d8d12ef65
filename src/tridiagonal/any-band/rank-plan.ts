/**
 * Systems whose rows are split over ranks, which form the top of the merge tree. Each rank reduces
 * its rows to one node for each system; every rank gathers all nodes and solves that small tree,
 * so one exchange of a node for each system and rank is all that crosses the network.
 */
import type { Communicator } from "../../array/communicator.ts";
import { arrayClassOf, bytesOf, partsOf } from "../../array/dtype.ts";
import { copyLaunch, offsetBy, Program, slot, withArena } from "../../device/index.ts";
import type { Device, Job, Memory, Reference, Slot, StridedPlace } from "../../device/index.ts";
import { treeLaunches, type NodeKind } from "../forest.ts";
import { finding } from "../math/findings.ts";
import type { Split } from "../methods.ts";
import { nodeBytes, treesOf, type Splittable } from "../schedule.ts";
import { countOf } from "../systems.ts";

export interface Ranks {
  /** Every one of them has at least one row. */
  readonly holders: Communicator;
  readonly periodic: boolean;
  readonly threads: number;
}

/** One rank's rows, of a band of any width. */
export interface RankWork {
  readonly systems: Splittable;
  readonly kind: NodeKind;
  /** To be tried in turn. The last never declines. */
  readonly splits: readonly Split[];
  readonly findings: Reference;
  /** Those that the splits use, in the order in which `job` is given their memory. */
  readonly slots: readonly Slot[];
}

/** The programs before and after the exchange. */
interface Halves {
  readonly reduce: Program;
  readonly expand: Program;
  readonly nodeBytes: number;
}

/** Each rank picks its own method, since all yield the same kind of node. */
export class RankPlan {
  /** Compiled when first needed. */
  readonly #halves: Halves[] = [];

  constructor(
    private readonly device: Device,
    private readonly work: RankWork,
    private readonly ranks: Ranks,
  ) {}

  /** `findings` is one of the bindings. */
  *job(bindings: readonly Memory[], findings: Int32Array): Job {
    const { systems, kind, splits } = this.work;
    const { dtype, batch } = systems;
    const { holders } = this.ranks;
    const tops = new (arrayClassOf(dtype))(countOf(batch) * kind.fields * partsOf(dtype));
    for (const [method, split] of splits.entries()) {
      const { reduce, expand, nodeBytes } = (this.#halves[method] ??= this.#compile(split));
      yield* withArena(this.device, function* (arena) {
        const nodes = arena.borrow(nodeBytes);
        yield* reduce.job([...bindings, nodes, tops]);
        if (findings[finding.declined] !== 0) return;
        yield* expand.job([...bindings, nodes, holders.allGather(tops)]);
      });
      if (findings[finding.declined] === 0) return;
      findings.fill(0);
    }
  }

  #compile(split: Split): Halves {
    const { device } = this;
    const { systems, kind, findings } = this.work;
    const { target } = device;
    const { dtype } = systems;
    const { holders, periodic, threads } = this.ranks;
    const [nodes, tops] = [slot("update"), slot("update")];
    const own = treesOf(systems, kind, split, { nodes, findings });
    const count = own.systems;
    const layout = { systemStep: 1, count: holders.size, nodeStep: count };
    const shared = {
      ...own,
      ...layout,
      nodes: tops,
      isRing: periodic,
      rows: own.rows * holders.size,
    };
    const ownTops = { start: nodes, dtype, stride: [split.blocks * kind.fields, 1] };
    const topsOf = (rank: number): StridedPlace => {
      const start = offsetBy(tops, rank * count * kind.fields * bytesOf(dtype));
      return { start, dtype, stride: [kind.fields, 1] };
    };
    const slots = [...this.work.slots, nodes, tops];
    return {
      reduce: new Program(device, slots, [
        ...split.reduce(nodes),
        ...treeLaunches(target, own, ["climb"], threads),
        copyLaunch(target, [count, kind.fields], ownTops, topsOf(0)),
      ]),
      expand: new Program(device, slots, [
        ...treeLaunches(target, shared, ["climb", "solve", "descend"], threads),
        copyLaunch(target, [count, kind.fields - 1], topsOf(holders.rank), ownTops),
        ...treeLaunches(target, own, ["descend"], threads),
        ...split.expand(nodes),
      ]),
      nodeBytes: nodeBytes(systems, kind, split.blocks),
    };
  }
}
