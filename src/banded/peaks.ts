/**
 * Measures the error of long systems only in windows round the peaks of x. An error counts if it is
 * over half of x's largest entry, and rows where x is far smaller than that hardly hold one. Windows
 * keep the bounds of the blocks, and so mostly repeat their rounding errors.
 */
import { product, roundUp } from "../array/arithmetic.ts";
import type { CheckedArray } from "../array/ndarray.ts";
import { widthOf } from "../tridiagonal/any-band/band.ts";
import { rowsOf } from "../tridiagonal/any-band/host-matrix.ts";
import { gatherParts } from "../tridiagonal/any-band/parts.ts";
import { rowsPerMark } from "../tridiagonal/math/findings.ts";
import { batchOf, hasFaded, partsAtOnce, type Part } from "../tridiagonal/suspects.ts";
import { HostBands } from "./host-bands.ts";
import { endRows } from "./schedule.ts";

/** The share of x's largest entry from which an unknown is a peak. */
const leastPeak = 1 / 16;
/** Half of the error that is refused, since merges, and tiles that pick another step, round otherwise. */
const maxError = 1 / 4;

/**
 * Each system's error over the size of x. Nothing, if the windows would be a large share of the whole,
 * do not stand for it, or show a large error: they can clear a solve, but never refuse one.
 */
export function errorsAtPeaks(matrix: HostBands, x: CheckedArray): Float64Array | undefined {
  const { frame, diagonals, setting } = matrix;
  const blockRows = matrix.blockRowsFor(x);
  if (blockRows === undefined) return undefined;
  // Influence fades more slowly in a wider band.
  const margin = roundUp((rowsPerMark / 2) * widthOf(frame.band), blockRows);
  const middle = roundUp(rowsPerMark / 2, blockRows);
  const [head, tail] = endRows(frame.band);
  const length = head + middle + 2 * margin + tail;
  const rows = frame.shape[frame.axis];
  if (2 * partsAtOnce * length > product(frame.shape) || 2 * length > rows) return undefined;

  const sizes = matrix.largestIn(x);
  const least = (system: number): number => leastPeak * sizes[system];
  // No window repeats the short blocks at the ends of a system.
  const hasPeakAtEnd = [0, rows - length].some((start) =>
    matrix
      .largestIn(rowsOf(x, frame.axis, start, length))
      .some((size, system) => !(size < least(system))),
  );
  if (hasPeakAtEnd || sizes.includes(Infinity)) return undefined;
  const runs = Math.floor(rows / middle);
  const peaks: Part[] = [];
  largestOfRuns(matrix, x, runs, middle).forEach((size, at) => {
    const system = Math.floor(at / runs);
    if (size >= least(system)) peaks.push([system, (at % runs) * middle - margin]);
  });
  const parts = batchOf(peaks, length, frame);
  if (parts === undefined) return undefined;
  const gathered = gatherParts({ frame, diagonals, x }, parts, length);
  const windows = new HostBands(gathered.frame, gathered.diagonals, { ...setting, blockRows });
  if (!areInsulated(windows, margin)) return undefined;
  const ownSizes = windows.largestIn(gathered.x);
  const errors = new Float64Array(sizes.length);
  windows.errorsOf(gathered.x).forEach((error, part) => {
    const [system] = parts[part];
    errors[system] = Math.max(errors[system], (error * ownSizes[part]) / sizes[system]);
  });
  return errors.every((error) => error <= maxError) ? errors : undefined;
}

/** The largest unknown in each of the first `runs` runs of `length` rows, for each system in turn. */
function largestOfRuns(
  matrix: HostBands,
  x: CheckedArray,
  runs: number,
  length: number,
): Float64Array {
  const { shape, axis } = matrix.frame;
  const inRuns = (all: readonly number[], run: number, row: number): number[] => [
    ...all.slice(0, shape.length).toSpliced(axis, 1),
    run,
    row,
    ...all.slice(shape.length),
  ];
  const step = x.stride[axis];
  const view = {
    ...x,
    shape: inRuns(x.shape, runs, length),
    stride: inRuns(x.stride, length * step, step),
  };
  return matrix.largestIn(view, shape.length);
}

/** Whether a right side in the rows that were cut fades before it reaches the middle of each window. */
function areInsulated(windows: HostBands, margin: number): boolean {
  const { band, shape } = windows.frame;
  const [count, rows] = shape;
  const influence = windows.randomRightSide();
  const floatsPerRow = influence.data.length / (count * rows);
  for (let start = 0; start < count * rows; start += rows) {
    const [first, end] = [start + band.lower, start + rows - band.upper];
    influence.data.fill(0, first * floatsPerRow, end * floatsPerRow);
  }
  windows.trial(influence);
  return hasFaded(influence, margin);
}
