/** A batch of any rank behind one counter, and where each of its members lies in several arrays. */
import type { Builder } from "./builder.ts";
import { buffer, type Staged } from "./define.ts";
import type { Expr } from "./lanes.ts";
import { index, u64, type Index } from "./types.ts";

/** One loop over a batch, with a stride in each array, in whatever unit the kernel wants. */
export interface BatchLoop<Name extends string> {
  readonly length: number;
  readonly strides: Readonly<Record<Name, number>>;
}

/** Spread these into a kernel's parameters. */
export const batchParameters = { loops: buffer(u64), rank: index };

/** Their values, for loops listed fastest first. Each loop is its length and then its strides. */
export function encodeBatch<Name extends string>(
  names: readonly Name[],
  loops: readonly BatchLoop<Name>[],
): { loops: BigUint64Array; rank: number } {
  const rows = loops.map(({ length, strides }) => [length, ...names.map((name) => strides[name])]);
  if (rows.length === 0) rows.push([1, ...names.map(() => 0)]);
  return { loops: BigUint64Array.from(rows.flat(), BigInt), rank: rows.length };
}

/**
 * The offsets of the batch's `member`-th member, which must exist. The slowest loop takes what is
 * left of the number, so a batch of one loop costs no division.
 */
export function batchOffsets<Name extends string>(
  k: Builder,
  { loops, rank }: Staged<typeof batchParameters>,
  names: readonly Name[],
  member: Expr<Index>,
): Record<Name, Expr<Index>> {
  const field = (loop: Expr<Index>, position: number): Expr<Index> =>
    loops.load(loop.mul(1 + names.length).add(position)).to(index);
  const rest = k.variable(member);
  const sums = names.map(() => k.variable(index, 0));
  const slowest = rank.sub(1);
  k.loop(0, slowest, (loop) => {
    const [number, length] = [rest.get(), field(loop, 0)];
    const quotient = number.div(length);
    const coordinate = number.sub(quotient.mul(length));
    rest.set(quotient);
    sums.forEach((sum, i) => sum.update((old) => coordinate.mulAdd(field(loop, 1 + i), old)));
  });
  const offsets = sums.map((sum, i) => rest.get().mulAdd(field(slowest, 1 + i), sum.get()));
  const entries = names.map((name, i) => [name, offsets[i]]);
  return Object.fromEntries(entries) as Record<Name, Expr<Index>>;
}
