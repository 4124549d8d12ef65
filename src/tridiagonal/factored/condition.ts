/**
 * Estimates of ‖A‖₁·‖A⁻¹‖₁ by Hager's method with Higham's safeguard: a climb of ‖A⁻¹x‖₁ over the
 * corners of the unit ball, in which a transposed solve gives the slope. All systems climb at once.
 * Each survey reads the last solution as its `rhs`, and writes the next right side.
 */
import { product } from "../../array/arithmetic.ts";
import type { DType } from "../../array/dtype.ts";
import { freshArray } from "../../device/index.ts";
import { f64, index, type Expr, type Index } from "../../kernel/index.ts";
import { modulusOf, Num, type Real } from "../math/numbers.ts";
import { defineSurvey, type Survey, type SurveyedSystem } from "../survey.ts";
import type { Form, Setting } from "./form.ts";

const maxSteps = 5;

/** `rose` and `moved` are 1 if the last step raised the estimate, and chose another corner. */
const note = { norm: 0, best: 1, rose: 2, corner: 3, moved: 4 } as const;
const noteCount = 5;

/** Right sides as small as the matrix keep the solutions of a tiny matrix in range. */
function sizeOf(system: SurveyedSystem): Real {
  return system.note(note.norm).min(1);
}

function fill(system: SurveyedSystem, entry: (row: Expr<Index>) => Real): void {
  const size = sizeOf(system);
  system.eachRow((row) => system.write(row, new Num(entry(row).mul(size))));
}

const startAtCentre = defineSurvey("centre", noteCount, (system) => {
  system.setNote(note.corner, system.field.real(-1));
  const share = system.share.rows.to(f64).reciprocal();
  fill(system, () => share);
});

/** Takes the 1-norm of a solution as an estimate, and leaves the conjugates of its signs. */
const measure = defineSurvey("measure", noteCount, (system) => {
  const { k, field } = system;
  const [size, sum] = [sizeOf(system), k.variable(field.real(0))];
  system.eachRow((row) => {
    const x = system.entry("rhs", row);
    const modulus = modulusOf(x);
    sum.update((sofar) => sofar.add(modulus));
    const sign = Num.select(modulus.eq(0), field.constant(1), x.div(new Num(modulus)));
    system.write(row, sign.conjugate().scale(size));
  });
  const [estimate, best] = [
    sum.get().div(size).mul(system.note(note.norm)),
    system.note(note.best),
  ];
  system.setNote(note.rose, estimate.gt(best).select(field.real(1), 0));
  system.setNote(note.best, estimate.max(best));
});

const goToSteepestCorner = defineSurvey("corner", noteCount, (system) => {
  const { k, field } = system;
  const [steepest, slope] = [k.variable(index, 0), k.variable(field.real(0))];
  system.eachRow((row) => {
    const modulus = modulusOf(system.entry("rhs", row));
    k.when(modulus.gt(slope.get()), () => {
      steepest.set(row);
      slope.set(modulus);
    });
  });
  const corner = steepest.get();
  const hasMoved = system.note(note.corner).ne(corner.to(f64));
  system.setNote(note.moved, hasMoved.select(field.real(1), 0));
  system.setNote(note.corner, corner.to(f64));
  fill(system, (row) => row.eq(corner).select(field.real(1), 0));
});

/** The safeguard: a vector of alternating signs and rising size. */
const alternate = defineSurvey("alternate", noteCount, (system) => {
  const rows = system.share.rows.to(f64);
  const [start, slope] = [rows, rows.mul(rows.sub(1))].map((x) => x.mul(1.5).reciprocal());
  fill(system, (row) => {
    const size = row.to(f64).mulAdd(slope, start);
    return row.and(1).eq(0).select(size, size.neg());
  });
});

/** From the forms of a matrix and of its transpose. */
export function estimateConditions(
  [form, transposed]: readonly Form[],
  dtype: DType,
  { device, threads, frame }: Setting,
): Float64Array<ArrayBuffer> {
  const { shape, axis } = frame;
  const [rhs, x] = [0, 1].map(() => freshArray(device, dtype, shape));
  const systems = product(shape.with(axis, 1));
  const notes = new Float64Array(systems * noteCount);
  // These surveys read no matrix.
  const subject = { device, threads, frame, matrix: { lower: 0, diagonal: 0, upper: 0 } };
  const survey = (step: Survey): void => step(subject, notes, x, rhs);
  const solveBy = (which: Form): void => which.solveOnHost(rhs, x);
  const isSet = (which: number): boolean =>
    notes.some((value, position) => position % noteCount === which && value === 1);
  const tryRightSides = (): void => {
    solveBy(form);
    survey(measure);
  };
  if (shape[axis] === 0) return new Float64Array(systems);
  transposed
    .largestRowSums()
    .forEach((norm, system) => (notes[system * noteCount + note.norm] = norm));
  survey(startAtCentre);
  tryRightSides();
  for (let step = 1; step < maxSteps && isSet(note.rose); step++) {
    solveBy(transposed);
    survey(goToSteepestCorner);
    if (!isSet(note.moved)) break;
    tryRightSides();
  }
  if (shape[axis] > 1) {
    survey(alternate);
    tryRightSides();
  }
  return new Float64Array(systems).map((_, system) => notes[system * noteCount + note.best]);
}
