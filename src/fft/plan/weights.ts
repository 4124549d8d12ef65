/**
 * Roots of unity from two short tables, for kernels that look up one root at a time. A GPU's own
 * sines would triple the error.
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { BoundedCache } from "../../array/bounded-cache.ts";
import { table, type LaunchArguments, type Table } from "../../device/index.ts";
import { buffer, index, u32 } from "../../kernel/index.ts";
import type { BufferParameter, Expr, Float, Integer, Staged, U32 } from "../../kernel/index.ts";
import type { Sign, Twiddle } from "./problem.ts";
import { loadPair, type Complex } from "../math/complex.ts";
import type { Progression } from "../math/reductions.ts";
import { floatsOf, root, rootTable } from "../math/roots.ts";

/** Up to this many weights are listed one by one. */
const listedCount = 4096;

const tables = new BoundedCache<string, Table>(2 ** 25, ({ data }) => data.byteLength + 2 ** 12);

/** Plans that need the same table share it, on the host and on the device. */
export function sharedTable(type: Float, key: unknown[], make: () => Float64Array): Table {
  return tables.obtain(JSON.stringify([type.name, key]), () => table(floatsOf(type, make())));
}

export type WeightParameters = { weights: BufferParameter<Float>; fineBits: U32 };

export function weightParameters(type: Float): WeightParameters {
  return { weights: buffer(type), fineBits: u32 };
}

/** The weights of so many iterations: 2^fineBits small turns, less one, and then the coarse roots. */
export function weightArguments(
  type: Float,
  { first, step, total, hasFourthPowers }: Progression = { first: 0, step: 0, total: 1 },
  iterations = 1,
): LaunchArguments<WeightParameters> {
  const count = hasFourthPowers === true ? 4 * iterations : iterations;
  const fineBits = count <= listedCount ? 0 : Math.floor(Math.log2(count) / 2);
  const fineCount = 2 ** fineBits;
  const coarseCount = ceilDiv(count, fineCount);
  const weights = sharedTable(type, [first, step, total, count], () => {
    const values = new Float64Array(2 * (fineCount + coarseCount));
    for (let j = 0; j < fineCount; j++) {
      // cos x − 1 is −2·sin²(x/2), which loses nothing to cancellation.
      values[2 * j] = -2 * root(j * step, 2 * total).im ** 2;
      values[2 * j + 1] = root(j * step, total).im;
    }
    values.set(
      rootTable(coarseCount, total, (j) => first + j * fineCount * step),
      2 * fineCount,
    );
    return values;
  });
  return { weights, fineBits };
}

/** Weight k·c is the twiddle of output k in column c, the twiddle's offset included. */
export function twiddleArguments(
  type: Float,
  { axis, offset, total }: Twiddle,
  sign: Sign,
  length: number,
  batch: readonly number[],
): LaunchArguments<WeightParameters> {
  const count = Math.max(total, length * (offset + batch[axis]));
  return weightArguments(type, { first: 0, step: sign, total }, count);
}

/** coarse + coarse·(fine − 1) is nearly as accurate as one rounded root. */
export function weightAt(
  { weights, fineBits }: Staged<WeightParameters>,
  j: Expr<Integer>,
): Complex {
  const fineCount = fineBits.constant(1).shl(fineBits);
  const low = j.to(u32).and(fineCount.sub(1));
  const high = j.shr(fineBits).to(u32).add(fineCount);
  const [fine, coarse] = [low, high].map((entry) => loadPair(weights.at(entry.to(index).mul(2))));
  return coarse.add(coarse.mul(fine));
}
