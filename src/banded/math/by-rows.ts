/**
 * Elimination without pivoting, one equation at a time, for a band whose front would not fit the
 * registers. Each equation takes all of its updates at once, from the pivots' rows in the cells before
 * its own. The arithmetic is that of `eliminate`, but no front is stored and moved at each step.
 *
 * A pivot's row is followed by its norm, from which later equations get their loads.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { Band } from "../../tridiagonal/any-band/band.ts";
import type { BandRow } from "../../tridiagonal/any-band/systems.ts";
import { Num, scaleFor, type Real } from "../../tridiagonal/math/numbers.ts";
import { strainOfPivot } from "./front.ts";
import type { JournalEntry } from "./journal.ts";
import type { Note } from "./largest.ts";
import { plus, type Count, type Loops } from "./loops.ts";
import { fillMatrix, rowOf, type Matrix } from "./matrix.ts";

/** The cells that one row of a line reads and writes. */
export interface RowCells {
  readonly loops: Loops;
  readonly band: Band;
  readonly sides: number;
  /** That of the unknowns on a diagonal, from the lowest to the main one. */
  readonly cell: (diagonal: number) => Matrix;
  /** The step that takes those unknowns. Only for blocks of 1. */
  readonly step?: (diagonal: number) => JournalEntry;
}

/** With no lower diagonal, no equation needs a norm. */
export function cellColumnsByRows({ lower, upper, block }: Band, sides: number): number {
  return sides + (upper + 1) * block - (lower === 0 ? 1 : 0);
}

/** Fills the cells before the first row's with equations that say what the first ends are. */
export function startByRows(place: RowCells, endAt: (side: number, i: Count) => Num): void {
  const { loops, band, sides } = place;
  const [zero, one] = [0, 1].map((value) => loops.field.constant(value));
  const columns = cellColumnsByRows(band, sides);
  for (let diagonal = 0; diagonal < band.lower; diagonal++) {
    const cell = place.cell(diagonal);
    fillMatrix(loops, cell, [band.block, columns], () => zero);
    loops.columns.each(band.block, (i) => {
      for (let side = 0; side < sides; side++)
        cell.set(i, side, endAt(side, plus(diagonal * band.block, i)));
      cell.set(i, columns - 1, one);
    });
    place.step?.(diagonal).column.set(0, one);
  }
}

/** What is left of an equation: its right sides, and its entries from the next unknown on. */
interface Remainder {
  readonly values: readonly Num[];
  readonly entries: readonly Num[];
  readonly load: Real;
}

/** Takes in equation `i` of a row. It notes the size of the scaled right side, and the strain. */
export function eliminateByRow(
  { loops: { field }, band, sides, cell, step }: RowCells,
  row: BandRow,
  i: Count,
  note: Note,
): void {
  const { lower, upper, block } = band;
  const normColumn = sides + (upper + 1) * block - 1;
  const scale = scaleFor(row.entry(lower, i, i).size());
  const scaled = (diagonal: number): Num[] =>
    tabulate(block, (j) => row.entry(diagonal, i, j).scale(scale));
  const rhs = row.rhs(i).scale(scale);
  note("rhs", rhs.size());
  step?.(0).setScale(scale);

  const subtract = (equation: Remainder, diagonal: number, j: number): Remainder => {
    const [[multiplier, ...later], pivotRow] = [equation.entries, rowOf(cell(diagonal), j)];
    step?.(diagonal).column.set(lower - diagonal, multiplier);
    return {
      values: equation.values.map((value, side) => value.subMul(pivotRow.get(side), multiplier)),
      entries: later.map((entry, at) => entry.subMul(pivotRow.get(sides + at), multiplier)),
      load: multiplier.size().mulAdd(pivotRow.get(normColumn).re, equation.load),
    };
  };
  const finish = ({ values, entries: [pivot, ...later], load }: Remainder, j: number): void => {
    const [inverse, pivotRow] = [pivot.plainReciprocal(), rowOf(cell(lower), j)];
    step?.(lower).column.set(0, pivot);
    // The probe fades.
    values.forEach((value, side) =>
      pivotRow.set(side, side === 0 ? value.mul(inverse) : value.mul(inverse).flushed()),
    );
    const entries = later.map((entry) => entry.mul(inverse));
    entries.forEach((entry, at) => pivotRow.set(sides + at, entry));
    const norm = entries.reduce((sum, entry) => sum.add(entry.size()), field.real(1));
    if (lower > 0) pivotRow.set(normColumn, new Num(norm));
    note("strain", strainOfPivot(pivot, norm).max(load));
  };
  const inOwnBlock = (equation: Remainder, j: number): void => {
    if (typeof i === "number" || j === block - 1) return finish(equation, j);
    const goOn = (): void => inOwnBlock(subtract(equation, lower, j), j + 1);
    field.k.when(i.eq(j), () => finish(equation, j), goOn);
  };

  const values = tabulate(sides, (side) => (side === 0 ? rhs : field.constant(0)));
  let equation: Remainder = {
    values,
    entries: tabulate(upper, scaled).flat(),
    load: field.real(0),
  };
  // A diagonal is read only when a pivot's row reaches it, which spares registers.
  for (let diagonal = 0; diagonal <= lower; diagonal++) {
    equation = { ...equation, entries: [...equation.entries, ...scaled(diagonal + upper)] };
    for (let j = 0; j < block && diagonal < lower; j++) equation = subtract(equation, diagonal, j);
  }
  inOwnBlock(equation, 0);
}
