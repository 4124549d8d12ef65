/** The loops that count the lines of an operation's batch. */
import type { Addressing, LineOperation } from "./lines.ts";

export const arrayTracks = ["input", "output", "inputFactor", "outputFactor"] as const;
export type ArrayTrack = (typeof arrayTracks)[number];

/** Everything that has an offset at each line: arrays, positions in windows, the twiddle's index. */
export const tracks = [...arrayTracks, "inputWindow", "outputWindow", "twiddle"] as const;
export type Track = (typeof tracks)[number];

export interface Loop {
  readonly length: number;
  readonly strides: Readonly<Record<Track, number>>;
}

export function loopOf(length: number, strideOf: (track: Track) => number = () => 0): Loop {
  const strides = {} as Record<Track, number>;
  for (const track of tracks) strides[track] = strideOf(track);
  return { length, strides };
}

export function loopAlong(operation: LineOperation, axis: number): Loop {
  const { input, output } = operation;
  const addressings: Partial<Record<Track, Addressing>> = {
    input,
    inputFactor: input.factor,
    inputWindow: input.window,
    output,
    outputFactor: output.factor,
    outputWindow: output.window,
  };
  const { twiddle } = operation.kind === "map" ? operation.map : operation;
  return loopOf(operation.batch[axis], (track) =>
    track === "twiddle" ? Number(twiddle?.axis === axis) : (addressings[track]?.strides[axis] ?? 0),
  );
}

/** The batch but for the axes left out, in the fewest loops, by rising `reach`. */
export function loopsOf(
  operation: LineOperation,
  leftOut: readonly number[],
  reach = reachOfBoth,
): Loop[] {
  const sorted = [...operation.batch.keys()]
    .filter((axis) => operation.batch[axis] > 1 && !leftOut.includes(axis))
    .map((axis) => loopAlong(operation, axis))
    .sort((a, b) => reach(a) - reach(b));
  const merged: Loop[] = [];
  for (const outer of sorted) {
    const inner = merged.at(-1);
    const continues = (track: Track): boolean =>
      outer.strides[track] === inner!.strides[track] * inner!.length;
    if (inner === undefined || !tracks.every(continues)) merged.push(outer);
    else merged[merged.length - 1] = { ...inner, length: inner.length * outer.length };
  }
  return merged;
}

function reachOfBoth({ strides }: Loop): number {
  return Math.abs(strides.input) + Math.abs(strides.output);
}
