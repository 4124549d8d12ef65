/** What a kernel does with its strip: elimination while it is seen to be safe, and else reflections. */
import { index, type Bool, type Expr } from "../../kernel/index.ts";
import { widthOf } from "../../tridiagonal/any-band/band.ts";
import type { Findings } from "../../tridiagonal/math/findings.ts";
import { boundOn, checkInversePivot, checkLastPivot } from "../../tridiagonal/math/growth.ts";
import { maxSpread } from "../../tridiagonal/math/lopsided.ts";
import { Num, precisionOf, type Real } from "../../tridiagonal/math/numbers.ts";
import type { Bundle } from "../../tridiagonal/math/strip.ts";
import { checkBalance } from "./balance.ts";
import { probeEntry } from "./front.ts";
import type { Journal } from "./journal.ts";
import { BandNode, solveRoot } from "./nodes.ts";
import type { BandStrip } from "./strip.ts";
import { Sweep, type EndsOf } from "./sweep.ts";

type NodeOf = (bundle: Bundle) => BandNode;

function checkUnknowns(
  strip: BandStrip,
  findings: Findings,
  sweep: Sweep,
  rhsSizeOf = (bundle: Bundle): Real => sweep.largest("rhs", bundle),
): void {
  strip.eachBundle((bundle) => {
    const size = sweep.largest("unknown", bundle);
    const bound = boundOn(new Num(rhsSizeOf(bundle)), "general");
    findings.report("notFinite", size.eq(Infinity));
    findings.doubt("growth", size.gt(bound), strip.locate(bundle));
  });
}

function checkSpread(findings: Findings, sweep: Sweep, bundle: Bundle): void {
  const spread = sweep.largest("coupling", bundle).mul(sweep.largest("inverseCoupling", bundle));
  findings.report("lopsided", spread.gt(maxSpread));
}

/** Writes the equations of each line to its node. Returns whether elimination served. */
function reduce(strip: BandStrip, findings: Findings, nodeOf: NodeOf): Expr<Bool> {
  const { loops, band } = strip;
  const width = widthOf(band);
  const design = { carries: true, spikes: width, isOneWay: true };
  const sweep = new Sweep(strip, { ...design, method: "elimination" });
  const isSafe = sweep.down();
  loops.field.k.when(isSafe.not(), () => {
    new Sweep(strip, { ...design, method: "reflections" }).down();
    strip.eachBundle((bundle) => {
      checkInversePivot(findings, sweep.largest("strain", bundle), strip.locate(bundle));
      checkSpread(findings, sweep, bundle);
    });
  });
  // Both sweeps work in the same rooms.
  strip.eachBundle((bundle) => sweep.leave(nodeOf(bundle), bundle));
  return isSafe;
}

/**
 * Solves each line between its ends, by the method that reduced it. Elimination may magnify a change
 * in its rounding errors, so it keeps the first ends in spikes, and repeats the first pass exactly.
 */
function expand(strip: BandStrip, findings: Findings, nodeOf: NodeOf, isSafe: Expr<Bool>): void {
  const { loops, band } = strip;
  const first: EndsOf = (bundle, _, i) => nodeOf(bundle).ends.first.get(i);
  const last: EndsOf = (bundle, _, i) => nodeOf(bundle).ends.last.get(i);
  const sweeps = [
    new Sweep(strip, { method: "elimination", spikes: band.lower * band.block }),
    new Sweep(strip, { method: "reflections", carries: true }),
  ];
  const [eliminating, reflecting] = sweeps.map((sweep) => (): void => {
    sweep.down(first);
    sweep.up(last, first);
  });
  loops.field.k.when(isSafe, eliminating, reflecting);
  checkUnknowns(strip, findings, sweeps[0], (bundle) => nodeOf(bundle).rhsSize);
}

function inTree(strip: BandStrip): NodeOf {
  return (bundle) => new BandNode(widthOf(strip.band), strip.treeNode(bundle));
}

/** Solves each line as a system of its own. Returns whether elimination served. */
export function solveWhole(strip: BandStrip, findings: Findings, journal?: Journal): Expr<Bool> {
  const sweep = new Sweep(strip, { method: "elimination", isWhole: true, journal });
  const reflecting = (): void => {
    const stable = new Sweep(strip, { method: "reflections", isWhole: true, journal });
    stable.down();
    strip.eachBundle((bundle) => {
      const pivot = stable.largest("strain", bundle).reciprocal();
      checkLastPivot(findings, pivot, strip.locate(bundle), strip.rows);
      checkSpread(findings, stable, bundle);
    });
    stable.up();
  };
  const isSafe = sweep.down();
  strip.loops.field.k.when(isSafe, () => sweep.up(), reflecting);
  checkUnknowns(strip, findings, sweep);
  checkBalance(strip, findings, false);
  return isSafe;
}

export const tasks = {
  whole: (strip: BandStrip, findings: Findings): void => void solveWhole(strip, findings),

  /**
   * Solves each line as if the unknowns beyond it were zero. It declines unless elimination is safe,
   * and a probe in place of those unknowns fades below the roundoff before the rows that are kept.
   */
  window(strip: BandStrip, findings: Findings): void {
    const { field } = strip.loops;
    const sweep = new Sweep(strip, { method: "elimination", isWhole: true, hasProbe: true });
    const beyond: EndsOf = (_, side, i) =>
      side === 0 ? field.constant(0) : probeEntry(strip.loops, i);
    findings.unless("declined", () => {
      const isSafe = sweep.down(beyond);
      findings.report("declined", isSafe.not());
      field.k.when(isSafe, () => {
        sweep.up(beyond);
        checkUnknowns(strip, findings, sweep);
        const { roundoff } = precisionOf(field.type);
        strip.eachBundle((bundle) => {
          findings.report("declined", sweep.largest("probe", bundle).gt(roundoff / 4));
        });
      });
    });
  },

  /** The first pass over blocks: from their rows to the equations in the tree. */
  reduce(strip: BandStrip, findings: Findings): void {
    const note = reduce(strip, findings, inTree(strip)).select(strip.loops.field.real(1), 0);
    strip.eachBundle((bundle) => (inTree(strip)(bundle).note = note));
  },

  /** The second pass: from the rows and the ends in the tree to the solution. */
  expand(strip: BandStrip, findings: Findings): void {
    const { note } = inTree(strip)(strip.loops.field.k.constant(index, 0));
    expand(strip, findings, inTree(strip), note.lane(0).eq(1));
  },

  /** Both, for periodic systems that are one block each and stay in the cache between passes. */
  ring(strip: BandStrip, findings: Findings): void {
    const nodeOf: NodeOf = (bundle) =>
      new BandNode(widthOf(strip.band), strip.room("node", bundle));
    const isSafe = reduce(strip, findings, nodeOf);
    strip.eachBundle((bundle) => {
      solveRoot(strip.loops, nodeOf(bundle), strip.rows, {
        findings,
        locate: strip.locate(bundle),
      });
    });
    expand(strip, findings, nodeOf, isSafe);
    checkBalance(strip, findings, true);
  },
};

export type BandTask = keyof typeof tasks;
