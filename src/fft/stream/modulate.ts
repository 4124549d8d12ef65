/** Multiplies a tile of a long line by a weight and a phase that depend on each element's index. */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import type { Box } from "../../array/box.ts";
import { Layout } from "../../array/layout.ts";
import {
  launch,
  outerArguments,
  outerOffsets,
  outerParameters,
  table,
} from "../../device/index.ts";
import type { Launch, StridedPlace, Table } from "../../device/index.ts";
import { buffer, defineKernel, family, floatOf, index, u64 } from "../../kernel/index.ts";
import type { Buffer, Expr, Float, Index, Target, U64 } from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import { floatsOf, rootTable } from "../math/roots.ts";

/** Element n is multiplied by its weight and by exp(2πi·(quadratic·n² + linear·n + constant) / period). */
export interface Modulation {
  /** Whole numbers, with a period below 2⁴¹. */
  readonly phase: { period: number; quadratic: number; linear: number; constant: number };
  readonly weights: Weights;
}

export interface Weights {
  readonly first: number;
  readonly middle: number;
  readonly last: number;
  /** The index of the last element. */
  readonly end: number;
}

const columnsPerGroup = 1024;

const modulateKernel = family((type: Float, groupSize: number) => {
  const parameters = {
    ...{ source: buffer(type), sourceRowStep: index, sourceColumnStep: index },
    ...{ target: buffer(type), targetRowStep: index, targetColumnStep: index },
    ...{ firstRow: index, rows: index, firstColumn: index, columns: index, rowLength: index },
    ...{ numbers: buffer(u64), coarse: buffer(type), fine: buffer(type), fineBits: index },
    ...{ firstWeight: type, middleWeight: type, lastWeight: type },
    ...outerParameters,
  };
  return defineKernel({ name: "modulate", parameters, groupSize }, (k, p) => {
    const [period, quadratic, linear, constant, shift, first, last] = tabulate(7, (i) =>
      p.numbers.load(i),
    );
    const across = p.columns.add(columnsPerGroup - 1).div(columnsPerGroup);
    const start = k.group.rem(across).mul(columnsPerGroup);
    const row = k.group.div(across).rem(p.rows);
    const outer = outerOffsets(k, p, k.group.div(across.mul(p.rows)));
    const source = p.source.at(row.mulAdd(p.sourceRowStep, outer.from));
    const target = p.target.at(row.mulAdd(p.targetRowStep, outer.to));
    const rowStart = row.add(p.firstRow).to(u64).mul(p.rowLength.to(u64));

    const modulate = (column: Expr<Index>): void => {
      const position = rowStart.add(column.add(p.firstColumn).to(u64));
      const n = position.add(shift);
      const slope = productModulo(n, quadratic, period).add(linear);
      const turns = productModulo(n, slope, period).add(constant).rem(period);
      const high = turns.shr(p.fineBits);
      const low = turns.sub(high.shl(p.fineBits));
      const phase = loadComplex(p.coarse, high.to(index).mul(2)).mul(
        loadComplex(p.fine, low.to(index).mul(2)),
      );
      const weight = position
        .eq(first)
        .select(p.firstWeight, position.eq(last).select(p.lastWeight, p.middleWeight));
      const { re, im } = loadComplex(source, column.mul(p.sourceColumnStep))
        .mul(phase)
        .scale(weight);
      const place = target.at(column.mul(p.targetColumnStep));
      place.store(0, re);
      place.store(1, im);
    };
    const stop = start.add(columnsPerGroup).min(p.columns);
    k.loop(start.add(k.thread.to(index)), stop, modulate, { step: groupSize });
  });
});

/** a·b mod m for numbers below 2⁴², in two steps that each stay inside 64 bits. */
function productModulo(a: Expr<U64>, b: Expr<U64>, m: Expr<U64>): Expr<U64> {
  const high = a.mul(b.shr(21)).rem(m);
  const low = a.mul(b.and(2 ** 21 - 1));
  return high.shl(21).add(low).rem(m);
}

function loadComplex(values: Buffer<Float>, position: Expr<Index>): Complex {
  return new Complex(values.load(position), values.load(position.add(1)));
}

/** A line folded into rows of `rowLength` along `axis` and the axis after it. */
export interface Fold {
  readonly axis: number;
  readonly rowLength: number;
  /** The line's index 0 lies this many elements into the fold. */
  readonly origin?: number;
}

/** Prepares the tables once, and gives the launch for each tile. Both sides are complex. */
export function modulator(
  target: Target,
  threads: number,
  { phase, weights }: Modulation,
  { axis, rowLength, origin = 0 }: Fold,
): (tile: Box, from: StridedPlace, to: StridedPlace) => Launch {
  const { period } = phase;
  const residue = (value: number): number => ((value % period) + period) % period;
  const coefficients = [phase.quadratic, phase.linear, phase.constant, -origin].map(residue);
  const numbers = table(
    BigUint64Array.from([period, ...coefficients, origin, origin + weights.end], BigInt),
  );
  const fineBits = Math.ceil(Math.log2(period) / 2);
  let roots: { coarse: Table; fine: Table } | undefined;

  return ({ start, shape }, from, to) => {
    const type = floatOf(to.dtype);
    const rootsBy = (step: number, count: number): Table =>
      table(
        floatsOf(
          type,
          rootTable(count, period, (j) => j * step),
        ),
      );
    roots ??= {
      coarse: rootsBy(2 ** fineBits, ceilDiv(period, 2 ** fineBits)),
      fine: rootsBy(1, 2 ** fineBits),
    };
    const [sourceSteps, targetSteps] = [from, to].map(({ stride }) =>
      stride.map((step) => 2 * step),
    );
    const dimensions = [...Layout.of(shape, sourceSteps, targetSteps).dimensions];
    const [rows, columns] = dimensions.splice(axis, 2);
    const outer = new Layout(dimensions).merged();
    const groups = outer.size * rows.length * ceilDiv(columns.length, columnsPerGroup);
    return launch(
      modulateKernel(type, Math.min(256, target.maxGroupSize)),
      { groups, threads },
      {
        ...{ source: from.start, sourceRowStep: rows.from, sourceColumnStep: columns.from },
        ...{ target: to.start, targetRowStep: rows.to, targetColumnStep: columns.to },
        ...{ firstRow: start[axis], rows: rows.length, rowLength },
        ...{ firstColumn: start[axis + 1], columns: columns.length, numbers, ...roots, fineBits },
        ...{ firstWeight: weights.first, middleWeight: weights.middle, lastWeight: weights.last },
        ...outerArguments(outer.dimensions),
      },
    );
  };
}
