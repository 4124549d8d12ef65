/** What the kernels that visit each element of a long line's tile share: their grid, and roots. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { LoopNest } from "../../array/loop-nest.ts";
import { outerArguments, outerOffsets, outerParameters, table } from "../../device/index.ts";
import type { LaunchArguments, StridedPlace, Table } from "../../device/index.ts";
import { buffer, index } from "../../kernel/index.ts";
import type {
  Buffer,
  BufferParameter,
  Builder,
  Expr,
  Float,
  Index,
  Staged,
  U64,
} from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import { floatsOf, rootTable } from "../math/roots.ts";

const columnsPerGroup = 1024;

type Side = "source" | "target";

/** Two complex tiles of rows and columns, among any other axes. Steps count floats. */
type TileParameters = typeof outerParameters &
  Record<Side, BufferParameter<Float>> &
  Record<`${Side}${"Row" | "Column"}Step` | "rows" | "columns", Index>;

export function tileParameters(type: Float): TileParameters {
  return {
    ...{ source: buffer(type), sourceRowStep: index, sourceColumnStep: index },
    ...{ target: buffer(type), targetRowStep: index, targetColumnStep: index },
    ...{ rows: index, columns: index, ...outerParameters },
  };
}

/** The rows run along `axis`, and the columns along the next. */
export function tileArguments(
  shape: readonly number[],
  axis: number,
  from: StridedPlace,
  to: StridedPlace,
): { groups: number; args: LaunchArguments<TileParameters> } {
  const [fromSteps, toSteps] = [from, to].map(({ stride }) => stride.map((step) => 2 * step));
  const dimensions = [...LoopNest.of(shape, fromSteps, toSteps).dimensions];
  const [rows, columns] = dimensions.splice(axis, 2);
  const outer = new LoopNest(dimensions).merged();
  const args = {
    ...{ source: from.start, sourceRowStep: rows.from, sourceColumnStep: columns.from },
    ...{ target: to.start, targetRowStep: rows.to, targetColumnStep: columns.to },
    ...{ rows: rows.length, columns: columns.length, ...outerArguments(outer.dimensions) },
  };
  return { groups: outer.size * rows.length * ceilDiv(columns.length, columnsPerGroup), args };
}

/** One workgroup's share of a row. `source` and `target` are the row's starts. */
interface Stretch {
  readonly row: Expr<Index>;
  readonly source: Buffer<Float>;
  readonly target: Buffer<Float>;
  readonly forEachColumn: (visit: (column: Expr<Index>) => void) => void;
}

export function stretchOf(k: Builder, p: Staged<TileParameters>): Stretch {
  const across = p.columns.add(columnsPerGroup - 1).div(columnsPerGroup);
  const start = k.group.rem(across).mul(columnsPerGroup);
  const stop = start.add(columnsPerGroup).min(p.columns);
  const row = k.group.div(across).rem(p.rows);
  const outer = outerOffsets(k, p, k.group.div(across.mul(p.rows)));
  return {
    row,
    source: p.source.at(row.mulAdd(p.sourceRowStep, outer.from)),
    target: p.target.at(row.mulAdd(p.targetRowStep, outer.to)),
    forEachColumn: (visit) =>
      k.loop(start.add(k.thread.to(index)), stop, visit, { step: k.groupSize }),
  };
}

type RootParameters = Record<"coarse" | "fine", BufferParameter<Float>> & { fineBits: Index };

export function rootParameters(type: Float): RootParameters {
  return { coarse: buffer(type), fine: buffer(type), fineBits: index };
}

/** exp(sign·2πi·j / period) as a product of entries from two tables of about √period. */
export function rootArguments(
  type: Float,
  period: number,
  sign = 1,
): LaunchArguments<RootParameters> {
  const fineBits = Math.ceil(Math.log2(period) / 2);
  const rootsBy = (step: number, count: number): Table => {
    const roots = rootTable(count, period, (j) => sign * j * step);
    return table(floatsOf(type, roots));
  };
  const coarse = rootsBy(2 ** fineBits, ceilDiv(period, 2 ** fineBits));
  return { coarse, fine: rootsBy(1, 2 ** fineBits), fineBits };
}

export function rootAt(
  { coarse, fine, fineBits }: Staged<RootParameters>,
  turns: Expr<U64>,
): Complex {
  const high = turns.shr(fineBits);
  const low = turns.sub(high.shl(fineBits));
  const [first, second] = [coarse.at(high.to(index).mul(2)), fine.at(low.to(index).mul(2))];
  return loadComplex(first).mul(loadComplex(second));
}

export function loadComplex(place: Buffer<Float>): Complex {
  return new Complex(place.load(0), place.load(1));
}

export function storeComplex(place: Buffer<Float>, { re, im }: Complex): void {
  place.store(0, re);
  place.store(1, im);
}
