/**
 * Determinants by the recurrence of leading minors, in float64 with a separate exponent. Row j
 * takes (u, v) to (diagonal·u − lower·v, upper·u). An ordinary determinant is the last u from
 * (1, 0). A periodic one is the trace of that map, less (−1)ⁿ(Π lower + Π upper).
 *
 * Each step waits for the one before, so a second lane comes up from the last row meanwhile, with
 * `lower` and `upper` changing places. Where they meet, u·u′ − v·v′ joins them.
 */
import { f64, pack, u64, type Expr, type Index } from "../../kernel/index.ts";
import { Field, Num, scaleFor, type Real } from "../math/numbers.ts";
import { inRegisters } from "../math/strip.ts";
import { mapDiagonals, type Diagonals } from "../operands.ts";
import { defineSurvey, type SurveyedSystem } from "./survey.ts";

/** A term is noted as re, im and the exponent of (re + i·im)·2^exponent. */
const termLength = 3;
export const notesPerDeterminant = 4 * termLength;

/** A step that leaves the minors further than this from 1 is taken again, scaled. */
const range = 2 ** 400;

type Minors = Record<"u" | "v", Num>;

function advance({ u, v }: Minors, { lower, diagonal, upper }: Diagonals<Num>): Minors {
  return { u: lower.neg().mul(v).subMul(diagonal.neg(), u), v: upper.mul(u) };
}

/** Of a power of two. */
function exponentOf(scale: Real): Real {
  return scale.bitcast(u64).shr(52).to(f64).sub(1023);
}

/** The minors with their larger one near 1, and the exponent that was taken out for that. */
function normalized({ u, v }: Minors): [Minors, Real] {
  const scale = scaleFor(u.size().max(v.size()));
  return [{ u: u.scale(scale), v: v.scale(scale) }, exponentOf(scale).neg()];
}

function advanceScaled(minors: Minors, row: Diagonals<Num>): [Minors, Real] {
  const [old, exponent] = normalized(minors);
  const scale = scaleFor(row.lower.size().max(row.diagonal.size()).max(row.upper.size()));
  const scaledRow = mapDiagonals(row, (entry) => entry.scale(scale));
  return [advance(old, scaledRow), exponent.sub(exponentOf(scale))];
}

function noteMinors(
  system: SurveyedSystem,
  term: number,
  start: keyof Minors,
  rowAt: (row: Expr<Index>) => Diagonals<Num>,
): void {
  const { k, field, share } = system;
  const both = new Field(k, field.parts === 2 ? "complex128" : "float64", 2);
  const [u, v] = ["u", "v"].map((name) => both.constant(Number(name === start)));
  const [minors, exponents] = [inRegisters(both, { u, v }), k.variable(both.real(0))];
  const half = share.rows.shr(1);
  k.loop(0, half, (position) => {
    const [top, bottom] = [rowAt(position), rowAt(share.rows.sub(1).sub(position))];
    const turned = { ...bottom, lower: bottom.upper, upper: bottom.lower };
    const row = mapDiagonals(top, (entry, name) =>
      both.make((part) => pack([field.split(entry)[part], field.split(turned[name])[part]])),
    );
    const old = minors.get();
    const next = advance(old, row);
    minors.set(next);
    const size = next.u.size().add(next.v.size());
    const isInRange = size.lt(range).and(size.gt(1 / range));
    // The size of a complex number may pass over a NaN, which two overflows can make.
    const isSound = field.parts === 1 ? isInRange : isInRange.and(next.u.add(next.v).isFinite());
    k.when(isSound.not().any(), () => {
      const [scaled, exponent] = advanceScaled(old, row);
      minors.set(scaled);
      exponents.update((sum) => sum.add(exponent));
    });
  });

  const [ends, lastExponents] = normalized(minors.get());
  const [above, below] = [0, 1].map((lane) => {
    const [u, v] = [ends.u, ends.v].map(({ re, im }) => new Num(re.lane(lane), im?.lane(lane)));
    return { u, v };
  });
  const sums = exponents.get().add(lastExponents);
  const [top, exponent] = [inRegisters(field, above), k.variable(sums.lane(0).add(sums.lane(1)))];
  k.when(share.rows.and(1).eq(1), () => {
    const [scaled, more] = advanceScaled(above, rowAt(half));
    top.set(scaled);
    exponent.update((sum) => sum.add(more));
  });
  const joined = top.get().u.mul(below.u).subMul(top.get().v, below.v);
  const { re, im = field.real(0) } = start === "u" ? joined : joined.neg();
  [re, im, exponent.get()].forEach((value, which) =>
    system.setNote(term * termLength + which, value),
  );
}

/** Notes the terms of each determinant. Only a periodic one has more than the first. */
export const noteTerms = defineSurvey("determinant", notesPerDeterminant, (system) => {
  const rowAt = (row: Expr<Index>): Diagonals<Num> => ({
    lower: system.entry("lower", row),
    diagonal: system.entry("diagonal", row),
    upper: system.entry("upper", row),
  });
  noteMinors(system, 0, "u", rowAt);
  system.k.when(system.share.lowerStart.eq(0), () => {
    noteMinors(system, 1, "v", rowAt);
    const zero = system.field.constant(0);
    (["lower", "upper"] as const).forEach((name, which) =>
      noteMinors(system, 2 + which, "u", (row) => {
        return { lower: zero, diagonal: system.entry(name, row), upper: zero };
      }),
    );
  });
});

/** One system's determinant as sign·exp(logAbs), where the sign has modulus 1, or is 0. */
export function logDeterminantOf(
  notes: Float64Array,
  system: number,
  { rows, periodic }: { rows: number; periodic: boolean },
): { sign: [re: number, im: number]; logAbs: number } {
  const cornerSign = rows % 2 === 0 ? -1 : 1;
  const terms = (periodic && rows > 0 ? [1, 1, cornerSign, cornerSign] : [1])
    .map((sign, term) => {
      const at = system * notesPerDeterminant + term * termLength;
      return { re: sign * notes[at], im: sign * notes[at + 1], exponent: notes[at + 2] };
    })
    .filter(({ re, im }) => re !== 0 || im !== 0);
  const exponent = Math.max(...terms.map((term) => term.exponent));
  const [re, im] = (["re", "im"] as const).map((part) =>
    terms.reduce((sum, term) => sum + term[part] * 2 ** (term.exponent - exponent), 0),
  );
  const modulus = Math.hypot(re, im);
  if (modulus === 0) return { sign: [0, 0], logAbs: -Infinity };
  return { sign: [re / modulus, im / modulus], logAbs: Math.log(modulus) + exponent * Math.LN2 };
}
