/** Any number of outer dimensions, such as a batch, behind one number that a kernel counts. */
import type { Dimension } from "../array/loop-nest.ts";
import { buffer, index, u64 } from "../kernel/index.ts";
import type { Builder, Expr, Index, Staged } from "../kernel/index.ts";
import { table, type LaunchArguments } from "./launch.ts";

/** Spread these into a kernel's parameters. */
export const outerParameters = { outerDimensions: buffer(u64), outerRank: index };

/** Spread the result into a launch's arguments. Strides are in whatever unit the kernel wants. */
export function outerArguments(
  dimensions: readonly Dimension[],
): LaunchArguments<typeof outerParameters> {
  const numbers = dimensions.toReversed().flatMap(({ length, from, to }) => [length, from, to]);
  const words = BigUint64Array.from([...numbers, 0], BigInt);
  return { outerDimensions: table(words), outerRank: dimensions.length };
}

/** The two offsets of the `position`-th point of the outer dimensions, in row-major order. */
export function outerOffsets(
  k: Builder,
  { outerDimensions, outerRank }: Staged<typeof outerParameters>,
  position: Expr<Index>,
): { from: Expr<Index>; to: Expr<Index> } {
  const [rest, from, to] = [k.variable(position), k.variable(index, 0), k.variable(index, 0)];
  k.loop(0, outerRank, (dimension) => {
    const entry = outerDimensions.at(dimension.mul(3));
    const [length, fromStride, toStride] = [0, 1, 2].map((field) => entry.load(field).to(index));
    const left = rest.get();
    const coordinate = left.rem(length);
    rest.set(left.div(length));
    from.update((offset) => coordinate.mulAdd(fromStride, offset));
    to.update((offset) => coordinate.mulAdd(toStride, offset));
  });
  return { from: from.get(), to: to.get() };
}
