/**
 * A sign of a weakly dominant matrix that is singular. With drift, rounding errors can grow until no
 * pivot is small. But all of its rows, or all of its columns, are balanced, and a regular matrix
 * seldom has even the first and the last so.
 */
import { bool, type Bool, type Expr, type Index, type Lanes } from "../../kernel/index.ts";
import { widthOf } from "../../tridiagonal/any-band/band.ts";
import { balances, type Findings } from "../../tridiagonal/math/findings.ts";
import { Num } from "../../tridiagonal/math/numbers.ts";
import type { Bundle } from "../../tridiagonal/math/strip.ts";
import type { BandStrip } from "./strip.ts";

/** The row in which a row or column meets the diagonal so many above the main one, if it does. */
type Crossing = (offset: number) => Expr<Index> | undefined;

/** Doubts each line in which both are balanced. It seldom reads the first, and the last is nearer at hand. */
function checkPair(strip: BandStrip, findings: Findings, first: Crossing, last: Crossing): void {
  const { field } = strip.loops;
  const { lower } = strip.band;
  const look = (at: Crossing, body: (bundle: Bundle, isBalanced: Lanes<Bool>) => void): void =>
    strip.readEntries(
      (diagonal) => at(diagonal - lower),
      (bundle, entries) => {
        const others = entries.toSpliced(lower, 1).filter((entry) => entry !== undefined);
        body(bundle, balances(entries[lower]!, ...others));
      },
    );
  const isAny = field.k.variable<Bool>(bool, 0);
  look(last, (bundle, isBalanced) => {
    strip.room("spare", bundle).set(0, 0, new Num(isBalanced.select(field.real(1), 0)));
    isAny.update((was) => was.or(isBalanced.any()));
  });
  field.k.when(isAny.get(), () =>
    look(first, (bundle, isBalanced) => {
      const wasBalanced = strip.room("spare", bundle).get(0, 0).re.eq(1);
      findings.doubt("smallPivot", isBalanced.and(wasBalanced), strip.locate(bundle));
    }),
  );
}

/** For lines that are whole systems. In a ring, balanced rows always leave a small pivot. */
export function checkBalance(strip: BandStrip, findings: Findings, isRing: boolean): void {
  const { band, rows } = strip;
  if (band.block > 1) return;
  const [first, last] = [rows.constant(0), rows.sub(1)];
  const check = (one: Crossing, other: Crossing): void => checkPair(strip, findings, one, other);
  strip.loops.field.k.when(rows.gt(widthOf(band)), () => {
    if (isRing) {
      return check(
        (offset) => first.add(band.upper - offset),
        (offset) => last.sub(band.lower + offset),
      );
    }
    check(
      (offset) => (offset >= 0 ? first : undefined),
      (offset) => (offset <= 0 ? last : undefined),
    );
    check(
      (offset) => (offset <= 0 ? first.sub(offset) : undefined),
      (offset) => (offset >= 0 ? last.sub(offset) : undefined),
    );
  });
}
