/** A matrix whose every row is clearly dominant is not singular, and needs no trial to show it. */
import { defineSurvey } from "./survey.ts";

/** Far beyond the rounding of either precision, and so beyond any chain of balanced rows. */
const margin = 1 + 2 ** -16;
/** Within this of 1, no pivot of such a matrix leaves the range of either precision. */
const range = 2 ** 100;

/** Notes how many rows are not clearly dominant. */
export const countWeakRows = defineSurvey("dominance", 1, (system) => {
  const weakRows = system.k.variable(system.field.real(0));
  system.eachRow((row) => {
    // A square that overflows or underflows leaves its row weak, or is too small to matter.
    const [a, b, c] = (["lower", "diagonal", "upper"] as const).map((name) =>
      system.entry(name, row).modulus(),
    );
    const isStrong = a
      .add(c)
      .mulAdd(margin, 1 / range)
      .lt(b)
      .and(b.lt(range));
    system.k.when(isStrong.not(), () => weakRows.update((count) => count.add(1)));
  });
  system.setNote(0, weakRows.get());
});
