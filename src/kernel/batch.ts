/** A batch of any rank behind one counter, and where each of its members lies in several arrays. */
import type { Builder } from "./builder.ts";
import { buffer, type Staged } from "./signature.ts";
import type { Expr } from "./lanes.ts";
import { hasThreadGroups } from "./target.ts";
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
 * The offsets of the batch's `member`-th member. On a CPU a branch skips each division that would
 * give zero, and a number past the end wraps around. On a GPU the member must exist, and the slowest
 * loop takes what is left of its number.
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
  const onGpu = hasThreadGroups(k.target);
  const end = onGpu ? rank.sub(1) : rank;
  const divide = (number: Expr<Index>, length: Expr<Index>): Expr<Index> => {
    const quotient = number.div(length);
    const remainder = number.sub(quotient.mul(length));
    rest.set(quotient);
    return remainder;
  };
  const divideIfNeeded: typeof divide = (number, length) => {
    const remainder = k.variable(number);
    rest.set(0);
    k.when(number.ge(length), () => remainder.set(divide(number, length)));
    return remainder.get();
  };
  k.loop(0, end, (loop) => {
    const coordinate = (onGpu ? divide : divideIfNeeded)(rest.get(), field(loop, 0));
    sums.forEach((sum, i) => sum.update((old) => coordinate.mulAdd(field(loop, 1 + i), old)));
  });
  const offsets = sums.map((sum, i) =>
    onGpu ? rest.get().mulAdd(field(end, 1 + i), sum.get()) : sum.get(),
  );
  const entries = names.map((name, i) => [name, offsets[i]]);
  return Object.fromEntries(entries) as Record<Name, Expr<Index>>;
}
