/**
 * Cheap signs that a matrix may be singular to working precision. None is a proof: each only has
 * the host check the solution, in `accuracy.ts`.
 */
import type { Expr, Float, Index, Variable } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { Num, precisionOf, type Real } from "./numbers.ts";
import type { Ends } from "./pairs.ts";
import type { Bundle, Carried, Strip } from "./strip.ts";

type Sweep = "thomas" | "general";

/**
 * How far x may outgrow the right side, with rows scaled to size 1. A singular matrix gives about
 * the inverse of the roundoff, times the share of the right side that it cannot produce. Thomas's
 * method is allowed more, since tridiag(−1, 2, −1) gives a quarter of the square of its size.
 */
function growthLimit(type: Float, sweep: Sweep): number {
  const most = 2 ** -6 / precisionOf(type).roundoff;
  return sweep === "thomas" ? most : Math.min(most, 2 ** 32);
}

/** Watches the way down a strip. Sizes are those of rows scaled to 1. */
export class GrowthWatch {
  readonly #rhs: Carried<"size">;
  readonly #inversePivot: Variable<Float>;

  constructor(
    strip: Strip,
    private readonly findings: Findings,
  ) {
    this.#rhs = strip.carry(() => ({ size: strip.field.constant(0) }));
    this.#inversePivot = strip.k.variable(strip.field.real(0));
  }

  note(bundle: Bundle, rhs: Real, inversePivot: Real): void {
    if (!this.findings.watchesMatrix) return;
    this.#rhs.set(bundle, { size: new Num(rhs.max(this.#rhs.get(bundle).size.re)) });
    this.#inversePivot.update((most) => inversePivot.max(most));
  }

  checkPivots(): void {
    checkInversePivot(this.findings, this.#inversePivot.get());
  }

  /** The largest right side of each line. */
  rhsSizeOf(bundle: Bundle): Num {
    return this.#rhs.get(bundle).size;
  }
}

/** The size past which an unknown is reported as `growth`. */
export function boundOn(rhsSize: Num, sweep: Sweep): Real {
  return rhsSize.re.mul(growthLimit(rhsSize.re.type, sweep));
}

export function checkInversePivot(findings: Findings, inverse: Real): void {
  findings.report("smallPivot", inverse.gt(growthLimit(inverse.type, "general")));
}

/** Reports a last pivot that is not far above the rounding errors of the `rows` that led to it. */
export function checkLastPivot(findings: Findings, pivot: Real, rows?: Expr<Index>): void {
  const { type } = pivot;
  const least = 1 / growthLimit(type, "general");
  const noise = rows?.to(type).mulAdd(2 * precisionOf(type).roundoff, least);
  findings.report("smallPivot", pivot.lt(noise ?? least));
}

/**
 * A null vector that spreads over many blocks takes too small a share of a right side to make x
 * grow, and may be too small at the system's ends to leave a small pivot. So the merge tree also
 * solves for a probe, whose right side is 1 in the last equation and 0 elsewhere. Each block holds
 * the probe times the root of its number of rows, which estimates a 2-norm.
 */
export function checkProbe(findings: Findings, { first }: Ends): void {
  findings.report("smallPivot", first.size().gt(2 ** -8 / precisionOf(first.re.type).roundoff));
}
