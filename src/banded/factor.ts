import { isComplex, type DType } from "../array/dtype.ts";
import { copyOf } from "../call/index.ts";
import { HostMatrix, repeatedZero } from "../tridiagonal/any-band/host-matrix.ts";
import { labelOf } from "../tridiagonal/any-band/systems.ts";
import {
  Factorization,
  type Factored,
  type FactorOptions,
} from "../tridiagonal/factored/factorization.ts";
import { Form, formOptions, type Setting, type Term } from "../tridiagonal/factored/form.ts";
import type { Matrix } from "../tridiagonal/factored/matrix.ts";
import { TridiagonalForm } from "../tridiagonal/factored/tridiagonal-form.ts";
import { maxSpread } from "../tridiagonal/math/lopsided.ts";
import { systemCount } from "../tridiagonal/operands.ts";
import { determinantLaunch, notesPerDeterminant } from "./determinant.ts";
import { checkBanded, diagonalsOf, widened } from "./operands.ts";
import type { BandedMatrix, DTypeWithBand } from "./operands.ts";
import { bandRecorder, type RecordsTask } from "./records.ts";
import { operationsWith } from "./solver.ts";

const solvingBands = operationsWith({ options: formOptions });

class BandedForm extends Form<RecordsTask> {
  constructor(setting: Setting, source: Matrix, dtype: DType) {
    const [lower, upper] = [source.lower, source.diagonals.length - 1 - source.lower];
    super(
      solvingBands(lower, upper),
      bandRecorder({ lower, upper, block: 1 }),
      setting,
      source,
      dtype,
    );
  }

  protected mayBeLopsided(): boolean {
    const inverses = this.onHost.largest("inverseCoupling");
    return this.onHost.largest("coupling").some((size, i) => size * inverses[i] > maxSpread);
  }

  determinants(): (system: number) => Term[] {
    const { frame, diagonals, cpu, threads } = this.onHost;
    if (frame.shape.includes(0)) return () => [{ re: 1, im: 0, exponent: 0 }];
    const dtype = isComplex(this.dtype) ? "complex128" : "float64";
    const doubles = diagonals.map((each) => (each.dtype === dtype ? each : copyOf(each, dtype)));
    const notes = new Float64Array(systemCount(frame) * notesPerDeterminant);
    new HostMatrix(frame, doubles, cpu, threads).run({
      key: determinantLaunch,
      device: cpu,
      arrays: [repeatedZero(dtype, frame.shape)],
      more: [notes],
      launches: (systems, [ofNotes]) => [determinantLaunch(systems, threads, ofNotes)],
    });
    return (system) => {
      const [re, im, exponent] = notes.subarray(system * notesPerDeterminant);
      return [{ re, im, exponent }];
    };
  }
}

const banded: Factored = {
  maker: "factorBanded",
  newForm: (setting, source, dtype) =>
    new (source.diagonals.length === 3 && source.lower === 1 ? TridiagonalForm : BandedForm)(
      setting,
      source,
      dtype,
    ),
};

/**
 * Prepares banded matrices for many solves. It copies them, so later changes do not matter.
 *
 * @throws TridiagonalError if a matrix is singular to working precision, or not finite.
 */
export function factorBanded<M extends BandedMatrix>(
  matrix: M,
  options: FactorOptions = {},
): Factorization<DTypeWithBand<"float32", M>> {
  checkBanded(matrix);
  const full = widened(matrix);
  const band = { lower: full.lower.length, upper: full.upper.length, block: 1 };
  const diagonals = diagonalsOf(full);
  const names = diagonals.map((_, which) => labelOf({ band, hasBlocks: false }, which));
  return new Factorization(banded, { diagonals, names, lower: band.lower }, options);
}
