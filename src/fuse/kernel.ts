/**
 * A formula's kernel. Its grid has one place for each element that it writes, and a workgroup takes
 * a tile of rows and columns. In a reduction, a place stands for one piece of the reduced axis.
 */
import { tabulate } from "../array/arithmetic.ts";
import { partsOf } from "../array/dtype.ts";
import { defineKernel, family, floatOf, i32, index } from "../kernel/index.ts";
import type { Expr, I32, Index, Num, Real } from "../kernel/index.ts";
import type { Evaluation } from "./expression.ts";
import { Reducers } from "./reduce.ts";
import { names, parametersOf, type Schedule } from "./schedule.ts";
import { numOf, partsIn, Walker, type Chunk, type Coordinates } from "./walker.ts";

export const formulaKernel = family("formula", (schedule: Schedule) => {
  const { groupSize, reduction } = schedule;
  const header = { name: "formula", parameters: parametersOf(schedule), groupSize };
  return defineKernel(header, (k, parameters) => {
    const walker = new Walker(k, schedule, parameters);
    const tile = tileOfGroup(walker);
    if (reduction?.axis === walker.last) return reduceRows(walker, tile);
    forEachChunk(walker, tile, (before, chunk) => {
      const values =
        reduction === undefined
          ? walker.evaluate(before, chunk).results
          : reduceEachColumn(walker, before, chunk);
      walker.write(values, chunk);
    });
  });
});

interface Tile {
  readonly starts: readonly Expr<Index>[];
  readonly ends: readonly Expr<Index>[];
}

function tileOfGroup(walker: Walker): Tile {
  const [starts, ends]: Expr<Index>[][] = [[], []];
  // A GPU divides 32-bit numbers several times sooner.
  let rest = walker.k.group.to(i32);
  for (let axis = walker.last; axis >= 0; axis--) {
    const [tiles, length] = [
      walker.argument(names.tiles(axis)).to(i32),
      walker.argument(names.tile(axis)),
    ];
    const quotient = rest.div(tiles);
    starts[axis] = (axis === 0 ? rest : rest.sub(quotient.mul(tiles))).to(index).mul(length);
    ends[axis] = starts[axis].add(length).min(walker.argument(names.extent(axis)));
    rest = quotient;
  }
  return { starts, ends };
}

/** Visits each row of a tile, with all that is the same along it computed. */
function forEachRow(
  walker: Walker,
  { starts, ends }: Tile,
  visit: (before: Evaluation, at: Coordinates) => void,
): void {
  const { k, last, schedule } = walker;
  const before = walker.start();
  const visitRow = (at: Coordinates): void => {
    const settled = at.with(last, undefined).with(schedule.reduction?.axis ?? last, undefined);
    visit(walker.evaluate(before, { at: settled }), at);
  };
  if (last === 0) return visitRow(starts);
  k.loop(starts[last - 1], ends[last - 1], (row) => visitRow(starts.with(last - 1, row)));
}

/** Shares a tile among lanes or threads, so that neighbours take neighbouring columns. */
function forEachChunk(
  walker: Walker,
  tile: Tile,
  visit: (before: Evaluation, chunk: Chunk) => void,
): void {
  const { k, last, lanes } = walker;
  const { starts, ends } = tile;
  if (k.groupSize > 1) {
    const before = walker.start();
    const lengthOf = (axis: number): Expr<I32> => ends[axis].sub(starts[axis]).to(i32);
    const width = lengthOf(last);
    const visitPlace = (place: Expr<I32>): void => {
      const steps = last === 0 ? [place] : [place.div(width), place.rem(width)];
      const at = starts.map((start, axis) => start.add(steps.at(axis - last - 1)?.to(index) ?? 0));
      visit(before, { at });
    };
    return k.loop(k.thread, last === 0 ? width : width.mul(lengthOf(last - 1)), visitPlace, {
      step: k.groupSize,
    });
  }
  forEachRow(walker, tile, (before, at) => {
    const run = (start: Expr<Index>, end: Expr<Index>): void =>
      k.loop(
        start,
        end,
        (column) => visit(before, { at: at.with(last, column), count: end.sub(column) }),
        { step: lanes },
      );
    if (!walker.schedule.streams) return run(starts[last], ends[last]);
    const aligned = starts[last].add(walker.untilAligned(at)).min(ends[last]);
    k.loop(0, 2, (part) =>
      run(part.eq(0).select(starts[last], aligned), part.eq(0).select(aligned, ends[last])),
    );
  });
}

/** Each lane or thread reduces the piece at its own column. */
function reduceEachColumn(walker: Walker, before: Evaluation, { at, count }: Chunk): Num[] {
  const { axis, levels } = walker.schedule.reduction!;
  const totals = reducersOf(walker).over({ ...pieceAt(walker, at[axis]!), step: 1 }, levels, (i) =>
    quantitiesOf(walker, walker.evaluate(before, { at: at.with(axis, i), count })),
  );
  return valuesOf(walker, totals);
}

/** The columns are reduced, so all lanes or threads share one piece of one row. */
function reduceRows(walker: Walker, tile: Tile): void {
  const { k, last, lanes } = walker;
  const reducers = reducersOf(walker);
  forEachRow(walker, tile, (before, at) => {
    const { start, end } = pieceAt(walker, at[last]!);
    const own = { start: start.add(k.thread.to(index)), end, step: lanes * k.groupSize };
    const partial = reducers.over(own, walker.schedule.reduction!.levels, (column) => {
      const count = end.sub(column);
      const terms = quantitiesOf(
        walker,
        walker.evaluate(before, { at: at.with(last, column), count }),
      );
      return lanes === 1 ? terms : reducers.masked(terms, count);
    });
    const totals = valuesOf(walker, reducers.together(partial));
    k.when(k.thread.eq(0), () => walker.write(totals, { at }));
  });
}

function pieceAt(walker: Walker, piece: Expr<Index>): Record<"start" | "end", Expr<Index>> {
  const length = walker.argument("pieceLength");
  const start = piece.mul(length);
  return { start, end: start.add(length).min(walker.argument("reducedLength")) };
}

function reducersOf({ k, schedule, lanes }: Walker): Reducers {
  const quantities = schedule.targets.flatMap(({ array }, i) => {
    const dtype = schedule.arrays[array!];
    return tabulate(partsOf(dtype), () => ({
      reducer: schedule.reduction!.reducers[i],
      type: floatOf(dtype),
    }));
  });
  return new Reducers(k, quantities, lanes);
}

function quantitiesOf({ schedule }: Walker, { results }: Evaluation): Real[] {
  return schedule.targets.flatMap(({ array }, i) => partsIn(results[i], schedule.arrays[array!]));
}

function valuesOf({ schedule }: Walker, quantities: readonly Real[]): Num[] {
  const left = [...quantities];
  return schedule.targets.map(({ array }) =>
    numOf(left.splice(0, partsOf(schedule.arrays[array!]))),
  );
}
