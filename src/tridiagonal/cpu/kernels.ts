/** The CPU's kernels: each puts the sweeps on a tile of lines, or on one line. */
import type { DType } from "../../array/dtype.ts";
import { bool, defineKernel, family, floatOf, index, type Bool } from "../../kernel/index.ts";
import { elementsAt, lineParameters, shareOfGroup } from "../groups.ts";
import type { LineSignature, Share } from "../groups.ts";
import { expandBlocks, reduceBlocks } from "../math/blocks.ts";
import { balances, Findings } from "../math/findings.ts";
import { solveByPivoting } from "../math/general.ts";
import { checkLastPivot } from "../math/growth.ts";
import { Field, Num, type Real } from "../math/numbers.ts";
import { endNames, solveRoot } from "../math/pairs.ts";
import { recordOf, registerStrip, type Strip } from "../math/strip.ts";
import { sweepUp, tryThomas } from "../math/thomas.ts";
import { diagonalNames } from "../operands.ts";
import { checkRingColumns } from "../rings.ts";
import { treeFields } from "../tree.ts";
import { gatheredLine, tryFromBothEnds } from "./few-lines.ts";
import { tileParameters } from "./tile-base.ts";
import { Tile, type TileKind } from "./tile.ts";

function tiledParameters(dtype: DType): LineSignature & typeof tileParameters {
  return { ...lineParameters(dtype), ...tileParameters };
}

/** Solves lines by Thomas's method if no row passes on more than `limit`, or runs `otherwise`. */
function solveLines(strip: Strip, findings: Findings, limit: Real, otherwise: () => void): void {
  const finish = (): void => sweepUp(strip, findings);
  strip.k.when(tryThomas(strip, limit), finish, otherwise);
}

/** Solves each line as a system of its own. A window that is not dominant enough declines. */
export const linesKernel = family("tridiagonal lines", (kind: TileKind) => {
  const { dtype } = kind;
  const parameters = { ...tiledParameters(dtype), limit: floatOf(dtype), isWindow: index };
  return defineKernel({ name: "tridiagonal_lines", parameters }, (k, given) => {
    const findings = new Findings(k, given.findings, !kind.hasShift);
    findings.unless("declined", () => {
      const tile = new Tile(k, kind, shareOfGroup(k, given, k.group), given);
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
    const byThomas = reduceBlocks(tile, findings, (bundle, reduced) =>
      tile.nodeOf(bundle).setReduced(reduced),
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
  ring(tile: Tile, findings: Findings, share: Share): void {
    const ends = tile.carry(() =>
      recordOf([...endNames, "rhsSize"] as const, () => tile.field.constant(0)),
    );
    const byThomas = reduceBlocks(tile, findings, (bundle, { pair, rhsSize }) => {
      const root = solveRoot(pair);
      // One row that is not balanced clears a ring, and spares the host a search of the batch.
      const lines = { firstLine: bundle, lanes: tile.field.lanes };
      const [lower, diagonal, upper] = diagonalNames.map((name) =>
        tile.field.gather(elementsAt(share, name, 0, lines)),
      );
      const ifBalanced = balances(diagonal, lower, upper).select(root.lastPivot, 1);
      findings.checkRing(share.rows.lt(3).select(root.lastPivot, ifBalanced));
      checkLastPivot(findings, root.leastPivot, tile.locate(bundle), share.rows);
      ends.set(bundle, { ...root.ends, rhsSize });
    });
    expandBlocks(tile, findings, byThomas, (bundle) => ends.get(bundle));
  },
};

export type BlockTask = keyof typeof blockTasks;

export const blocksKernel = family("tridiagonal blocks", (task: BlockTask, kind: TileKind) => {
  const parameters = tiledParameters(kind.dtype);
  return defineKernel({ name: `tridiagonal_${task}`, parameters }, (k, given) => {
    const share = shareOfGroup(k, given, k.group);
    const findings = new Findings(k, given.findings, !kind.hasShift);
    blockTasks[task](new Tile(k, kind, share, given), findings, share);
    if (task === "ring" && findings.watchesMatrix)
      checkRingColumns(new Field(k, kind.dtype), share, findings);
  });
});

/** With fewer, the meeting of two halves takes about as long as it saves. */
const leastHalvedRows = 16;

/** Solves each of `fewLines` as a system of its own. */
export const fewLinesKernel = family(
  "tridiagonal few lines",
  (dtype: DType, lanes: number, hasShift: boolean) => {
    const parameters = { ...lineParameters(dtype), limit: floatOf(dtype) };
    return defineKernel({ name: "tridiagonal_few_lines", parameters }, (k, given) => {
      const findings = new Findings(k, given.findings, !hasShift);
      const share = shareOfGroup(k, given, k.group);
      const field = new Field(k, dtype, lanes);
      const line = gatheredLine(field, share, hasShift);
      const strip = registerStrip(field, line);
      const isSolved = k.variable<Bool>(bool, 1);
      const pair = new Field(k, dtype, 16 / field.type.bytes);
      const fromTop = (): void => solveLines(strip, findings, given.limit, () => isSolved.set(0));
      const fromEnds = (): void => isSolved.set(tryFromBothEnds(line, pair, findings, given.limit));
      if (lanes > 1) fromTop();
      else k.when(share.rows.lt(leastHalvedRows), fromTop, fromEnds);
      k.when(isSolved.get().not(), () => solveByPivoting(strip, findings));
    });
  },
);
