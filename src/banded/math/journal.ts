/**
 * What a sweep down a whole banded system does to any right side: at each step, the scale of the row
 * that enters and the pivot's column. A step on just that column repeats it exactly.
 */
import type { Expr, Index } from "../../kernel/index.ts";
import type { Real } from "../../tridiagonal/math/numbers.ts";
import { steps, type Method } from "./front.ts";
import { unrolledLoops, type Vector } from "./loops.ts";
import { columnOf, fillMatrix, matrixInRegisters, partOf } from "./matrix.ts";
import type { BandStrip, ChunkDown } from "./strip.ts";

export interface JournalEntry {
  /** The pivot, and the entries below it. */
  readonly column: Vector;
  scale(): Real;
  setScale(scale: Real): void;
}

export type Journal = (row: Expr<Index>) => JournalEntry;

/** Writes the first column of each cell, which is the right side's. The strip has one bundle. */
export function repeatDown(strip: BandStrip, method: Method, journal: Journal): void {
  const { lower } = strip.band;
  const loops = unrolledLoops(strip.loops.field);
  // The right side, the pivot's column, and loads that nobody reads.
  const matrix = matrixInRegisters(loops.field, [lower + 1, 3]);
  const [spare, shape] = [columnOf(matrix, 2), { rows: lower + 1, carried: 0, window: 1 }];
  const front = { ...shape, sides: 1, spikes: 0, reach: 1, loops, matrix, spare, loads: spare };
  const visit = (chunk: ChunkDown): void =>
    strip.eachBundle((bundle) =>
      chunk(bundle, (row, given) => {
        const entry = journal(row);
        matrix.set(lower, 0, given.rhs(0).scale(entry.scale()));
        fillMatrix(loops, partOf(matrix, 0, 1), [lower + 1, 1], (i) => entry.column.get(i));
        steps[method](front, 0, (_, value) => strip.cell(row, bundle, 1).set(0, 0, value));
      }),
    );
  strip.down(strip.rows.add(lower), visit);
}
