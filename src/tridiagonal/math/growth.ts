/**
 * Cheap signs that a matrix may be singular to working precision. None is a proof: each only has
 * the host check the solution, in `failure.ts`.
 */
import type { Expr, Float, Index } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { Num, precisionOf, type Real } from "./numbers.ts";
import type { Bundle, Carried, Locator, Strip } from "./strip.ts";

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
  readonly #largest: Carried<"rhs" | "inversePivot">;

  constructor(
    private readonly strip: Strip,
    private readonly findings: Findings,
  ) {
    const zero = strip.field.constant(0);
    this.#largest = strip.carry(() => ({ rhs: zero, inversePivot: zero }));
  }

  note(bundle: Bundle, rhs: Real, inversePivot: Real): void {
    if (!this.findings.watchesMatrix) return;
    const most = this.#largest.get(bundle);
    this.#largest.set(bundle, {
      rhs: new Num(rhs.max(most.rhs.re)),
      inversePivot: new Num(inversePivot.max(most.inversePivot.re)),
    });
  }

  checkPivots(): void {
    const { strip, findings } = this;
    strip.eachBundle((bundle) => {
      checkInversePivot(findings, this.#largest.get(bundle).inversePivot.re, strip.locate(bundle));
    });
  }

  /** The largest right side of each line. */
  rhsSizeOf(bundle: Bundle): Num {
    return this.#largest.get(bundle).rhs;
  }
}

/** The size past which an unknown is reported as `growth`. */
export function boundOn(rhsSize: Num, sweep: Sweep): Real {
  return rhsSize.re.mul(growthLimit(rhsSize.re.type, sweep));
}

export function checkInversePivot(findings: Findings, inverse: Real, locate: Locator): void {
  findings.doubt("smallPivot", inverse.gt(growthLimit(inverse.type, "general")), locate);
}

/** Reports a last pivot that is not far above the rounding errors of the `rows` that led to it. */
export function checkLastPivot(
  findings: Findings,
  pivot: Real,
  locate: Locator,
  rows?: Expr<Index>,
): void {
  const { type } = pivot;
  const least = 1 / growthLimit(type, "general");
  const noise = rows?.to(type).mulAdd(2 * precisionOf(type).roundoff, least);
  findings.doubt("smallPivot", pivot.lt(noise ?? least), locate);
}

/**
 * A null vector that spreads over many blocks takes too small a share of a right side to make x
 * grow, and may be too small at the system's ends to leave a small pivot. So the merge tree also
 * solves for a probe, whose right side is 1 in the last equation and 0 elsewhere. Each block holds
 * the probe times the root of its number of rows, which estimates a 2-norm.
 */
export function checkProbe(findings: Findings, size: Real, locate: Locator): void {
  const limit = 2 ** -8 / precisionOf(size.type).roundoff;
  findings.doubt("smallPivot", size.gt(limit), locate);
}
