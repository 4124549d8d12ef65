/**
 * The merge tree, for a band of any width. Each block of rows has a node, which holds first its
 * equations and at last its ends. A merge leaves the new equations in the earlier node and the seam
 * in the later one, so the tree needs no other memory. Its shape follows from the number of nodes alone.
 */
import { ceilDiv, clamp } from "../array/arithmetic.ts";
import { partsOf, type DType } from "../array/dtype.ts";
import { launch, type Launch, type Reference } from "../device/index.ts";
import { buffer, defineKernel, floatOf, i32, index } from "../kernel/index.ts";
import type { Buffer, Expr, Float, I32, Index, Kernel, Target } from "../kernel/index.ts";
import { Findings } from "./math/findings.ts";
import { Field } from "./math/numbers.ts";
import type { Locator } from "./math/strip.ts";

export interface WholeSystem {
  readonly locate: Locator;
  readonly isRing: Expr<Index>;
  readonly rows: Expr<Index>;
}

/** The trees that one workgroup climbs together: `count` nodes for each of `systems`. */
export abstract class ForestOf<Node> {
  constructor(
    protected readonly field: Field,
    private readonly systems: Expr<I32>,
    private readonly count: Expr<I32>,
    private readonly nodeAt: (system: Expr<I32>, position: Expr<I32>) => Node,
    private readonly locate: (system: Expr<I32>, position: Expr<I32>) => Locator,
  ) {}

  protected abstract merge(earlier: Node, later: Node, findings: Findings, seam: Locator): void;

  protected abstract unmerge(earlier: Node, later: Node, findings: Findings, seam: Locator): void;

  protected abstract solve(top: Node, findings: Findings, system: WholeSystem): void;

  /** Merges until node 0 holds the equations of all: `levels` is at least log₂ of the count. */
  climb(levels: Expr<I32>, findings: Findings): void {
    this.field.k.loop(0, levels, (level) =>
      this.#eachMerge(level, (earlier, later, seam) => this.merge(earlier, later, findings, seam)),
    );
  }

  /** From the ends of all, in node 0, to those of each node. */
  descend(levels: Expr<I32>, findings: Findings): void {
    this.field.k.loop(0, levels, (step) =>
      this.#eachMerge(levels.sub(step).sub(1), (earlier, later, seam) =>
        this.unmerge(earlier, later, findings, seam),
      ),
    );
  }

  eachTop(body: (top: Node, system: Expr<I32>) => void): void {
    this.#share(this.systems, (system) => body(this.nodeAt(system, system.constant(0)), system));
  }

  /** Turns the equations of each whole system into its ends. */
  solveTops(findings: Findings, isRing: Expr<Index>, rows: Expr<Index>): void {
    this.eachTop((top, system) =>
      this.solve(top, findings, { locate: this.locate(system, system.constant(0)), isRing, rows }),
    );
  }

  #eachMerge(level: Expr<I32>, body: (earlier: Node, later: Node, seam: Locator) => void): void {
    const span = level.constant(1).shl(level);
    const merges = this.count.add(span).sub(1).shr(level.add(1));
    this.#share(merges.mul(this.systems), (item) => {
      const [system, position] = [item.div(merges), item.rem(merges).mul(span).mul(2)];
      const later = position.add(span);
      body(this.nodeAt(system, position), this.nodeAt(system, later), this.locate(system, later));
    });
  }

  #share(items: Expr<I32>, body: (item: Expr<I32>) => void): void {
    const { k } = this.field;
    k.loop(k.thread, items, body, { step: k.groupSize });
    k.barrier();
  }
}

function parametersOf(dtype: DType) {
  return {
    nodes: buffer(floatOf(dtype)),
    findings: buffer(i32),
    systems: index,
    systemsPerGroup: index,
    systemStep: index,
    count: index,
    countPerGroup: index,
    nodeStep: index,
    levelsUp: i32,
    solves: index,
    isRing: index,
    rows: index,
    levelsDown: i32,
    systemPositions: index,
    nodePositions: index,
    lead: index,
  };
}

type TreeKernel = Kernel<ReturnType<typeof parametersOf>>;

/** A workgroup's part of the trees in global memory. */
export interface TreePart {
  readonly systems: Expr<I32>;
  readonly count: Expr<I32>;
  readonly nodes: Buffer<Float>;
  readonly locate: (system: Expr<I32>, position: Expr<I32>) => Locator;
  /** Where in `nodes` a node starts. */
  readonly offsetOf: (system: Expr<I32>, position: Expr<I32>) => Expr<Index>;
}

