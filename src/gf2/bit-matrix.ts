import { checkInteger, checkNoOptions } from "../array/checks.ts";
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import { BitRows, RowsBuilder } from "./bit-rows.ts";
import type { System } from "./elimination.ts";
import { ListsBuilder, maxDimension, RepeatCanceller, type IndexLists } from "./index-lists.ts";

/** `"right"` is the x with M·x = 0, and `"left"` the x with xᵀ·M = 0. */
export type Side = "left" | "right";
export const sides: readonly Side[] = ["left", "right"];

/** A matrix over GF(2). Make one with `bitMatrix`, `sieveLikeMatrix` or `readBitMatrix`. */
export class BitMatrix {
  readonly rowCount: number;
  readonly columnCount: number;
  readonly #lists: IndexLists | BitRows;
  readonly #storedBy: "rows" | "columns";
  /** Made when a row is first asked of a matrix that is stored by columns. */
  #rows?: IndexLists;

  /** @internal */
  constructor(
    lists: IndexLists | BitRows,
    storedBy: "rows" | "columns",
    /** The kernel that `nullSpace` finds unless told otherwise. */
    readonly side: Side = "right",
  ) {
    [this.#lists, this.#storedBy] = [lists, storedBy];
    this.rowCount = storedBy === "rows" ? lists.count : lists.width;
    this.columnCount = storedBy === "rows" ? lists.width : lists.count;
  }

  /** The ones in the matrix. */
  get entryCount(): number {
    return this.#lists.entries;
  }

  /** The columns that hold a 1 in row `i`, in rising order. */
  row(i: number): number[] {
    checkInteger(i, "i", 0, this.rowCount - 1);
    const rows = this.#storedBy === "rows" ? this.#lists : (this.#rows ??= this.listsFor("left"));
    const columns: number[] = [];
    rows.forEach(
      (_, indices, start, end) => {
        const sorted = indices.slice(start, end).sort();
        for (let entry = 0; entry < sorted.length; entry++) columns.push(sorted[entry]);
      },
      i,
      i + 1,
    );
    return columns;
  }

  /** Visits every 1, in no set order. */
  forEachEntry(visit: (row: number, column: number) => void): void {
    const isByRows = this.#storedBy === "rows";
    this.#lists.forEach((list, indices, start, end) => {
      for (let entry = start; entry < end; entry++) {
        if (isByRows) visit(list, indices[entry]);
        else visit(indices[entry], list);
      }
    });
  }

  /**
   * What a vector on that side combines: the columns for the right, and the rows for the left.
   * @internal
   */
  listsFor(side: Side): IndexLists {
    const lists = this.#lists instanceof BitRows ? this.#lists.toLists() : this.#lists;
    return this.systemFor(side).isByUnknowns ? lists : lists.transposed();
  }

  /** @internal The equations that a vector on that side meets, as they are stored. */
  systemFor(side: Side): System {
    const { rowCount, columnCount } = this;
    const [equations, unknowns] =
      side === "right" ? [rowCount, columnCount] : [columnCount, rowCount];
    const isByUnknowns = (side === "left") === (this.#storedBy === "rows");
    return { layers: [this.#lists], equations, unknowns, isByUnknowns };
  }
}

/**
 * A matrix from its rows, each a list of the columns that hold a 1, in any order. Entries add over
 * GF(2), so a column that a row lists twice cancels.
 *
 * ```ts
 * bitMatrix([[0, 1], [1, 2]], 3); // 1 1 0
 *                                 // 0 1 1
 * ```
 */
export function bitMatrix(rows: Iterable<Iterable<number>>, columnCount: number): BitMatrix {
  checkNoOptions(arguments, 2);
  checkInteger(columnCount, "columnCount", 0, maxDimension);
  const builder = new RowsBuilder(columnCount);
  const nameOfRow = (): string => `row ${builder.count}`;
  checkIterable(rows, () => "rows");
  for (const row of rows) {
    builder.add(checkIndices(row, columnCount, nameOfRow));
    if (builder.count > maxDimension)
      checkInteger(builder.count, "the number of rows", 0, maxDimension);
  }
  return new BitMatrix(builder.finish(), "rows");
}

/** A caller's list of indices below `limit`, checked. */
export function listOf(indices: Iterable<number>, limit: number, name: string): IndexLists {
  const [builder, list] = [new ListsBuilder(), checkIndices(indices, limit, () => name)];
  builder.addRange(list, 0, list.length);
  builder.endList(new RepeatCanceller(limit));
  return builder.finish(limit);
}

function checkIndices(
  indices: Iterable<number>,
  limit: number,
  name: () => string,
): ArrayLike<number> {
  checkIterable(indices, name);
  // Counting through a list is several times quicker than its iterator.
  const isIndexed = Array.isArray(indices) || ArrayBuffer.isView(indices);
  const list = isIndexed ? (indices as number[]) : [...indices];
  for (let i = 0; i < list.length; i++) {
    const index = list[i];
    if (!Number.isInteger(index) || index < 0 || index >= limit) {
      const expected = `expected a whole number below ${limit}`;
      throw new ArgumentError(`${name()} lists ${describeValue(index)}; ${expected}`);
    }
  }
  return list;
}

export function checkBitMatrix(matrix: unknown): BitMatrix {
  if (matrix instanceof BitMatrix) return matrix;
  throw unexpected("matrix", matrix, "one from bitMatrix()");
}

function checkIterable(value: unknown, name: () => string): void {
  if (typeof value === "object" && value !== null && Symbol.iterator in value) return;
  throw unexpected(name(), value, "a list");
}
