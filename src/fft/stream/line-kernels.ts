/** The two element-wise kernels of a long line, which is folded along an axis and the next. */
import { tabulate } from "../../array/arithmetic.ts";
import { LoopNest } from "../../array/loop-nest.ts";
import { boxGrid, boxParameters, forEachInTile } from "../../device/box-grid.ts";
import { sourceAt, targetAt, tileOfGroup, type TiledBox } from "../../device/box-grid.ts";
import { launch, table, type StridedPlace } from "../../device/index.ts";
import { buffer, defineKernel, family, groupSizeOf, index, u64 } from "../../kernel/index.ts";
import type { Expr, Float, U64 } from "../../kernel/index.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import { mirrorButterfly } from "../math/maps.ts";
import type { LineMap } from "../math/reductions.ts";
import { weightArguments, weightAt, weightParameters } from "../plan/weights.ts";
import type { Modulation } from "./embedding.ts";
import type { TileWork, Workplace } from "./planning.ts";

function parametersOf(type: Float) {
  return { ...boxParameters(type, type), ...weightParameters(type), numbers: buffer(u64) };
}

/** Each workgroup takes a run of one row. */
function boxOf(
  shape: readonly number[],
  axis: number,
  from: StridedPlace,
  to: StridedPlace,
): TiledBox {
  const dimensions = [...LoopNest.of(shape, from.stride, to.stride).dimensions];
  const [rows, columns] = dimensions.splice(axis, 2);
  return { rows, columns, outer: new LoopNest(dimensions).merged().dimensions, tile: [1, 1024] };
}

const modulateKernel = family("fft modulate", (type: Float, groupSize: number) => {
  const parameters = {
    ...parametersOf(type),
    firstRow: index,
    firstColumn: index,
    rowLength: index,
    firstGain: type,
    middleGain: type,
    lastGain: type,
  };
  return defineKernel({ name: "modulate", parameters, groupSize }, (k, p) => {
    const [period, quadratic, linear, constant, shift, first, last] = tabulate(7, (i) =>
      p.numbers.load(i),
    );
    const tile = tileOfGroup(k, p);
    const rowStart = tile.firstRow.add(p.firstRow).to(u64).mul(p.rowLength.to(u64));
    const start = rowStart.add(tile.firstColumn.add(p.firstColumn).to(u64));
    forEachInTile(k, tile, (_, column) => {
      const position = start.add(column.to(u64));
      const n = position.add(shift);
      const slope = productModulo(n, quadratic, period).add(linear);
      const turns = productModulo(n, slope, period).add(constant).rem(period);
      const laterGain = position.eq(last).select(p.lastGain, p.middleGain);
      const gain = position.eq(first).select(p.firstGain, laterGain);
      const value = loadPair(sourceAt(tile, 0, column));
      storePair(targetAt(tile, 0, column), value.mul(weightAt(p, turns)).scale(gain));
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
  { phase, gains, length }: Modulation,
  { axis, rowLength, origin = 0 }: Fold,
): TileWork {
  const { period } = phase;
  const residue = (value: number): number => ((value % period) + period) % period;
  const coefficients = [phase.quadratic, phase.linear, phase.constant, -origin].map(residue);
  const words = [period, ...coefficients, origin, origin + length - 1];
  const numbers = table(BigUint64Array.from(words, BigInt));
  const weights = weightArguments(type, { first: 0, step: 1, total: period }, period);
  const [firstGain, middleGain, lastGain] = gains;
  const shared = { ...weights, numbers, rowLength, firstGain, middleGain, lastGain };
  const kernel = modulateKernel(type, groupSizeOf(device.target));
  return ({ start, shape }, from, to) => {
    const { groups, args } = boxGrid(boxOf(shape, axis, from, to), from, to);
    const position = { firstRow: start[axis], firstColumn: start[axis + 1] };
    return [launch(kernel, { groups, threads }, { ...args, ...shared, ...position })];
  };
}

const mirrorKernel = family("fft mirror", (type: Float, name: LineMap["name"], groupSize: number) =>
  defineKernel({ name, parameters: parametersOf(type), groupSize }, (k, p) => {
    const tile = tileOfGroup(k, p);
    const start = p.numbers.load(0).add(tile.firstColumn.to(u64));
    const lastColumn = p.columns.sub(tile.firstColumn.mul(2)).sub(1);
    forEachInTile(k, tile, (_, column) => {
      const [j, opposite] = [start.add(column.to(u64)), lastColumn.sub(column)];
      const pair = [sourceAt(tile, 0, column), sourceAt(tile, 1, opposite)].map(loadPair);
      // At j = 0 a half spectrum is real, whatever the caller stored, and a whole one wraps around.
      const [low, high] = pair.map(({ re, im }) => {
        const atZero = name === "tangle" ? Complex.real(re) : pair[0];
        return new Complex(j.eq(0).select(atZero.re, re), j.eq(0).select(atZero.im, im));
      });
      const [first, second] = mirrorButterfly(low, high, weightAt(p, j));
      storePair(targetAt(tile, 0, column), first);
      storePair(targetAt(tile, 1, opposite), second);
    });
  }),
);

/** The map "untangle" or "tangle", on tiles of two rows as `Placement.mirrored` gives them. */
export function untangler(
  { device, threads }: Workplace,
  type: Float,
  map: LineMap,
  axis: number,
): TileWork {
  const kernel = mirrorKernel(type, map.name, groupSizeOf(device.target));
  const weights = weightArguments(type, map.weights, map.iterations);
  return ({ start, shape }, from, to) => {
    const { groups, args } = boxGrid(boxOf(shape.with(axis, 1), axis, from, to), from, to);
    const numbers = table(BigUint64Array.of(BigInt(start[axis + 1])));
    return [launch(kernel, { groups, threads }, { ...args, ...weights, numbers })];
  };
}
