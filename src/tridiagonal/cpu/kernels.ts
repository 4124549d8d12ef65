/** The CPU's kernels: each puts the sweeps on a tile of lines, or on one line. */
import type { DType } from "../../array/dtype.ts";
import { defineKernel, family, floatOf, index } from "../../kernel/index.ts";
import type { Buffer, Expr, Float, Index } from "../../kernel/index.ts";
import { expandBlocks, reduceBlocks } from "../math/blocks.ts";
import { Findings } from "../math/findings.ts";
import { solveByPivoting } from "../math/general.ts";
import { Field, Num, type Real } from "../math/numbers.ts";
import { endNames, solveRoot } from "../math/pairs.ts";
import {
  cellFields,
  recordOf,
  scalarStrip,
  type CellField,
  type Row,
  type Strip,
} from "../math/strip.ts";
import { sweepUp, tryThomas } from "../math/thomas.ts";
import { checkRingColumns } from "../rings.ts";
import { elementAt, lineParameters, shareOfGroup, surroundingsOf, type Share } from "../systems.ts";
import { Node, treeFields } from "../tree.ts";
import { Tile, tileParameters, type TileLayout } from "./tile.ts";

/** Solves lines by Thomas's method if no row passes on more than `limit`, or runs `otherwise`. */
function solveLines(strip: Strip, findings: Findings, limit: Real, otherwise: () => void): void {
  const finish = (): void => sweepUp(strip, findings);
  strip.k.when(tryThomas(strip, limit), finish, otherwise);
}

/** Solves each line as a system of its own. A window that is not dominant enough declines. */
export const linesKernel = family((layout: TileLayout) => {
  const { dtype } = layout;
  const parameters = {
    ...{ ...lineParameters(dtype), ...tileParameters },
    ...{ limit: floatOf(dtype), isWindow: index },
  };
  return defineKernel({ name: "tridiagonal_lines", parameters }, (k, given) => {
    const findings = new Findings(k, given.findings);
    k.when(findings.has("declined").not(), () => {
      const tile = new Tile(k, layout, shareOfGroup(k, given, k.group), given);
      solveLines(tile, findings, given.limit, () => {
        findings.report("declined", given.isWindow.eq(1));
        k.when(given.isWindow.eq(0), () => solveByPivoting(tile, findings));
      });
    });
  });
});

/** What a kernel over blocks does with its tile. */
const blockTasks = {
  /** The first pass: from rows to the pairs in the tree. */
  reduce(tile: Tile, findings: Findings): void {
    const byThomas = reduceBlocks(tile, findings, (bundle, pair) =>
      tile.nodeOf(bundle).setPair(pair),
    );
    const note = new Num(byThomas.select(tile.field.real(1), 0));
    tile.eachBundle((bundle) => tile.nodeOf(bundle).set(treeFields, note));
  },

  /** The second pass: from rows and the ends in the tree to the solution. */
  expand(tile: Tile, findings: Findings): void {
    const ends = tile.carry((bundle) => tile.nodeOf(bundle).ends());
    const note = tile.nodeOf(tile.k.constant(index, 0)).get(treeFields);
    expandBlocks(tile, findings, note.re.lane(0).eq(1), (bundle) => ends.get(bundle));
  },

  /** Both, for periodic systems that are one block each and stay in the cache between passes. */
  ring(tile: Tile, findings: Findings): void {
    const ends = tile.carry(() => recordOf(endNames, () => tile.field.constant(0)));
    const byThomas = reduceBlocks(tile, findings, (bundle, pair) => {
      const root = solveRoot(pair);
      findings.checkRing(root.lastPivot);
      ends.set(bundle, root.ends);
    });
    expandBlocks(tile, findings, byThomas, (bundle) => ends.get(bundle));
  },
};

export type BlockTask = keyof typeof blockTasks;

export const blocksKernel = family((task: BlockTask, layout: TileLayout) => {
  const parameters = { ...lineParameters(layout.dtype), ...tileParameters };
  return defineKernel({ name: `tridiagonal_${task}`, parameters }, (k, given) => {
    const share = shareOfGroup(k, given, k.group);
    const findings = new Findings(k, given.findings);
    blockTasks[task](new Tile(k, layout, share, given), findings);
    if (task === "ring" && layout.shift === undefined)
      checkRingColumns(new Field(k, layout.dtype), share, findings);
  });
});

/** Writes the pair of a block whose solution is known: it gives the first and the last unknown. */
export const solvedKernel = family((dtype: DType) => {
  const header = { name: "tridiagonal_solved_block", parameters: lineParameters(dtype) };
  return defineKernel(header, (k, given) => {
    const [field, share] = [new Field(k, dtype), shareOfGroup(k, given, k.group)];
    const [first, last] = [0, share.rows.sub(1)].map((row) =>
      field.load(elementAt(share.out, row)),
    );
    const one = field.constant(1);
    Node.at(field, share.nodes.start).setPair([
      { first: one, value: first },
      { last: one, value: last },
    ]);
  });
});

/** Solves one short system in each workgroup, where there are too few to fill a vector. */
export const serialKernel = family((dtype: DType, hasShift: boolean) => {
  const parameters = { ...lineParameters(dtype), limit: floatOf(dtype) };
  return defineKernel({ name: "tridiagonal_serial", parameters }, (k, given) => {
    const findings = new Findings(k, given.findings);
    const strip = serialStrip(new Field(k, dtype), shareOfGroup(k, given, k.group), hasShift);
    solveLines(strip, findings, given.limit, () => solveByPivoting(strip, findings));
  });
});

function serialStrip(field: Field, share: Share, hasShift: boolean): Strip {
  const cells = field.k.scratch(field.type);
  const cellAt = (row: Expr<Index>, name: CellField): Buffer<Float> =>
    cells.at(row.mulAdd(cellFields.length, cellFields.indexOf(name)).mul(field.parts));
  const rowAt = (row: Expr<Index>): Row => {
    const diagonal = field.load(elementAt(share.diagonal, row));
    return {
      lower: field.loadIf(row.ge(share.lowerStart), elementAt(share.lower, row)),
      diagonal: hasShift ? diagonal.add(field.load(share.shift.start)) : diagonal,
      upper: field.loadIf(row.lt(share.upperEnd), elementAt(share.upper, row)),
      rhs: field.load(elementAt(share.rhs, row)),
    };
  };
  return scalarStrip(field, {
    rows: share.rows,
    rowAt,
    around: (row) =>
      surroundingsOf(share, row, (name, at) => field.load(elementAt(share[name], at))),
    cellAt: (row) => ({
      get: (name) => field.load(cellAt(row, name)),
      set: (name, value) => field.store(cellAt(row, name), value),
    }),
    solved: (row, x) => field.store(elementAt(share.out, row), x),
  });
}
