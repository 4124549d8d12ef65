import { tabulate } from "../../array/arithmetic.ts";
import { IndexLists, type Page } from "../index-lists.ts";
import { byFallingWeight } from "../sparse/packed-matrix.ts";
import { add, xor, type Ranks } from "./ranks.ts";

/**
 * A matrix of which each rank has a run of columns, in the order of the ranks. Its rows are those
 * positions of the columns that occur, by falling weight. That order depends on the matrix alone,
 * so a block of vectors means the same on every device and for any number of ranks.
 */
export class SharedMatrix {
  readonly firstColumn: number;
  readonly columnCount: number;
  readonly entries: number;
  /** By position, over all ranks. */
  readonly weights: Uint32Array;
  /** For each row, its position. */
  readonly positions: Uint32Array;

  constructor(
    readonly ranks: Ranks,
    readonly columns: IndexLists,
  ) {
    ({ before: this.firstColumn, total: this.columnCount } = ranks.prefixSum(columns.count));
    this.entries = ranks.prefixSum(columns.entries).total;
    this.weights = ranks.reduce(columns.weights(), add);
    this.positions = byFallingWeight(this.weights);
  }

  get rowCount(): number {
    return this.positions.length;
  }

  /** For each position that occurs, its row. */
  rowsByPosition(): Uint32Array {
    const rows = new Uint32Array(this.columns.width);
    this.positions.forEach((position, row) => (rows[position] = row));
    return rows;
  }

  /** All ranks' columns, as lists of rows. */
  wholeColumns(): IndexLists {
    const { ranks } = this;
    const rows = this.rowsByPosition();
    const own = this.columns.pages.map(({ starts, indices }): Page => {
      const renumbered = indices.slice(0, starts[starts.length - 1]);
      for (let i = 0; i < renumbered.length; i++) renumbered[i] = rows[renumbered[i]];
      return { starts, indices: renumbered };
    });
    const pages = ranks.each(own.length).flatMap((count, rank) =>
      tabulate(count, (page) => ({
        starts: ranks.broadcast(own.at(page)?.starts, rank),
        indices: ranks.broadcast(own.at(page)?.indices, rank),
      })),
    );
    return new IndexLists(pages, this.rowCount);
  }

  /**
   * The product with a block that has `halves` to a row, straight from the columns as they were
   * given. It shares no code with the packed product, so it can verify what that computed.
   */
  imageOf(block: Uint32Array, halves: number): Uint32Array {
    const rows = this.rowsByPosition();
    const image = new Uint32Array(this.rowCount * halves);
    for (let half = 0; half < halves; half += 2) {
      const sums = new Uint32Array(2 * rows.length);
      this.columns.forEach((column, indices, start, end) => {
        const at = (this.firstColumn + column) * halves + half;
        if ((block[at] | block[at + 1]) !== 0) addTo(sums, block, at, indices, start, end);
      });
      this.positions.forEach((position, row) => {
        image[row * halves + half] = sums[2 * position];
        image[row * halves + half + 1] = sums[2 * position + 1];
      });
    }
    return this.ranks.reduce(image, xor);
  }
}

function addTo(
  sums: Uint32Array,
  block: Uint32Array,
  at: number,
  indices: Uint32Array,
  start: number,
  end: number,
): void {
  const [low, high] = [block[at], block[at + 1]];
  for (let entry = start; entry < end; entry++) {
    sums[2 * indices[entry]] ^= low;
    sums[2 * indices[entry] + 1] ^= high;
  }
}
