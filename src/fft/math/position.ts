import type { Bool, Expr, Index } from "../../kernel/index.ts";

/**
 * The element that one iteration of a map touches, and how far on the next iteration's lies. With
 * that, a schedule can run neighbouring iterations as the lanes of one vector.
 */
export class LinePosition {
  constructor(
    readonly at: Expr<Index>,
    readonly slope = 1,
  ) {}

  doubled(): LinePosition {
    return new LinePosition(this.at.mul(2), 2 * this.slope);
  }

  plus(offset: Expr<Index> | number): LinePosition {
    return new LinePosition(this.at.add(offset), this.slope);
  }

  /** As far below `end` as this is above zero. */
  below(end: Expr<Index>): LinePosition {
    return new LinePosition(end.sub(this.at), -this.slope);
  }

  /** Element 0 instead where `condition` holds, which only the first or last iteration's may. */
  orZeroIf(condition: Expr<Bool>): LinePosition {
    return new LinePosition(condition.select(0, this.at), this.slope);
  }
}
