import { tabulate } from "../../array/arithmetic.ts";
import { index, type Builder, type Expr, type I32, type Index } from "../../kernel/index.ts";

/** A size that is fixed when the kernel is generated, or one that it is given. */
export type Size = number | Expr<I32>;

/**
 * How a workgroup's threads share its lines. Accesses coalesce if neighbouring threads take
 * neighbouring elements of a contiguous line, or the same element of neighbouring strided lines:
 *
 *     thread    0 1 2 3 4 5 6 7        0 1 2 3 4 5 6 7
 *     row       0 0 0 0 1 1 1 1        0 1 0 1 0 1 0 1
 *     member    0 1 2 3 0 1 2 3        0 0 1 1 2 2 3 3
 *               contiguous             strided
 */
export class LineThread<S extends Size = Size> {
  /** Which of the group's lines this thread works on. */
  readonly row: Expr<I32>;
  /** Its number in the team of that line. */
  readonly member: Expr<I32>;

  constructor(
    private readonly k: Builder,
    private readonly width: S,
    readonly team: S,
    isStrided: boolean | Expr<I32>,
  ) {
    const strided = [k.thread.rem(width), k.thread.div(width)];
    const contiguous = [k.thread.div(team), k.thread.rem(team)];
    [this.row, this.member] = strided.map((ifStrided, i) => {
      if (typeof isStrided === "boolean") return isStrided ? ifStrided : contiguous[i];
      return isStrided.ne(0).select(ifStrided, contiguous[i]);
    });
  }

  /** The number in the batch of this thread's line. */
  lineIn(group: Expr<Index>): Expr<Index> {
    const { width } = this;
    return group.mul(typeof width === "number" ? width : width.to(index)).add(this.row.to(index));
  }

  /** Shares the numbers below `count` among the team, in a loop. */
  share(count: Expr<I32>, work: (number: Expr<I32>) => void): void {
    this.k.loop(this.member, count, work, { step: this.team });
  }

  /** The same, unrolled: a thread is given up to `most` of its numbers at a time. */
  shareUnrolled(
    this: LineThread<number>,
    count: number,
    most: number,
    work: (numbers: Expr<I32>[]) => void,
  ): void {
    const { member, team } = this;
    const whole = Math.floor(count / team);
    const numbers = tabulate(whole + 1, (round) => member.add(round * team));
    for (let round = 0; round < whole; round += most) {
      work(numbers.slice(round, Math.min(whole, round + most)));
    }
    if (whole * team < count) this.k.when(numbers[whole].lt(count), () => work([numbers[whole]]));
  }
}
