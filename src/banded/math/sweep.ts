/**
 * A sweep down the lines of a strip and back, for any band and by either method. The front starts as
 * the equations of no rows, which say that the unknowns in its window are the line's first ends.
 * Then each row enters it, and as many unknowns leave.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { bool, type Bool, type Expr, type Index } from "../../kernel/index.ts";
import { diagonalCount, widthOf } from "../../tridiagonal/any-band/band.ts";
import type { BandRow } from "../../tridiagonal/any-band/systems.ts";
import { couplingOf, partsOfRow } from "../../tridiagonal/math/lopsided.ts";
import { Num, scaleFor, type Real } from "../../tridiagonal/math/numbers.ts";
import type { Bundle } from "../../tridiagonal/math/strip.ts";
import { cellColumnsByRows, eliminateByRow, startByRows, type RowCells } from "./by-rows.ts";
import { maxLoad, steps, substitute } from "./front.ts";
import type { Columns, Front, Method } from "./front.ts";
import type { Journal, JournalEntry } from "./journal.ts";
import { forgetLargest, largestOf, noting, type Measure, type Note } from "./largest.ts";
import { loopsFor, minus, plus, type Count, type Vector } from "./loops.ts";
import { columnOf, fillMatrix, partOf, rowOf, withMatrix } from "./matrix.ts";
import type { Matrix } from "./matrix.ts";
import type { BandNode } from "./nodes.ts";
import type { BandStrip, ChunkDown, ChunkUp, Solved } from "./strip.ts";

export interface SweepDesign {
  readonly method: Method;
  /** Whether zero rows follow the last, until all of the line's own unknowns have left the front. */
  readonly isWhole?: boolean;
  /** Whether the front carries equations for those of the first ends that are the line's own. */
  readonly carries?: boolean;
  /** How many of the first ends stay unknown on the way down. */
  readonly spikes?: number;
  /** Whether a second right side, of zeros, shows how far the influence of the ends reaches. */
  readonly hasProbe?: boolean;
  /** Whether there is no way up, so that the way down need leave nothing at the rows. */
  readonly isOneWay?: boolean;
  /** Gets each factor that the way down takes out of the determinant. */
  readonly onFactor?: (factor: Num) => void;
  /** Gets the steps of a whole system whose blocks are 1 × 1. It must start as zeros. */
  readonly journal?: Journal;
}

/** An end of the lines of a bundle. Side 1 is the probe. */
export type EndsOf = (bundle: Bundle, side: number, i: Count) => Num;

/** A merge passes the rounding errors of a large equation on to small ones, so none may be left larger. */
const maxLeft = 4;

/** Entries that fade are flushed to zero after so many rows, before they can be slow for long. */
const rowsPerFlush = 8;

export class Sweep {
  readonly #columns: Columns;
  readonly #shape: Pick<Front, "rows" | "carried" | "window">;
  readonly #rows: Expr<Index>;
  readonly #isByRows: boolean;

