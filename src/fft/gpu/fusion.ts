/** Transforms along two axes that one kernel runs, with each plane in local memory between them. */
import { byteOffsetOf, placeOf } from "../../device/index.ts";
import { isPlain } from "../plan/lines.ts";
import type { LineOperation, LineTransform, Strided } from "../plan/lines.ts";
import { loopAlong, loopOf, type Loop } from "../plan/loops.ts";

/** Its input is that of the first transform, and its output that of the second. */
export interface FusedTransform extends LineTransform {
  /** Each member of the batch is a plane, and `length` counts all its elements. */
  readonly plane?: Plane;
}

/** A row lies along the axis whose elements are nearer each other in memory. */
export interface Plane {
  readonly rows: number;
  readonly columns: number;
  /** The side whose lines are the rows. Those of the other are the columns. */
  readonly inRows: "input" | "output";
  /** From each line of a side to the next. */
  readonly across: Loop["strides"];
}

/** What `first` hands to `second` is never written, so nothing else may need it. */
export function asPlanes(first: LineOperation, second?: LineOperation): FusedTransform | undefined {
  if (!isBare(first) || !isBare(second) || first.sign !== second.sign) return undefined;
  const axes = axesOf(first, second);
  if (axes === undefined || !handsOver(first, second, axes)) return undefined;
  const [along, across] = axes;
  const startsInRows = isRow(first.input, across);
  if (startsInRows === isRow(second.output, along)) return undefined;

  const [row, column] = startsInRows ? [first, second] : [second, first];
  const [input, output] = [loopAlong(first, across), loopAlong(second, along)];
  const next = loopOf(1, (track) => (track.startsWith("input") ? input : output).strides[track]);
  const inRows = startsInRows ? "input" : "output";
  return {
    ...first,
    plane: { rows: column.length, columns: row.length, inRows, across: next.strides },
    length: first.length * second.length,
    batch: first.batch.with(across, 1),
    scale: first.scale * second.scale,
    output: second.output,
  };
}

function isBare(operation?: LineOperation): operation is LineTransform {
  if (operation?.kind !== "complex") return false;
  return operation.twiddle === undefined && operation.isRoundTrip !== true;
}

/** The axis of each transform, if each has a line at every element of the other's. */
function axesOf(first: LineTransform, second: LineTransform): number[] | undefined {
  const differing = [...first.batch.keys()].filter((i) => first.batch[i] !== second.batch[i]);
  if (first.batch.length !== second.batch.length || differing.length !== 2) return undefined;
  const [along, across] = first.batch[differing[0]] === 1 ? differing : differing.toReversed();
  const isWhole =
    first.batch[along] * second.batch[across] === 1 &&
    first.batch[across] === second.length &&
    second.batch[along] === first.length;
  return isWhole ? [along, across] : undefined;
}

/** Whether the second reads just what the first writes, and the planes keep out of each other's way. */
function handsOver(
  first: LineTransform,
  second: LineTransform,
  [along, across]: number[],
): boolean {
  const [written, read] = [first.output, second.input];
  const [start, middle, end] = [first.input, written, second.output].map(({ start }) =>
    placeOf(start),
  );
  const readStrides = read.strides.with(across, read.step);
  return (
    (start !== end || start === middle) &&
    isPlain(written) &&
    isPlain(read) &&
    placeOf(read.start) === middle &&
    byteOffsetOf(read.start) === byteOffsetOf(written.start) &&
    read.strides[along] === written.step &&
    first.batch.every((lines, axis) => lines === 1 || readStrides[axis] === written.strides[axis])
  );
}

function isRow({ step, strides }: Strided, otherAxis: number): boolean {
  return Math.abs(step) < Math.abs(strides[otherAxis]);
}
