/** A circular convolution as a plain one, of a copy of the signal that has its own end before its start. */
import { bytesIn } from "../../array/ndarray.ts";
import { copyLaunches, startingAt, temporaryArray, type Move } from "../../device/index.ts";
import type { Convolution, Method } from "./method.ts";

/** Rough cycles to copy a byte. */
const copyCycles = 0.25;

/** Lets `method` serve a circular convolution, which pays if the filter is small or a length is slow. */
export function wrapped(
  method: (convolution: Convolution) => Method | undefined,
  convolution: Convolution,
): Method | undefined {
  const { target, threads, axes, signal, filter, isCorrelation } = convolution;
  // Each axis doubles the pieces to copy.
  if (!convolution.isCircular || axes.length > 3) return undefined;
  const extra = filter.shape.map((taps, axis) => (axes.includes(axis) ? taps - 1 : 0));
  const copy = temporaryArray(
    signal.dtype,
    signal.shape.map((length, axis) => length + extra[axis]),
  );
  const plain = method({ ...convolution, signal: copy, origin: extra, isCircular: false });
  if (plain === undefined) return undefined;

  let moves: Move[] = [{ shape: signal.shape, from: signal, to: copy }];
  for (const axis of axes.filter((axis) => extra[axis] > 0)) {
    const [length, more] = [signal.shape[axis], extra[axis]];
    // A correlation looks ahead, so there the start comes again after the end.
    const [wholeTo, partFrom, partTo] = isCorrelation ? [0, 0, length] : [more, length - more, 0];
    moves = moves.flatMap(({ shape, from, to }) => [
      { shape, from, to: startingAt(to, axis, wholeTo) },
      {
        shape: shape.with(axis, more),
        from: startingAt(from, axis, partFrom),
        to: startingAt(to, axis, partTo),
      },
    ]);
  }
  const copying = copyCycles * bytesIn(copy);
  return {
    ...plain,
    cycles: { ...plain.cycles, apply: plain.cycles.apply + copying },
    apply: (kept) => [...copyLaunches(target, moves, threads), ...plain.apply(kept)],
    once: undefined,
  };
}
