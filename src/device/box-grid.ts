/**
 * The grid of a kernel that maps one strided box to another. The box is a batch of matrices, and
 * each workgroup takes one tile of one matrix. Steps count floats.
 */
import { ceilDiv, product } from "../array/arithmetic.ts";
import { partsOf } from "../array/dtype.ts";
import type { Dimension } from "../array/loop-nest.ts";
import { batchOffsets, batchParameters, buffer, i32, index } from "../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Staged } from "../kernel/index.ts";
import { batchArguments, type LaunchArguments } from "./launch.ts";
import type { StridedPlace } from "./strided-place.ts";

export interface TiledBox {
  readonly rows: Dimension;
  readonly columns: Dimension;
  /** The other dimensions, outermost first. */
  readonly outer: readonly Dimension[];
  readonly tile: readonly [rows: number, columns: number];
}

const sides = ["source", "target"] as const;

function parametersOf(from: Float, to: Float) {
  return {
    source: buffer(from),
    target: buffer(to),
    rows: index,
    tileRows: index,
    sourceRowStep: index,
    targetRowStep: index,
    columns: index,
    tileColumns: index,
    sourceColumnStep: index,
    targetColumnStep: index,
    ...batchParameters,
  };
}

export { parametersOf as boxParameters };
type BoxParameters = ReturnType<typeof parametersOf>;

export function boxGrid(
  { rows, columns, outer, tile: [tileRows, tileColumns] }: TiledBox,
  source: StridedPlace,
  target: StridedPlace,
): { groups: number; args: LaunchArguments<BoxParameters> } {
  const [down, across, ...loops] = [rows, columns, ...outer.toReversed()].map((dimension) => ({
    length: dimension.length,
    strides: {
      source: dimension.from * partsOf(source.dtype),
      target: dimension.to * partsOf(target.dtype),
    },
  }));
  const tiles = ceilDiv(rows.length, tileRows) * ceilDiv(columns.length, tileColumns);
  const args = {
    source: source.start,
    target: target.start,
    rows: rows.length,
    tileRows,
    sourceRowStep: down.strides.source,
    targetRowStep: down.strides.target,
    columns: columns.length,
    tileColumns,
    sourceColumnStep: across.strides.source,
    targetColumnStep: across.strides.target,
    ...batchArguments(sides, loops),
  };
  return { groups: tiles * product(outer.map(({ length }) => length)), args };
}

/** One workgroup's tile: its own start and extent, and where it lies in its matrix. */
export type BoxTile = Staged<BoxParameters> & Record<"firstRow" | "firstColumn", Expr<Index>>;

export function tileOfGroup(k: Builder, box: Staged<BoxParameters>): BoxTile {
  const across = box.columns.ceilDiv(box.tileColumns);
  const down = box.rows.ceilDiv(box.tileRows);
  const firstColumn = k.group.rem(across).mul(box.tileColumns);
  const firstRow = k.group.div(across).rem(down).mul(box.tileRows);
  const matrix = batchOffsets(k, box, sides, k.group.div(across.mul(down)));
  return {
    ...box,
    source: sourceAt(box, firstRow, firstColumn).at(matrix.source),
    target: targetAt(box, firstRow, firstColumn).at(matrix.target),
    rows: box.tileRows.min(box.rows.sub(firstRow)),
    columns: box.tileColumns.min(box.columns.sub(firstColumn)),
    firstRow,
    firstColumn,
  };
}

type At = Expr<Index> | number;

export function sourceAt(box: Staged<BoxParameters>, row: At, column: At): Buffer<Float> {
  return box.source.at(box.sourceRowStep.mul(row).add(box.sourceColumnStep.mul(column)));
}

export function targetAt(box: Staged<BoxParameters>, row: At, column: At): Buffer<Float> {
  return box.target.at(box.targetRowStep.mul(row).add(box.targetColumnStep.mul(column)));
}

/** Shares a tile's elements among the group's threads. Rows and columns count from its start. */
export function forEachInTile(
  k: Builder,
  tile: BoxTile,
  visit: (row: Expr<Index>, column: Expr<Index>) => void,
): void {
  if (k.groupSize === 1) {
    return k.loop(0, tile.rows, (row) => k.loop(0, tile.columns, (column) => visit(row, column)));
  }
  const columns = tile.columns.to(i32);
  const visitNumber = (i: Expr<typeof i32>): void =>
    visit(i.div(columns).to(index), i.rem(columns).to(index));
  k.loop(k.thread, columns.mul(tile.rows.to(i32)), visitNumber, { step: k.groupSize });
}
