/** The form of a tridiagonal matrix. A short one on a CPU keeps its elimination on record. */
import { product } from "../../array/arithmetic.ts";
import type { DType, FloatArray } from "../../array/dtype.ts";
import { Operation, type AnyArray } from "../../call/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import type { Experience } from "../failure.ts";
import { systemCount } from "../operands.ts";
import { tridiagonalOptions, tridiagonalSolver } from "../solver.ts";
import { noteTerms, notesPerDeterminant, termsOf } from "./determinant.ts";
import { Form, type FormCall, type FormOptions, type Setting, type Term } from "./form.ts";
import type { Matrix } from "./matrix.ts";
import { emptyRecords, maxRecordedRows, maxRepeatedSystems, record, repeat } from "./records.ts";

const solving = new Operation<FormOptions, Experience>({
  ...tridiagonalSolver,
  options: { ...tridiagonalOptions, firstMethod: true, task: true, writesNotes: true },
});

export class TridiagonalForm extends Form {
  /** The number of rows, if this process holds all of just one matrix. Otherwise infinite. */
  readonly #loneRows: number;
  readonly #mayRecord: boolean;
  #records?: FloatArray;

  constructor(setting: Setting, source: Matrix, dtype: DType) {
    super(solving, setting, source, dtype);
    const { device, frame, cluster } = setting;
    const rows = frame.shape[frame.axis];
    const isLone = cluster === undefined && rows > 0 && product(frame.shape) === rows;
    this.#loneRows = isLone ? rows : Infinity;
    this.#mayRecord =
      this.#loneRows <= maxRecordedRows && !frame.joins.before && !hasThreadGroups(device.target);
  }

  determinants(): (system: number) => Term[] {
    const { device, threads, frame } = this.setting;
    const [lower, diagonal, upper] = this.diagonals;
    const notes = new Float64Array(systemCount(frame) * notesPerDeterminant);
    noteTerms({ device, threads, frame, matrix: { lower, diagonal, upper } }, notes, this.zeros());
    return (system) => termsOf(notes, system, frame);
  }

  protected override trySolving(): void {
    if (this.#mayRecord) this.#record();
    else super.trySolving();
  }

  protected override call(
    rhs: AnyArray,
    length: number,
    out: AnyArray | undefined,
    axis?: number,
  ): FormCall {
    if (!this.#mayRecord || length > maxRepeatedSystems * this.#loneRows)
      return super.call(rhs, length, out, axis);
    const { device, threads } = this.setting;
    const [lower, diagonal, upper] = this.diagonals;
    const inputs = [lower, diagonal, upper, rhs, this.#records ?? this.#record()];
    return [inputs, [out], { device, threads, axis, task: repeat }];
  }

  #record(): FloatArray {
    const { device, frame } = this.setting;
    const records = emptyRecords(device, this.dtype, this.#loneRows);
    const [inputs, , options] = super.call(this.zeros(), this.#loneRows, undefined, frame.axis);
    this.run([
      [...inputs, records],
      [undefined, records],
      Object.assign(options, { task: record, writesNotes: true }),
    ]);
    return (this.#records = records);
  }
}
