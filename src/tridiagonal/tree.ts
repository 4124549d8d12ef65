/**
 * The merge tree. Each block of rows has a node, which holds first its pair and at last its ends.
 * A merge leaves the new pair in the earlier node and the seam in the later one, so the tree needs
 * no other memory. Its shape follows from the number of nodes alone.
 */
import { ceilDiv, clamp } from "../array/arithmetic.ts";
import { partsOf, type DType } from "../array/dtype.ts";
import { launch, type Launch, type Reference } from "../device/index.ts";
import { buffer, defineKernel, family, floatOf, i32, index } from "../kernel/index.ts";
import type { Buffer, Expr, Float, I32, Index, Target } from "../kernel/index.ts";
import { Findings } from "./math/findings.ts";
import { checkInversePivot, checkLastPivot, checkProbe } from "./math/growth.ts";
import { Field, Num } from "./math/numbers.ts";
import { endNames, merge, pairTerms, solveRoot, unmerge, unmergeProbe } from "./math/pairs.ts";
import type { SizedEnds, Ends, Equation, Reduced, Seam, Term } from "./math/pairs.ts";
import { recordOf, type Locator } from "./math/strip.ts";

const leftTerms = [...pairTerms, "right"] as const;

/** Numbers in a node that the tree uses. */
export const treeFields = leftTerms.length + pairTerms.length;
/** A node in global memory has one more, in which a schedule may note how it reduced the block. */
export const nodeFields = treeFields + 1;

/** The size of the right side lies past both a pair and the ends, so it stays when one replaces the other. */
const rhsSizePosition = 2 * pairTerms.length;

/** The numbers of a node, wherever they lie. */
export class Node {
  constructor(
    private readonly field: Field,
    readonly get: (position: number) => Num,
    readonly set: (position: number, value: Num) => void,
  ) {}

  static at(field: Field, start: Buffer<Float>): Node {
    return new Node(
      field,
      (position) => field.load(start.at(position * field.parts)),
      (position, value) => field.store(start.at(position * field.parts), value),
    );
  }

  copy(from: Node): void {
    for (let position = 0; position < treeFields; position++)
      this.set(position, from.get(position));
  }

  reduced(): Reduced {
    const pair = [this.#read(pairTerms, 0), this.#read(pairTerms, pairTerms.length)] as const;
    return { pair, rhsSize: this.get(rhsSizePosition) };
  }

  setReduced({ pair, rhsSize }: Reduced): void {
    this.set(rhsSizePosition, rhsSize);
    pair.forEach((equation, which) => this.#write(pairTerms, which * pairTerms.length, equation));
  }

  seam(): Seam {
    return { left: this.#read(leftTerms, 0), right: this.#read(pairTerms, leftTerms.length) };
  }

  setSeam({ left, right }: Seam): void {
    this.#write(leftTerms, 0, left);
    this.#write(pairTerms, leftTerms.length, right);
  }

  ends(): SizedEnds {
    return { ...this.#read(endNames, 0), rhsSize: this.get(rhsSizePosition) };
  }

  probe(): Ends {
    return this.#read(endNames, endNames.length);
  }

  setEnds(ends: Ends, probe: Ends): void {
    this.#write(endNames, 0, ends);
    this.#write(endNames, endNames.length, probe);
  }

  #read<T extends Term>(names: readonly T[], start: number): Record<T, Num> {
    return recordOf(names, (_, position) => this.get(start + position));
  }

  #write(names: readonly Term[], start: number, equation: Equation): void {
    names.forEach((name, position) => {
      this.set(start + position, equation[name] ?? this.field.constant(0));
    });
  }
}

/** The trees that one workgroup climbs together: `count` nodes for each of `systems`. */
export class Forest {
  constructor(
    private readonly field: Field,
    private readonly systems: Expr<I32>,
    private readonly count: Expr<I32>,
    private readonly nodeAt: (system: Expr<I32>, position: Expr<I32>) => Node,
    private readonly locate: (system: Expr<I32>, position: Expr<I32>) => Locator,
  ) {}

  /** Merges until node 0 holds the pair of all: `levels` is at least log₂ of the count. */
  climb(levels: Expr<I32>, findings: Findings): void {
    this.field.k.loop(0, levels, (level) =>
      this.#eachMerge(level, (earlier, later, locate) => {
        const [one, other] = [earlier.reduced(), later.reduced()];
        const { pair, seam, inversePivot } = merge(one.pair, other.pair);
        checkInversePivot(findings, inversePivot, locate);
        earlier.setReduced({ pair, rhsSize: new Num(one.rhsSize.re.max(other.rhsSize.re)) });
        later.setSeam(seam);
      }),
    );
  }

