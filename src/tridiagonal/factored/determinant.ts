/**
 * Determinants by the recurrence of leading minors, in float64 with a separate exponent. Row j
 * takes (u, v) to (diagonal·u − lower·v, upper·u). An ordinary determinant is the last u from
 * (1, 0). A periodic one is the trace of that map, less (−1)ⁿ(Π lower + Π upper).
 */
import { f64, index, u64, type Expr, type Index } from "../../kernel/index.ts";
import { scaleFor, type Num, type Real } from "../math/numbers.ts";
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
function exponentOf(scale: Real): Expr<Index> {
  return scale.bitcast(u64).shr(52).to(index).sub(1023);
}

function noteMinors(
  system: SurveyedSystem,
  term: number,
  start: keyof Minors,
  rowAt: (row: Expr<Index>) => Diagonals<Num>,
): void {
  const { k, field } = system;
  const [u, v] = ["u", "v"].map((name) => field.constant(Number(name === start)));
  const minors = inRegisters(field, { u, v });
  const exponent = k.variable(index, 0);
  system.eachRow((position) => {
    const [old, row] = [minors.get(), rowAt(position)];
    const next = advance(old, row);
    const advanceScaled = (): void => {
      const own = scaleFor(old.u.size().max(old.v.size()));
      const scale = scaleFor(row.lower.size().max(row.diagonal.size()).max(row.upper.size()));
      const scaledRow = mapDiagonals(row, (entry) => entry.scale(scale));
      minors.set(advance({ u: old.u.scale(own), v: old.v.scale(own) }, scaledRow));
      exponent.update((sum) => sum.sub(exponentOf(own)).sub(exponentOf(scale)));
    };
    const size = next.u.size().add(next.v.size());
    const isInRange = size.lt(range).and(size.gt(1 / range));
    // The size of a complex number may pass over a NaN, which two overflows can make.
    const isSound = field.parts === 1 ? isInRange : isInRange.and(next.u.add(next.v).isFinite());
    k.when(isSound, () => minors.set(next), advanceScaled);
  });
  const { re, im = field.real(0) } = minors.get()[start];
  [re, im, exponent.get().to(f64)].forEach((value, which) =>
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
