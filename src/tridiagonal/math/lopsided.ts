/**
 * A row is lopsided if one side of its diagonal far outweighs all the rest, as beside a column that
 * is much larger than the next. The stable sweeps scale such a row by that side, and so drown its
 * other unknowns in the rounding errors of other rows. `any-band/column-scaling.ts` mends that.
 */
import type { Bool, Lanes } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { scaleFor, type Real } from "./numbers.ts";
import type { Row, Surroundings } from "./strip.ts";

/** Less costs under four digits. Three random entries are seldom all this small. */
const share = 2 ** -12;

/** What a row has on its main diagonal, which is number `middle`, and then on each side that its band has. */
export function partsOfRow<T>(middle: number, byDiagonal: readonly T[]): T[][] {
  const sides = [byDiagonal.slice(0, middle), byDiagonal.slice(middle + 1)];
  return [[byDiagonal[middle]], ...sides.filter((side) => side.length > 0)];
}

/** Takes the sizes of those parts. A row at an end is never lopsided. */
function isLopsided(diagonal: Real, [one, other]: readonly Real[]): Lanes<Bool> {
  if (other === undefined) return one.mul(share).gt(diagonal);
  const [heavy, light] = [one.max(other), one.min(other)];
  return heavy.mul(share).gt(diagonal.max(light)).and(light.ne(0));
}

/**
 * The size of a row's heavier side, which is infinite if the row is lopsided, and about its inverse.
 * Both are 0 in a row with an empty side, since a boundary condition often has a scale of its own.
 */
export function couplingOf(diagonal: Real, sides: readonly Real[]): [size: Real, inverse: Real] {
  const heavy = sides.reduce((a, b) => a.max(b));
  const isInside = sides.reduce((a, b) => a.min(b)).ne(0);
  const size = isInside.select(heavy, 0);
  return [
    isLopsided(diagonal, sides).select(size.constant(Infinity), size),
    isInside.select(scaleFor(heavy), 0),
  ];
}

/**
 * Reflections also drown unknowns where columns grow little by little. So they count as lopsided any
 * rows whose largest coupling is more than this many times the least.
 */
export const maxSpread = 1 / share;

/** Two entries of a tridiagonal row may well be small by chance, so the diagonal's column must agree. */
export function checkLopsided(findings: Findings, row: Row, around: () => Surroundings): void {
  const isSuspect = isLopsided(row.diagonal.size(), [row.lower.size(), row.upper.size()]);
  const check = (side: "lower" | "upper"): void => {
    const [opposite, step] = side === "lower" ? (["upper", -1] as const) : (["lower", 1] as const);
    const report = (inColumn: Real): void =>
      findings.report("lopsided", isSuspect.and(row[side].size().mul(share).gt(inColumn)));
    findings.k.when(
      around().reaches(side),
      () => report(around().entry(opposite, step).size()),
      () => report(row.diagonal.size()),
    );
  };
  if (!findings.watchesMatrix) return;
  findings.k.when(isSuspect.any(), () => (["lower", "upper"] as const).forEach(check));
}
