/**
 * Where influence fades quickly, overlapping windows of a system can be solved apart, in one pass.
 * A window is wrong near its cuts, so it drops a halo of rows at each side:
 *
 *     │ kept ·················· │ halo │
 *                        │ halo │ kept ········· │ halo │
 *                                         │ halo │ kept ·················· │
 */
import type { DType } from "../array/dtype.ts";
import { launch, type Launch, type Reference } from "../device/index.ts";
import { defineKernel, family, floatOf } from "../kernel/index.ts";
import {
  eachSystem,
  elementAt,
  groupsOf,
  lineArguments,
  lineParameters,
  shareOfGroup,
} from "./groups.ts";
import type { SystemGroups } from "./groups.ts";
import type { Findings } from "./math/findings.ts";
import { Field, Num, precisionOf, scaleFor, type Real } from "./math/numbers.ts";
import { endNames, solveRoot } from "./math/pairs.ts";
import { recordOf, type Strip } from "./math/strip.ts";
import type { Split } from "./methods.ts";
import { advanced, withNodeSpacing, type Places, type Systems } from "./systems.ts";
import { Node, nodeFields } from "./tree.ts";

/** If no row passes on more than `limit` of a neighbour's error, `halo` rows shrink it to roundoff. */
export interface Fading {
  readonly halo: number;
  readonly limit: number;
}

/** From the quickest to the most lenient. None in place, since windows may give up halfway. */
export function fadingsOf({ dtype, isInPlace }: Systems): Fading[] {
  if (isInPlace) return [];
  const { roundoff } = precisionOf(floatOf(dtype));
  const shortest = roundoff > 1e-10 ? 16 : 32;
  return [1, 2, 6].map((times) => {
    const halo = shortest * times;
    return { halo, limit: roundoff ** (1 / halo) };
  });
}

/**
 * Declines unless every row shows by itself that it passes on less than `limit`, either way. By the
 * maximum principle, the error of a cut is then below `limit`ʲ at j rows from it.
 */
export function checkFading(strip: Strip, findings: Findings, limit: Real): void {
  strip.down(({ lower, diagonal, upper }) => {
    const scale = scaleFor(diagonal.size());
    const [a, b, c] = [lower, diagonal, upper].map((entry) => entry.scale(scale).modulus());
    const passedOn = a.min(c).mulAdd(limit.mul(limit), a.max(c));
    findings.report("declined", passedOn.lt(b.mul(limit)).not());
  });
}

/** Turns a window's pair into its ends, as if the unknowns beyond it were zero. */
export function solveWindow(node: Node): void {
  const [top, bottom] = node
    .reduced()
    .pair.map(({ first, last, value }) => ({ first, last, value }));
  const { ends } = solveRoot([top, bottom]);
  const zero = ends.first.constant(0);
  const noProbe = recordOf(endNames, () => zero);
  node.setEnds({ ...ends, before: zero, after: zero }, noProbe);
}

/** Some rows of every system, which are block `firstBlock` of its tree. */
export interface Block {
  readonly start: number;
  readonly rows: number;
  readonly firstBlock?: number;
}

/** Where the pairs and the ends of blocks go. */
export interface Tree {
  readonly nodes: Reference;
  readonly blocks: number;
}

/** A block as systems of its own, which are joined to the rows beside it. */
export function systemsOfBlock(
  systems: Systems,
  { start, rows, firstBlock = 0 }: Block,
): Systems & Pick<SystemGroups, "margins"> {
  const { origin, joins } = systems;
  const rowsAfter = systems.rows.length - start - rows;
  return {
    ...systems,
    origin: { ...advanced(origin, systems.rows.step, start), nodes: firstBlock * nodeFields },
    rows: { ...systems.rows, length: rows },
    joins: { before: joins.before || start > 0, after: joins.after || rowsAfter > 0 },
    margins: [start, rowsAfter],
  };
}

/** Writes the pair of a block whose solution is known: it gives the first and the last unknown. */
const solvedKernel = family("tridiagonal solved", (dtype: DType) => {
  const header = { name: "tridiagonal_solved_block", parameters: lineParameters(dtype) };
  return defineKernel(header, (k, given) => {
    const [field, share] = [new Field(k, dtype), shareOfGroup(k, given, k.group)];
    const [first, last] = [0, share.rows.sub(1)].map((row) =>
      field.load(elementAt(share.out, row)),
    );
    const one = field.constant(1);
    const pair = [
      { first: one, value: first },
      { last: one, value: last },
    ] as const;
    const rhsSize = first.size().max(last.size());
    Node.at(field, share.nodes.start).setReduced({ pair, rhsSize: new Num(rhsSize) });
  });
});

/** Three blocks: a halo at each end, and between them the rows that the windows got right. */
export function rimsOf(
  systems: Systems,
  places: Places,
  halo: number,
  onRim: (task: "reduce" | "expand", rim: Block, tree: Tree) => Launch,
  threads = 1,
): Split {
  const [blocks, lastStart] = [3, systems.rows.length - halo];
  const rims = [
    { start: 0, rows: halo },
    { start: lastStart, rows: halo, firstBlock: 2 },
  ];
  const onRims = (task: "reduce" | "expand", nodes: Reference): Launch[] =>
    rims.map((rim) => onRim(task, rim, { nodes, blocks }));
  const onMiddle = (nodes: Reference): Launch => {
    const middle = systemsOfBlock(systems, { start: halo, rows: lastStart - halo, firstBlock: 1 });
    const batch = withNodeSpacing(systems.batch, blocks * nodeFields);
    const lines = eachSystem({ ...middle, batch });
    const grid = { groups: groupsOf(lines), threads };
    return launch(solvedKernel(systems.dtype), grid, lineArguments(lines, places, nodes));
  };
  return {
    blocks,
    blockRows: [halo, lastStart - halo],
    reduce: (nodes) => [...onRims("reduce", nodes), onMiddle(nodes)],
    expand: (nodes) => onRims("expand", nodes),
  };
}
