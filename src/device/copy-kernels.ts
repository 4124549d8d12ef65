/** The kernels that copy a box between two layouts. `copy.ts` picks one and cuts the box in tiles. */
import { tabulate } from "../array/arithmetic.ts";
import { isComplex, partsOf, type DType } from "../array/dtype.ts";
import { defineKernel, family, floatOf, index, streamRun, transpose } from "../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Lanes } from "../kernel/index.ts";
import { boxParameters, forEachInTile, sourceAt, targetAt, tileOfGroup } from "./box-grid.ts";
import type { BoxTile } from "./box-grid.ts";

export interface CopySchedule {
  readonly from: DType;
  readonly to: DType;
  /**
   * "rows": both sides are contiguous along a row. "stream": the same, with one dtype, and stores
   * bypass the caches. "transpose": the target is contiguous along a row, and the source down a
   * column. "elements": anything.
   */
  readonly method: "rows" | "stream" | "transpose" | "elements";
  readonly groupSize: number;
}

/** The side of the square that a GPU workgroup turns over in local memory. */
export const groupTileSide = 32;

export const copyKernel = family("copy", (schedule: CopySchedule) => {
  const { from, to, method, groupSize } = schedule;
  const parameters = boxParameters(floatOf(from), floatOf(to));
  return defineKernel({ name: `copy_${method}`, parameters, groupSize }, (k, box) => {
    const tile = tileOfGroup(k, box);
    if (method === "rows") copyRows(k, tile, schedule);
    else if (method === "stream") streamRows(k, tile, schedule);
    else if (method === "elements") copyElements(k, tile, schedule);
    else if (groupSize > 1) transposeInLocalMemory(k, tile, schedule);
    else transposeInRegisters(k, tile, schedule);
  });
});

/** Elements of the source as elements of the target. A complex value loses its imaginary part. */
function converted(values: Lanes<Float>, { from, to }: CopySchedule): Lanes<Float> {
  const { lanes } = values;
  const cast = values.to(floatOf(to));
  if (isComplex(from) === isComplex(to)) return cast;
  if (isComplex(from)) return cast.shuffle(tabulate(lanes / 2, (i) => 2 * i));
  const withZeros = tabulate(2 * lanes, (i) => (i % 2 === 0 ? i / 2 : lanes));
  return cast.shuffle(withZeros, cast.constant(0));
}

function copyElement(source: Buffer<Float>, target: Buffer<Float>, schedule: CopySchedule): void {
  target.store(0, converted(source.load(0, partsOf(schedule.from)), schedule));
}

/** Elements in one vector, on both sides of the conversion. */
function elementsPerVector(k: Builder, { from, to }: CopySchedule): number {
  const lanes = Math.min(k.lanesOf(floatOf(from)), k.lanesOf(floatOf(to)));
  return lanes / Math.max(partsOf(from), partsOf(to));
}

function copyRows(k: Builder, tile: BoxTile, schedule: CopySchedule): void {
  const width = elementsPerVector(k, schedule);
  const [partsIn, partsOut] = [partsOf(schedule.from), partsOf(schedule.to)];
  const whole = tile.columns.and(-width);
  const rest = tile.columns.sub(whole);
  k.loop(0, tile.rows, (row) => {
    const [source, target] = [sourceAt(tile, row, 0), targetAt(tile, row, 0)];
    const copy = (column: Expr<Index>, count?: Expr<Index>): void => {
      const values = source.load(column.mul(partsIn), width * partsIn, {
        count: count?.mul(partsIn),
      });
      target.store(column.mul(partsOut), converted(values, schedule), {
        count: count?.mul(partsOut),
      });
    };
    k.loop(0, whole, (column) => copy(column), { step: width });
    k.when(rest.gt(0), () => copy(whole, rest));
  });
}

function streamRows(k: Builder, tile: BoxTile, schedule: CopySchedule): void {
  const floats = tile.columns.mul(partsOf(schedule.to));
  k.loop(0, tile.rows, (row) =>
    streamRun(k, sourceAt(tile, row, 0), targetAt(tile, row, 0), floats),
  );
}

function copyElements(k: Builder, tile: BoxTile, schedule: CopySchedule): void {
  forEachInTile(k, tile, (row, column) =>
    copyElement(sourceAt(tile, row, column), targetAt(tile, row, column), schedule),
  );
}

function transposeInRegisters(k: Builder, tile: BoxTile, schedule: CopySchedule): void {
  const side = elementsPerVector(k, schedule);
  const lanes = side * partsOf(schedule.from);
  const [rows, columns] = [tile.rows.and(-side), tile.columns.and(-side)];
  const turnSquare = (row: Expr<Index>, column: Expr<Index>): void => {
    const [source, target] = [sourceAt(tile, row, column), targetAt(tile, row, column)];
    const loaded = tabulate(side, (i) => source.load(tile.sourceColumnStep.mul(i), lanes));
    transpose(loaded.map((values) => converted(values, schedule))).forEach((values, i) => {
      target.store(tile.targetRowStep.mul(i), values);
    });
  };
  const step = { step: side };
  k.loop(0, rows, (row) => k.loop(0, columns, (column) => turnSquare(row, column), step), step);

  const right = { source: sourceAt(tile, 0, columns), target: targetAt(tile, 0, columns) };
  copyElements(k, { ...tile, ...right, rows, columns: tile.columns.sub(columns) }, schedule);
  const bottom = { source: sourceAt(tile, rows, 0), target: targetAt(tile, rows, 0) };
  copyElements(k, { ...tile, ...bottom, rows: tile.rows.sub(rows) }, schedule);
}

/** Neighbouring threads read down a column, then write along a row, so both accesses coalesce. */
function transposeInLocalMemory(k: Builder, tile: BoxTile, schedule: CopySchedule): void {
  const parts = partsOf(schedule.to);
  // An odd pitch spreads a column over the banks.
  const pitch = groupTileSide + 1;
  const square = k.local(floatOf(schedule.to), groupTileSide * pitch * parts, "square");
  const cell = (row: Expr<Index>, column: Expr<Index>): Buffer<Float> =>
    square.at(row.mul(pitch).add(column).mul(parts));
  const fast = k.thread.rem(groupTileSide).to(index);
  const slow = k.thread.div(groupTileSide).to(index);
  const step = { step: k.groupSize / groupTileSide };
  k.when(fast.lt(tile.rows), () => {
    const read = (column: Expr<Index>): void =>
      copyElement(sourceAt(tile, fast, column), cell(fast, column), schedule);
    k.loop(slow, tile.columns, read, step);
  });
  k.barrier();
  k.when(fast.lt(tile.columns), () => {
    const write = (row: Expr<Index>): void =>
      targetAt(tile, row, fast).store(0, cell(row, fast).load(0, parts));
    k.loop(slow, tile.rows, write, step);
  });
}
