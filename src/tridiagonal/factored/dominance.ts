/** A matrix whose every row is clearly dominant is not singular, and needs no trial to show it. */
import type { Num, Real } from "../math/numbers.ts";
import { diagonalNames } from "../operands.ts";
import { defineSurvey } from "../survey.ts";

/** Far beyond the rounding of either precision, and so beyond any chain of balanced rows. */
const margin = 1 + 2 ** -16;
/** With squares within this of 1, no pivot of such a matrix leaves the range of either precision. */
const range = 2 ** 200;

/** At least (|a| + |c|)², with no root taken. */
function squaredSum(a: Num, c: Num): Real {
  if (a.im !== undefined) return a.squaredModulus().add(c.squaredModulus()).mul(2);
  const sum = a.size().add(c.size());
  return sum.mul(sum);
}

/** Sets its one note to 1 if some row is not clearly dominant. */
export const findWeakRow = defineSurvey("dominance", 1, (system) => {
  const { k } = system;
  system.eachRow((row) => {
    const [lower, diagonal, upper] = diagonalNames.map((name) => system.entry(name, row));
    const [own, others] = [diagonal.squaredModulus(), squaredSum(lower, upper)];
    const isDominant = own.gt(others.mulAdd(margin, 1 / range)).and(own.lt(range));
    k.when(isDominant.not(), () => {
      system.setNote(0, system.field.real(1));
      k.break();
    });
  });
});