  constructor(
    private readonly strip: BandStrip,
    private readonly design: SweepDesign,
  ) {
    const { lower, upper, block } = strip.band;
    const window = widthOf(strip.band) + block;
    const carried = design.carries === true ? upper * block : 0;
    this.#shape = { rows: carried + (lower + 1) * block, carried, window };
    this.#columns = {
      sides: design.hasProbe === true ? 2 : 1,
      spikes: design.spikes ?? 0,
      reach: design.method === "elimination" ? (upper + 1) * block : window,
    };
    this.#rows = design.isWhole === true ? strip.rows.add(lower) : strip.rows;
    this.#isByRows =
      design.method === "elimination" && design.isWhole === true && strip.loops.columns.isRolled;
  }

  largest(what: Measure, bundle: Bundle): Real {
    return largestOf(this.strip, what, bundle);
  }

  /** After a way down that kept all first ends as spikes, copies what is left to a node. */
  leave(node: BandNode, bundle: Bundle): void {
    const [{ width }, front] = [node, this.strip.room("front", bundle)];
    fillMatrix(this.strip.loops, node.matrix, [width, 1 + 2 * width], (i, j) => front.get(i, j));
    node.rhsSize = this.largest("rhs", bundle);
  }

  /**
   * Takes the first ends that are not spikes, which are zero unless given. Returns whether it was
   * safe in every line, as reflections always are.
   */
  down(firstEnds?: EndsOf): Expr<Bool> {
    const { strip } = this;
    const isLost = strip.loops.field.k.variable<Bool>(bool, 0);
    const mayFail = this.design.method === "elimination";
    const checkLoad = (load: Real): void => isLost.update((was) => was.or(load.gt(maxLoad).any()));
    strip.eachBundle((bundle) => this.#start(bundle, firstEnds));
    const visit = (chunk: ChunkDown): void =>
      strip.eachBundle((bundle) => {
        if (this.#isByRows) this.#descendByRows(chunk, bundle);
        else this.#descend(chunk, bundle);
        if (mayFail) checkLoad(this.largest("strain", bundle));
      });
    strip.down(
      this.#isByRows ? strip.rows : this.#rows,
      visit,
      mayFail ? () => isLost.get() : undefined,
    );
    if (mayFail && this.design.carries === true)
      strip.eachBundle((bundle) => checkLoad(this.#largestLeft(bundle).mul(maxLoad / maxLeft)));
    return isLost.get().not();
  }

  /** Writes the unknowns, given the last ends, which are zero unless given, and those of any spikes. */
  up(lastEnds?: EndsOf, firstEnds?: EndsOf): void {
    const { strip } = this;
    const { field, columns } = strip.loops;
    strip.eachBundle((bundle) => {
      const unknowns = strip.room("unknowns", bundle);
      for (let side = 0; side < this.#columns.sides; side++) {
        columns.each(widthOf(strip.band), (i) => {
          unknowns.set(side, i, lastEnds?.(bundle, side, i) ?? field.constant(0));
        });
      }
      // A sweep with spikes has no probe, and so they take its row.
      columns.each(this.#columns.spikes, (i) => unknowns.set(1, i, firstEnds!(bundle, 0, i)));
    });
    strip.up(this.#rows, (chunk) => strip.eachBundle((bundle) => this.#ascend(chunk, bundle)));
  }

  /** The largest coefficient of the equations that are left, none of which was checked as a pivot's. */
  #largestLeft(bundle: Bundle): Real {
    const { loops, band } = this.strip;
    const [width, front] = [widthOf(band), partOf(this.strip.room("front", bundle), 0, 1)];
    return loops.columns.foldReal(this.#columns.spikes + width, loops.field.real(0), (most, j) =>
      loops.rows.foldReal(width, most, (sofar, i) => front.get(i, j).size().max(sofar)),
    );
  }

  #start(bundle: Bundle, firstEnds?: EndsOf): void {
    const { strip } = this;
    const { loops, band } = strip;
    const { sides, spikes } = this.#columns;
    const { rows, carried, window } = this.#shape;
    const [zero, one] = [0, 1].map((value) => loops.field.constant(value));
    const endAt = (side: number, i: Count): Num => firstEnds?.(bundle, side, i) ?? zero;
    forgetLargest(strip, bundle);
    if (this.#isByRows) return startByRows(this.#cellsOf(strip.rows.constant(0), bundle), endAt);
    const front = strip.room("front", bundle);
    fillMatrix(loops, front, [rows, sides + spikes + window], () => zero);
    fillMatrix(loops, strip.room("loads", bundle), [rows, 1], () => zero);
    const setEnds = (count: number, firstRow: number, firstEnd: number): void =>
      loops.columns.each(count, (i) => {
        const [row, end] = [plus(firstRow, i), plus(firstEnd, i)];
        front.set(row, plus(sides + spikes, end), one);
        if (firstEnd < spikes) return front.set(row, plus(sides, end), one.neg());
        for (let side = 0; side < sides; side++) front.set(row, side, endAt(side, end));
      });
    setEnds(band.lower * band.block, carried, 0);
    setEnds(carried, 0, band.lower * band.block);
  }

  #descend(chunk: ChunkDown, bundle: Bundle): void {
    const { strip, design } = this;
    const { loops, band } = strip;
    const { sides, spikes } = this.#columns;
    const { rows, window } = this.#shape;
    const step = steps[design.method];
    const sweep = (matrix: Matrix, loads: Vector, note: Note): void => {
      const spare = columnOf(strip.room("spare", bundle), 0);
      const front = { ...this.#columns, ...this.#shape, loops, matrix, spare, loads };
      chunk(bundle, (row, given) => {
        const entry = design.journal?.(row);
        this.#enter(front, given, note, entry);
        if (entry !== undefined)
          loops.rows.each(rows, (i) => entry.column.set(i, matrix.get(i, sides)));
        const cell = design.isOneWay === true ? undefined : this.#cell(row, bundle);
        loops.rows.each(band.block, (done) => {
          const outcome = step(front, done, (column, entry) => cell?.set(done, column, entry));
          note("strain", outcome.strain);
          design.onFactor?.(outcome.factor);
        });
        this.#flush(matrix, row);
      });
    };
    const loadsSize = [design.method === "elimination" ? rows : 0, 1] as const;
    withMatrix(loops, strip.room("front", bundle), [rows, sides + spikes + window], (matrix) =>
      withMatrix(loops, strip.room("loads", bundle), loadsSize, (loads) =>
        noting(this.strip, bundle, (note) => sweep(matrix, columnOf(loads, 0), note)),
      ),
    );
  }

  #descendByRows(chunk: ChunkDown, bundle: Bundle): void {
    const { loops, band } = this.strip;
    noting(this.strip, bundle, (note) =>
      chunk(bundle, (row, given) => {
        const cells = this.#cellsOf(row, bundle);
        loops.columns.each(band.block, (i) => eliminateByRow(cells, given, i, note));
      }),
    );
  }

  #cellsOf(row: Expr<Index>, bundle: Bundle): RowCells {
    const [{ loops, band }, { journal }] = [this.strip, this.design];
    return {
      loops,
      band,
      sides: this.#columns.sides,
      cell: (diagonal) => this.#cell(row.add(diagonal), bundle),
      step: journal && ((diagonal) => journal(row.add(diagonal))),
    };
  }

  /** Each equation is scaled by a power of two, so that its largest entry, or its pivot, is near 1. */
  #enter(
    { matrix, loads }: { matrix: Matrix; loads: Vector },
    row: BandRow,
    note: Note,
    journalEntry?: JournalEntry,
  ): void {
    const { loops, band } = this.strip;
    const { field, rows, columns } = loops;
    const { block } = band;
    const { sides, spikes } = this.#columns;
    const [zero, old] = [field.constant(0), this.#shape.rows - block];
    const isElimination = this.design.method === "elimination";
    fillMatrix(loops, partOf(matrix, 0, sides + spikes + widthOf(band)), [old, block], () => zero);
    fillMatrix(loops, partOf(matrix, old, 1), [block, sides + spikes - 1], () => zero);
    columns.each(block, (i) => {
      const entries = tabulate(diagonalCount(band), (diagonal) =>
        rows.hold(block, (j) => row.entry(diagonal, i, j)),
      );
      const sizeOf = (part: typeof entries): Real =>
        part.reduce(
          (most, entry) => rows.foldReal(block, most, (sofar, j) => entry(j).size().max(sofar)),
          field.real(0),
        );
      const largestEntry = (): Real => {
        const [own, ...sides] = partsOfRow(band.lower, entries).map(sizeOf);
        const [coupling, inverse] = couplingOf(own, sides);
        note("coupling", coupling);
        note("inverseCoupling", inverse);
        return sides.reduce((most, side) => side.max(most), own);
      };
      const diagonal = block === 1 ? entries[band.lower](0) : row.entry(band.lower, i, i);
      const size = isElimination ? diagonal.size() : largestEntry();
      const scale = scaleFor(size);
      const [equation, rhs] = [rowOf(matrix, plus(old, i)), row.rhs(i).scale(scale)];
      this.design.onFactor?.(new Num(size.eq(0).select(1, scale.reciprocal())));
      journalEntry?.setScale(scale);
      equation.set(0, rhs);
      note("rhs", rhs.size());
      entries.forEach((entry, which) => {
        const first = sides + spikes + which * block;
        rows.each(block, (j) => equation.set(plus(first, j), entry(j).scale(scale)));
      });
      if (isElimination) loads.set(plus(old, i), zero);
    });
  }

  /** Only a probe, spikes and carried equations fade. */
  #flush(matrix: Matrix, row: Expr<Index>): void {
    const { loops, band } = this.strip;
    const { sides, spikes } = this.#columns;
    const { rows, carried } = this.#shape;
    const columns = sides - 1 + spikes + (carried > 0 ? widthOf(band) : 0);
    if (columns === 0) return;
    const fading = partOf(matrix, 0, 1);
    loops.field.k.when(row.and(rowsPerFlush - 1).eq(rowsPerFlush - 1), () =>
      fillMatrix(loops, fading, [rows - band.block, columns], (i, j) => fading.get(i, j).flushed()),
    );
  }

  #ascend(chunk: ChunkUp, bundle: Bundle): void {
    const { strip } = this;
    const { band } = strip;
    const [width, { sides, spikes, reach }] = [widthOf(band), this.#columns];
    // The way up has far less work than the way down, and so unrolls for wider bands.
    const work = { pivots: band.block, rows: 1, columns: spikes + reach };
    const loops = loopsFor(strip.loops.field, work);
    const { rows, columns } = loops;
    const solveRow = (row: Expr<Index>, solved: Solved, unknowns: Matrix, note: Note): void => {
      const pivotRows = { ...this.#columns, count: band.block, matrix: this.#cell(row, bundle) };
      const windows = tabulate(sides, (side) => rowOf(unknowns, side));
      windows.forEach((window, side) => {
        columns.each(width, (back) => {
          const i = minus(width - 1, back);
          window.set(plus(i, band.block), window.get(i));
        });
        substitute(loops, pivotRows, { side, window, known: rowOf(unknowns, 1) });
      });
      rows.each(band.block, (i) => {
        const [x, probe] = windows.map((window) => window.get(plus(band.lower * band.block, i)));
        solved(i, x);
        note("unknown", x.isFinite().select(x.size(), Infinity));
        if (sides === 1) return;
        note("probe", row.lt(strip.keepEnd).select(probe.size(), 0));
        windows[1].set(i, windows[1].get(i).flushed());
      });
    };
    const size = [sides + spikes > 1 ? 2 : 1, width + band.block] as const;
    withMatrix(loops, strip.room("unknowns", bundle), size, (unknowns) =>
      noting(this.strip, bundle, (note) =>
        chunk(bundle, (row, solved) => solveRow(row, solved, unknowns, note)),
      ),
    );
  }

  #cell(row: Expr<Index>, bundle: Bundle): Matrix {
    const { sides, spikes, reach } = this.#columns;
    const { strip } = this;
    const byRows = cellColumnsByRows(strip.band, sides);
    return strip.cell(row, bundle, this.#isByRows ? byRows : sides + spikes + reach - 1);
  }
}