/** Each workgroup takes a run of nodes from some systems, and climbs, solves, descends or all. */
export function defineTreeKernel<Node>(
  { name, dtype, groupSize }: { name: string; dtype: DType; groupSize: number },
  forestOf: (field: Field, part: TreePart) => ForestOf<Node>,
): TreeKernel {
  return defineKernel({ name, parameters: parametersOf(dtype), groupSize }, (k, given) => {
    const [field, findings] = [new Field(k, dtype), new Findings(k, given.findings)];
    const runs = given.count.ceilDiv(given.countPerGroup);
    const firstNode = k.group.rem(runs).mul(given.countPerGroup);
    const firstSystem = k.group.div(runs).mul(given.systemsPerGroup);
    const offsetOf: TreePart["offsetOf"] = (system, position) => {
      const systemStart = firstSystem.add(system.to(index)).mul(given.systemStep);
      return firstNode.add(position.to(index)).mulAdd(given.nodeStep, systemStart);
    };
    const locate =
      (system: Expr<I32>, position: Expr<I32>): Locator =>
      () => {
        const row = firstNode.add(position.to(index)).mul(given.nodePositions).sub(given.lead);
        return firstSystem.add(system.to(index)).mulAdd(given.systemPositions, row.max(0));
      };
    const systems = given.systemsPerGroup.min(given.systems.sub(firstSystem)).to(i32);
    const count = given.countPerGroup.min(given.count.sub(firstNode)).to(i32);
    const forest = forestOf(field, { systems, count, nodes: given.nodes, offsetOf, locate });
    forest.climb(given.levelsUp, findings);
    k.when(given.solves.eq(1), () => forest.solveTops(findings, given.isRing, given.rows));
    forest.descend(given.levelsDown, findings);
  });
}

export interface NodeKind {
  /** The numbers in a node. In the last, a schedule may note how it reduced the block. */
  readonly fields: number;
  /** The nodes that one workgroup takes, a power of two. */
  readonly perGroup: number;
  kernel(dtype: DType, groupSize: number): TreeKernel;
}

/** Nodes in global memory. Strides count nodes. */
export interface Trees {
  readonly kind: NodeKind;
  readonly dtype: DType;
  readonly nodes: Reference;
  readonly findings: Reference;
  readonly systems: number;
  readonly systemStep: number;
  readonly count: number;
  readonly nodeStep: number;
  readonly isRing: boolean;
  /** About how many rows each whole system has. */
  readonly rows: number;
  /** The steps in positions, and by how many the first node falls short of a step. */
  readonly positions: Readonly<Record<"system" | "node" | "lead", number>>;
}

type TreePhase = "climb" | "solve" | "descend";
const groupsPerThread = 2;

/** The launches of some phases. All three take each node from its equations to its ends. */
export function treeLaunches(
  target: Target,
  trees: Trees,
  phases: readonly TreePhase[],
  threads: number,
): Launch[] {
  const { kind, dtype, systems, count, positions } = trees;
  const countPerGroup = Math.min(count, kind.perGroup);
  const systemsPerGroup = Math.floor(kind.perGroup / countPerGroup);
  const runs = ceilDiv(count, countPerGroup);
  const groups = runs * ceilDiv(systems, systemsPerGroup);
  const levels = Math.ceil(Math.log2(countPerGroup));
  const floats = kind.fields * partsOf(dtype);
  const perform = (chosen: readonly TreePhase[]): Launch[] => {
    if (chosen.length === 0) return [];
    const kernel = kind.kernel(dtype, Math.min(kind.perGroup / 2, target.maxGroupSize));
    const grid = { groups, threads: clamp(Math.floor(groups / groupsPerThread), 1, threads) };
    return [
      launch(kernel, grid, {
        nodes: trees.nodes,
        findings: trees.findings,
        systems,
        systemsPerGroup,
        systemStep: trees.systemStep * floats,
        count,
        countPerGroup,
        nodeStep: trees.nodeStep * floats,
        levelsUp: chosen.includes("climb") ? levels : 0,
        solves: Number(chosen.includes("solve")),
        isRing: Number(trees.isRing),
        rows: trees.rows,
        levelsDown: chosen.includes("descend") ? levels : 0,
        systemPositions: positions.system,
        nodePositions: positions.node,
        lead: positions.lead,
      }),
    ];
  };
  if (runs === 1) return perform(phases);
  const tops = {
    ...trees,
    count: runs,
    nodeStep: trees.nodeStep * countPerGroup,
    positions: { ...positions, node: positions.node * countPerGroup },
  };
  return [
    ...perform(phases.filter((stage) => stage === "climb")),
    ...treeLaunches(target, tops, phases, threads),
    ...perform(phases.filter((stage) => stage === "descend")),
  ];
}
