/**
 * A block of rows s … e reduces to a pair of equations in four unknowns, and two neighbouring
 * pairs merge into one of the same form by eliminating the two unknowns at their seam:
 *
 *     before │ first  …  left │ right  …  last │ after
 *     x[s−1]   x[s]                       x[e]   x[e+1]
 *
 * Merging uses rotations only, so it is backward stable whatever the matrix.
 */
import { Num, scaleFor, type Real } from "./numbers.ts";
import { recordOf } from "./strip.ts";

export const endNames = ["before", "first", "last", "after"] as const;
export const pairTerms = [...endNames, "value"] as const;
const terms = [...pairTerms, "left", "right"] as const;
export type Term = (typeof terms)[number];
type Unknown = Exclude<Term, "value">;

/** Σ coefficient·unknown = value. An absent term is zero. */
export type Equation = { readonly [T in Term]?: Num };
export type Pair = readonly [Equation, Equation];

/** The solution at and beside the ends of a block. */
export type Ends = Readonly<Record<(typeof endNames)[number], Num>>;

/** A block after the first pass. `rhsSize` is that of `GrowthWatch`. */
export interface Reduced {
  readonly pair: Pair;
  readonly rhsSize: Num;
}

/** What the second pass over a block starts from. `rhsSize` is now that of the whole system. */
export type SizedEnds = Ends & Pick<Reduced, "rhsSize">;

/** What a merge leaves for the way back: `left` and `right`, each with a coefficient of 1. */
export interface Seam {
  readonly left: Equation;
  readonly right: Equation;
}

function mapTerms(term: (name: Term) => Num | undefined): Equation {
  return Object.fromEntries(terms.map((name) => [name, term(name)]));
}

function scaled(equation: Equation, factor: Real): Equation {
  return mapTerms((name) => equation[name]?.scale(factor));
}

/** x·a + y·b. */
function combine(x: Num, a?: Num, y?: Num, b?: Num): Num | undefined {
  const first = a?.mul(x);
  return y === undefined || b === undefined ? first : (first?.subMul(y.neg(), b) ?? b.mul(y));
}

interface Rotated {
  /** Holds all of the unknown, with a real coefficient. */
  readonly pivot: Equation;
  /** Holds none of it. */
  readonly rest: Equation;
  /** The pivot equation, divided by that coefficient; not finite if it is zero. */
  readonly solved: Equation;
  readonly inverseLength: Real;
}

/** The Givens rotation that takes (p, q) to (length, 0). */
export interface Angle {
  readonly cosine: Num;
  readonly sine: Num;
  /** Infinite if the length is zero. */
  readonly inverseLength: Real;
}

/** For numbers of any size. */
export function angleOf(p: Num, q: Num): Angle {
  const size = p.size().add(q.size());
  const isZero = size.eq(0);
  const scale = scaleFor(size);
  const scaledP = Num.select(isZero, p.constant(1), p.scale(scale));
  const scaledQ = q.scale(scale);
  const inverse = scaledP.squaredModulus().add(scaledQ.squaredModulus()).sqrt().reciprocal();
  const inverseLength = isZero.select(Infinity, inverse.mul(scale));
  return { cosine: scaledP.scale(inverse), sine: scaledQ.scale(inverse), inverseLength };
}

/** The rotation of two equations that gathers `unknown` in one of them. */
export function rotate(
  top: Equation,
  bottom: Equation,
  unknown: Unknown,
  { cosine, sine, inverseLength } = angleOf(top[unknown]!, bottom[unknown]!),
): Rotated {
  const mix = (x: Num, y: Num): Equation => mapTerms((t) => combine(x, top[t], y, bottom[t]));
  const pivot = mix(cosine.conjugate(), sine.conjugate());
  return {
    pivot: { ...pivot, [unknown]: new Num(pivot[unknown]!.re) },
    rest: { ...mix(sine.neg(), cosine), [unknown]: undefined },
    solved: { ...scaled(pivot, inverseLength), [unknown]: undefined },
    inverseLength,
  };
}

/** An equation of the block before a seam, in the names of the block that spans it. */
export function beforeSeam({ last, after, ...others }: Equation): Equation {
  return { ...others, left: last, right: after };
}

function afterSeam({ before, first, ...others }: Equation): Equation {
  return { ...others, left: before, right: first };
}

export function merge(earlier: Pair, later: Pair): { pair: Pair; seam: Seam; inversePivot: Real } {
  const upper = rotate(beforeSeam(earlier[0]), beforeSeam(earlier[1]), "left");
  const lower = rotate(afterSeam(later[0]), afterSeam(later[1]), "left");
  const left = rotate(upper.pivot, lower.pivot, "left");
  const others = rotate(upper.rest, lower.rest, "right");
  const right = rotate(left.rest, others.pivot, "right");
  return {
    pair: [others.rest, right.rest],
    seam: { left: left.solved, right: right.solved },
    inversePivot: left.inverseLength.max(right.inverseLength),
  };
}

/** The unknown that `solved` gives, once all its others are known. */
function evaluate(solved: Equation, known: { readonly [U in Unknown]?: Num }): Num {
  let result = solved.value!;
  for (const [name, x] of Object.entries(known)) {
    const coefficient = solved[name as Unknown];
    if (coefficient !== undefined) result = result.subMul(coefficient, x);
  }
  return result;
}

/** Undoes a merge: the ends of the two blocks, from those of their union. */
export function unmerge(ends: Ends, seam: Seam): [earlier: Ends, later: Ends] {
  const right = evaluate(seam.right, ends);
  const left = evaluate(seam.left, { ...ends, right });
  return [
    { ...ends, last: left, after: right },
    { ...ends, before: left, first: right },
  ];
}

/** The same for a right side of zero, with each end multiplied by `factor`. */
export function unmergeProbe(ends: Ends, { left, right }: Seam, factor: number): [Ends, Ends] {
  const value = ends.first.constant(0);
  const smaller = recordOf(endNames, (name) => ends[name].scale(factor).flushed());
  return unmerge(smaller, { left: { ...left, value }, right: { ...right, value } });
}

/**
 * Solves the pair of a whole system, where x[−1] is x[n−1] and x[n] is x[0]. That serves an
 * ordinary system too, as a ring whose corners are zero. See `checkProbe` for the probe.
 * A null vector that is zero at the last row leaves the first pivot small, and not the last.
 */
export function solveRoot(pair: Pair): {
  ends: Ends;
  probe: Ends;
  lastPivot: Real;
  leastPivot: Real;
} {
  const sum = (a?: Num, b?: Num): Num | undefined => (b === undefined ? a : (a?.add(b) ?? b));
  const [top, bottom] = pair.map(({ before, first, last, after, value }) => {
    return { first: sum(first, after), last: sum(last, before), value };
  });
  const { solved, rest, inverseLength } = rotate(top, bottom, "first");
  const pivot = rest.last!;
  const endsFor = (value: Num, last: Num): Ends => {
    const first = evaluate({ ...solved, value }, { last });
    return { before: last, first, last, after: first };
  };
  return {
    ends: endsFor(solved.value!, rest.value!.div(pivot)),
    probe: endsFor(pivot.constant(0), pivot.reciprocal()),
    lastPivot: pivot.size(),
    leastPivot: pivot.size().min(inverseLength.reciprocal()),
  };
}
