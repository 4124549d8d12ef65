/** Random matrices of kinds that the solver was not built around. */
import { clamp, tabulate } from "../../../src/array/arithmetic.ts";
import type { BitMatrix } from "../../../src/index.ts";
import { randomSource } from "../../../test/support/random.ts";

/** A matrix whose entries are drawn only when its case runs. */
export interface Recipe {
  readonly title: string;
  readonly rowCount: number;
  readonly columnCount: number;
  /** Each row's columns, in no order and with no repeats. */
  rows(): number[][];
}

interface Kind {
  /** Columns for each row. */
  readonly aspect: number;
  /** The mean entries in a row of that many columns. */
  weight(columns: number): number;
  /** Makes a few rows or columns half full. */
  readonly heavy?: "rows" | "columns";
}

const kinds: Record<string, Kind> = {
  dense: { aspect: 1.05, weight: (columns) => columns / 2 },
  "wide and dense": { aspect: 6, weight: (columns) => columns / 2 },
  wide: { aspect: 20, weight: (columns) => Math.min(columns / 4, 60) },
  tall: { aspect: 0.1, weight: () => 4 },
  "very sparse": { aspect: 1, weight: () => 2 },
  "LDPC-like": { aspect: 2, weight: () => 6 },
  "with heavy rows": { aspect: 1.02, weight: () => 12, heavy: "rows" },
  "with heavy columns": { aspect: 1.02, weight: () => 12, heavy: "columns" },
};

const heavyLines = 5;

/** Random choices from one seed. */
export class Draw {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = randomSource(seed);
  }

  below(limit: number): number {
    return Math.floor(limit * this.#random());
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  near(size: number): number {
    return Math.round(size * (0.7 + 0.6 * this.#random()));
  }

  /** A matrix of any kind, with about that many entries. */
  withEntries(entries: number): Recipe {
    const name = this.pick(Object.keys(kinds));
    const { aspect, weight } = kinds[name];
    let rows = 2;
    while (rows * weight(rows * aspect) < entries) rows *= 1.1;
    return this.#recipe(name, this.near(rows));
  }

  /** A matrix of any kind, with about as many cells as a square of that side. */
  withSide(side: number): Recipe {
    const name = this.pick(Object.keys(kinds));
    return this.#recipe(name, this.near(side / Math.sqrt(kinds[name].aspect)));
  }

  #recipe(name: string, rowCount: number): Recipe {
    const kind = kinds[name];
    const columnCount = Math.max(2, Math.round(rowCount * kind.aspect));
    const seed = this.below(2 ** 31);
    return {
      title: `${rowCount}x${columnCount} ${name}`,
      rowCount,
      columnCount,
      rows: () => new Draw(seed).#rows(kind, rowCount, columnCount),
    };
  }

  #rows({ weight, heavy }: Kind, rowCount: number, columnCount: number): number[][] {
    const order = tabulate(columnCount, Number);
    const skipped = heavy === "columns" ? Math.min(heavyLines, columnCount - 1) : 0;
    return tabulate(rowCount, (row) => {
      const mean = heavy === "rows" && row < heavyLines ? columnCount / 2 : weight(columnCount);
      const end = clamp(skipped + Math.round(mean) - 1 + this.below(3), skipped, columnCount);
      // The first steps of a shuffle choose distinct columns.
      for (let i = skipped; i < end; i++) {
        const other = i + this.below(columnCount - i);
        [order[i], order[other]] = [order[other], order[i]];
      }
      return order.slice(0, end).filter((_, i) => i >= skipped || this.below(2) === 1);
    });
  }
}

/** 0 if the matrix has exactly these rows, as far as a hash can tell, and otherwise 1. */
export function mismatch(matrix: BitMatrix, rows: readonly (readonly number[])[]): number {
  const hash = (row: number, column: number): number => Math.imul(row * 40_503 + 1, column + 7);
  let sum = 0;
  matrix.forEachEntry((row, column) => (sum += hash(row, column)));
  rows.forEach((columns, row) => columns.forEach((column) => (sum -= hash(row, column))));
  return Number(sum !== 0);
}