  /** From the ends of all, in node 0, to those of each node. */
  descend(levels: Expr<I32>, findings: Findings): void {
    this.field.k.loop(0, levels, (step) =>
      this.#eachMerge(levels.sub(step).sub(1), (earlier, later, locate) => {
        const [union, seam] = [earlier.ends(), later.seam()];
        const ends = unmerge(union, seam);
        const probes = unmergeProbe(earlier.probe(), seam, Math.SQRT1_2);
        checkProbe(findings, probes[1], locate);
        earlier.setEnds(ends[0], probes[0]);
        later.setEnds(ends[1], probes[1]);
        later.set(rhsSizePosition, union.rhsSize);
      }),
    );
  }

  eachTop(body: (top: Node, system: Expr<I32>) => void): void {
    this.#share(this.systems, (system) => body(this.nodeAt(system, system.constant(0)), system));
  }

  /** Turns the pair of each whole system into its ends. */
  solveTops(findings: Findings, isRing: Expr<Index>, rows: Expr<Index>): void {
    this.eachTop((top, system) => {
      const { ends, probe, lastPivot } = solveRoot(top.reduced().pair);
      checkLastPivot(findings, lastPivot, this.locate(system, system.constant(0)));
      findings.checkRing(isRing.eq(1).select(lastPivot, 1));
      const root = rows.to(lastPivot.type).sqrt();
      top.setEnds(
        ends,
        recordOf(endNames, (name) => probe[name].scale(root)),
      );
    });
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

/** Each workgroup takes a run of nodes from some systems, and climbs, solves, descends or all. */
const treeKernel = family("tridiagonal tree", (dtype: DType, groupSize: number) => {
  const parameters = {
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
  return defineKernel({ name: "tridiagonal_tree", parameters, groupSize }, (k, given) => {
    const [field, findings] = [new Field(k, dtype), new Findings(k, given.findings)];
    const runs = given.count.add(given.countPerGroup).sub(1).div(given.countPerGroup);
    const firstNode = k.group.rem(runs).mul(given.countPerGroup);
    const firstSystem = k.group.div(runs).mul(given.systemsPerGroup);
    const nodeAt = (system: Expr<I32>, position: Expr<I32>): Node => {
      const systemStart = firstSystem.add(system.to(index)).mul(given.systemStep);
      const start = firstNode.add(position.to(index)).mulAdd(given.nodeStep, systemStart);
      return Node.at(field, given.nodes.at(start));
    };
    const locate =
      (system: Expr<I32>, position: Expr<I32>): Locator =>
      () => {
        const row = firstNode.add(position.to(index)).mul(given.nodePositions).sub(given.lead);
        return firstSystem.add(system.to(index)).mulAdd(given.systemPositions, row.max(0));
      };
    const systems = given.systemsPerGroup.min(given.systems.sub(firstSystem));
    const count = given.countPerGroup.min(given.count.sub(firstNode));
    const forest = new Forest(field, systems.to(i32), count.to(i32), nodeAt, locate);
    forest.climb(given.levelsUp, findings);
    k.when(given.solves.eq(1), () => forest.solveTops(findings, given.isRing, given.rows));
    forest.descend(given.levelsDown, findings);
  });
});

/** Nodes in global memory. Strides count nodes. */
export interface Trees {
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
const nodesPerGroup = 256;
const groupsPerThread = 2;

/** The launches of some phases. All three take each node from its pair to its ends. */
export function treeLaunches(
  target: Target,
  trees: Trees,
  phases: readonly TreePhase[],
  threads: number,
): Launch[] {
  const { dtype, systems, count, positions } = trees;
  const countPerGroup = Math.min(count, nodesPerGroup);
  const systemsPerGroup = Math.floor(nodesPerGroup / countPerGroup);
  const runs = ceilDiv(count, countPerGroup);
  const groups = runs * ceilDiv(systems, systemsPerGroup);
  const levels = Math.ceil(Math.log2(countPerGroup));
  const floats = nodeFields * partsOf(dtype);
  const perform = (chosen: readonly TreePhase[]): Launch[] => {
    if (chosen.length === 0) return [];
    const kernel = treeKernel(dtype, Math.min(nodesPerGroup / 2, target.maxGroupSize));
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
