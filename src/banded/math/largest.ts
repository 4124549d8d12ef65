/** The largest of a few sizes that each line has met in a sweep. They lie in a room of the strip. */
import { Num, type Real } from "../../tridiagonal/math/numbers.ts";
import type { Bundle } from "../../tridiagonal/math/strip.ts";
import { matrixInRegisters } from "./matrix.ts";
import type { BandStrip } from "./strip.ts";

/** Right sides are those of scaled rows. */
const measures = ["strain", "rhs", "unknown", "probe", "coupling", "inverseCoupling"] as const;
export type Measure = (typeof measures)[number];
export type Note = (what: Measure, size: Real) => void;

export function largestOf(strip: BandStrip, what: Measure, bundle: Bundle): Real {
  return strip.room("largest", bundle).get(0, measures.indexOf(what)).re;
}

export function forgetLargest(strip: BandStrip, bundle: Bundle): void {
  const zero = strip.loops.field.constant(0);
  measures.forEach((_, which) => strip.room("largest", bundle).set(0, which, zero));
}

/** Holds them in registers while `body` notes sizes. A NaN is passed over, and reaches the solution. */
export function noting(strip: BandStrip, bundle: Bundle, body: (note: Note) => void): void {
  const home = strip.room("largest", bundle);
  const held = matrixInRegisters(strip.loops.field, [1, measures.length], home);
  const noted = new Set<number>();
  body((what, size) => {
    const which = measures.indexOf(what);
    held.set(0, which, new Num(size.max(held.get(0, which).re)));
    noted.add(which);
  });
  for (const which of noted) home.set(0, which, held.get(0, which));
}
