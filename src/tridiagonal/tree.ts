/**
 * The tridiagonal solver's nodes in the merge tree. Each holds first its block's pair, and at last
 * its ends.
 */
import type { DType } from "../array/dtype.ts";
import { family, type Buffer, type Expr, type Float, type I32 } from "../kernel/index.ts";
import { defineTreeKernel, ForestOf, type NodeKind, type WholeSystem } from "./forest.ts";
import type { Findings } from "./math/findings.ts";
import { checkInversePivot, checkLastPivot, checkProbe } from "./math/growth.ts";
import { Num, type Field } from "./math/numbers.ts";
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

export class Forest extends ForestOf<Node> {
  protected merge(earlier: Node, later: Node, findings: Findings, locate: Locator): void {
    const [one, other] = [earlier.reduced(), later.reduced()];
    const { pair, seam, inversePivot } = merge(one.pair, other.pair);
    checkInversePivot(findings, inversePivot, locate);
    earlier.setReduced({ pair, rhsSize: new Num(one.rhsSize.re.max(other.rhsSize.re)) });
    later.setSeam(seam);
  }

  protected unmerge(earlier: Node, later: Node, findings: Findings, locate: Locator): void {
    const [union, seam] = [earlier.ends(), later.seam()];
    const ends = unmerge(union, seam);
    const probes = unmergeProbe(earlier.probe(), seam, Math.SQRT1_2);
    checkProbe(findings, probes[1].first.size(), locate);
    earlier.setEnds(ends[0], probes[0]);
    later.setEnds(ends[1], probes[1]);
    later.set(rhsSizePosition, union.rhsSize);
  }

  protected solve(top: Node, findings: Findings, { locate, isRing, rows }: WholeSystem): void {
    const { ends, probe, lastPivot, leastPivot } = solveRoot(top.reduced().pair);
    checkLastPivot(findings, leastPivot, locate);
    findings.checkRing(isRing.eq(1).select(lastPivot, 1));
    const root = rows.to(lastPivot.type).sqrt();
    top.setEnds(
      ends,
      recordOf(endNames, (name) => probe[name].scale(root)),
    );
  }
}

export const pairNodes: NodeKind = {
  fields: nodeFields,
  perGroup: 256,
  kernel: family("tridiagonal tree", (dtype: DType, groupSize: number) =>
    defineTreeKernel({ name: "tridiagonal_tree", dtype, groupSize }, (field, part) => {
      const nodeAt = (system: Expr<I32>, position: Expr<I32>): Node =>
        Node.at(field, part.nodes.at(part.offsetOf(system, position)));
      return new Forest(field, part.systems, part.count, nodeAt, part.locate);
    }),
  ),
};
