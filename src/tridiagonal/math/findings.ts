/** What kernels tell the host about a solve. Each finding is one word, which they set to 1. */
import type { Bool, Buffer, Builder, Expr, I32, Lanes } from "../../kernel/index.ts";
import { precisionOf, scaleFor, type Num, type Real } from "./numbers.ts";
import type { Bundle, Row, Strip } from "./strip.ts";

export const finding = {
  /** Some unknown is not finite. Zero pivots and non-finite inputs all end that way. */
  notFinite: 0,
  /** Some row could be the first of a singular chain; see `singular.ts`. */
  opensChain: 1,
  /** Some row could be the last of one. */
  closesChain: 2,
  /** The matrix is not dominant enough for the method tried, and the output is incomplete. */
  declined: 3,
} as const;
export const findingCount = 4;

/** A row is balanced when |diagonal| = |lower| + |upper| to within this many units of roundoff. */
export const balanceTolerance = 4;

export class Findings {
  constructor(
    private readonly k: Builder,
    private readonly words: Buffer<I32>,
  ) {}

  report(what: keyof typeof finding, where: Lanes<Bool>): void {
    this.k.when(where.any(), () => this.words.store(finding[what], 1));
  }

  has(what: keyof typeof finding): Expr<Bool> {
    return this.words.load(finding[what]).ne(0);
  }

  /** A ring has no first or last row to give it away, but a singular one ends in a small pivot. */
  checkRing(lastPivot: Real): void {
    const isSmall = lastPivot.lt(precisionOf(lastPivot.type).roundoff ** 0.3);
    this.report("opensChain", isSmall);
    this.report("closesChain", isSmall);
  }

  /** Returns the check, for each row on a strip's way down, for the ends of singular chains. */
  watchChains(strip: Strip): (row: Row, bundle: Bundle) => void {
    const previous = strip.carry(() => ({ upper: strip.upperAbove ?? strip.field.constant(0) }));
    return (row, bundle) => {
      const above = previous.get(bundle).upper;
      previous.set(bundle, row);
      const isCut = row.lower.size().min(row.upper.size()).eq(0);
      this.k.when(isCut.any(), () => this.#checkCut(row, above));
    };
  }

  #checkCut({ lower, diagonal, upper }: Row, above: Num): void {
    const scale = scaleFor(diagonal.size());
    const modulus = diagonal.scale(scale).modulus();
    const slack = modulus.mul(2 * balanceTolerance * precisionOf(modulus.type).roundoff);
    const balances = (entry: Num): Lanes<Bool> =>
      entry.scale(scale).modulus().sub(modulus).abs().le(slack);
    const [isFirst, isLast] = [lower.size().eq(0), upper.size().eq(0)];
    // The start of a chain of columns takes two rows to see, so its end stands for both.
    const endsColumns = isLast.and(balances(above)).and(balances(lower).not());
    this.report("opensChain", isFirst.and(balances(upper)).or(endsColumns));
    this.report("closesChain", isLast.and(balances(lower)).or(endsColumns));
  }
}
