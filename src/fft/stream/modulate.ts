/** Multiplies a tile of a long line by a weight and a phase that depend on each element's index. */
import { tabulate } from "../../array/arithmetic.ts";
import { launch, table } from "../../device/index.ts";
import { buffer, defineKernel, family, index, u64 } from "../../kernel/index.ts";
import type { Expr, Float, U64 } from "../../kernel/index.ts";
import { loadComplex, rootArguments, rootAt, rootParameters, storeComplex } from "./elementwise.ts";
import { stretchOf, tileArguments, tileParameters } from "./elementwise.ts";
import type { TileWork, Workplace } from "./planning.ts";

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

const modulateKernel = family((type: Float, groupSize: number) => {
  const parameters = {
    ...tileParameters(type),
    ...rootParameters(type),
    ...{ numbers: buffer(u64), firstRow: index, firstColumn: index, rowLength: index },
    ...{ firstWeight: type, middleWeight: type, lastWeight: type },
  };
  return defineKernel({ name: "modulate", parameters, groupSize }, (k, p) => {
    const [period, quadratic, linear, constant, shift, first, last] = tabulate(7, (i) =>
      p.numbers.load(i),
    );
    const { row, source, target, forEachColumn } = stretchOf(k, p);
    const rowStart = row.add(p.firstRow).to(u64).mul(p.rowLength.to(u64));

    forEachColumn((column) => {
      const position = rowStart.add(column.add(p.firstColumn).to(u64));
      const n = position.add(shift);
      const slope = productModulo(n, quadratic, period).add(linear);
      const turns = productModulo(n, slope, period).add(constant).rem(period);
      const weight = position
        .eq(first)
        .select(p.firstWeight, position.eq(last).select(p.lastWeight, p.middleWeight));
      const value = loadComplex(source.at(column.mul(p.sourceColumnStep)));
      const modulated = value.mul(rootAt(p, turns)).scale(weight);
      storeComplex(target.at(column.mul(p.targetColumnStep)), modulated);
    });
  });
});

/** a·b mod m for numbers below 2⁴², in two steps that each stay inside 64 bits. */
function productModulo(a: Expr<U64>, b: Expr<U64>, m: Expr<U64>): Expr<U64> {
  const high = a.mul(b.shr(21)).rem(m);
  const low = a.mul(b.and(2 ** 21 - 1));
  return high.shl(21).add(low).rem(m);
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
  { device, threads }: Workplace,
  type: Float,
  { phase, weights }: Modulation,
  { axis, rowLength, origin = 0 }: Fold,
): TileWork {
  const { period } = phase;
  const residue = (value: number): number => ((value % period) + period) % period;
  const coefficients = [phase.quadratic, phase.linear, phase.constant, -origin].map(residue);
  const numbers = table(
    BigUint64Array.from([period, ...coefficients, origin, origin + weights.end], BigInt),
  );
  const kernel = modulateKernel(type, Math.min(256, device.target.maxGroupSize));
  const shared = {
    ...{ numbers, rowLength, ...rootArguments(type, period) },
    ...{ firstWeight: weights.first, middleWeight: weights.middle, lastWeight: weights.last },
  };
  return ({ start, shape }, from, to) => {
    const { groups, args } = tileArguments(shape, axis, from, to);
    const position = { firstRow: start[axis], firstColumn: start[axis + 1] };
    return [launch(kernel, { groups, threads }, { ...args, ...shared, ...position })];
  };
}
