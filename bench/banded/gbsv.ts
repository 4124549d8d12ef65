/** LAPACK's banded solver, from OpenBLAS. */
import { arrayClassOf, floatTypeOf } from "../../src/array/dtype.ts";
import type { Contender, Missing } from "../case.ts";
import { integer, lapack, missingLapack, onThreads } from "../tridiagonal/peers.ts";
import { backwardError, type Band } from "./systems.ts";

/**
 * Each thread takes an equal run of whole systems. Systems that follow each other with zero corners
 * are one long system, which does a loop's work without its foreign calls. The matrix is put in
 * LAPACK's layout beforehand, untimed.
 */
export function gbsvPeer(band: Band, threads: number): Contender | Missing {
  const missing = missingLapack();
  if (missing !== undefined) return missing;
  const { rows, below, diagonals, rhs } = band;
  const dtype = floatTypeOf(rhs)!;
  // Each column starts with room for the fill-in, and then runs from the highest diagonal down.
  const height = below + diagonals.length;
  const columns = new (arrayClassOf(dtype))(height * rhs.length);
  for (let column = 0; column < rhs.length; column++) {
    for (let which = 0; which < diagonals.length; which++) {
      columns[(column + 1) * height - 1 - which] = diagonals[which][column + below - which] ?? 0;
    }
  }
  const [factors, x] = [columns.slice(), rhs.slice()];
  const count = rhs.length / rows;
  const run = onThreads(lapack(dtype, "gbsv", 10), { count, threads }, (...systems) => {
    const [start, end] = systems.map((system) => system * rows);
    const sizes = [end - start, below, diagonals.length - below - 1, 1].map(integer);
    const matrix = [factors.subarray(start * height), integer(height), new Int32Array(end - start)];
    return [...sizes, ...matrix, x.subarray(start), integer(end - start), integer(0)];
  });
  return {
    name: "gbsv",
    run,
    reset() {
      factors.set(columns);
      x.set(rhs);
    },
    error: () => backwardError(band, x),
  };
}
