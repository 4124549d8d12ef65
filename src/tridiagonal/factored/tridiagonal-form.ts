/** The form of a tridiagonal matrix. */
import type { DType } from "../../array/dtype.ts";
import { Operation } from "../../call/index.ts";
import type { Experience } from "../failure.ts";
import { systemCount } from "../operands.ts";
import type { Task } from "../schedule.ts";
import { tridiagonalSolver } from "../solver.ts";
import { noteTerms, notesPerDeterminant, termsOf } from "./determinant.ts";
import { Form, formOptions, type FormOptions, type Setting, type Term } from "./form.ts";
import type { Matrix } from "./matrix.ts";
import { tridiagonalRecorder } from "./records.ts";

const solving = new Operation<FormOptions<Task>, Experience>({
  ...tridiagonalSolver,
  options: formOptions,
});

export class TridiagonalForm extends Form<Task> {
  constructor(setting: Setting, source: Matrix, dtype: DType) {
    super(solving, tridiagonalRecorder, setting, source, dtype);
  }

  protected mayBeLopsided(): boolean {
    return this.onHost.largest("coupling").includes(Infinity);
  }

  determinants(): (system: number) => Term[] {
    const { device, threads, frame } = this.setting;
    const [lower, diagonal, upper] = this.diagonals;
    const notes = new Float64Array(systemCount(frame) * notesPerDeterminant);
    noteTerms({ device, threads, frame, matrix: { lower, diagonal, upper } }, notes, this.zeros());
    return (system) => termsOf(notes, system, frame);
  }
}
