/** What the sweeps need of a schedule: the rows of some lines in order, and room beside them. */
import { product } from "../../array/arithmetic.ts";
import type { Bool, Expr, Index } from "../../kernel/index.ts";
import { widthOf, type Band } from "../../tridiagonal/any-band/band.ts";
import type { BandRow } from "../../tridiagonal/any-band/systems.ts";
import type { Field, Num } from "../../tridiagonal/math/numbers.ts";
import type { Bundle, Locator } from "../../tridiagonal/math/strip.ts";
import { loopsFor, type Count, type Loops } from "./loops.ts";
import type { Matrix, Size } from "./matrix.ts";
import { nodeSize } from "./nodes.ts";

export const roomNames = ["front", "spare", "loads", "largest", "unknowns", "node"] as const;
export type RoomName = (typeof roomNames)[number];

/** What each line keeps from one row to the next. Only a ring needs a node of its own. */
export function roomSizes(band: Band, hasNode: boolean): Record<RoomName, Size> {
  const width = widthOf(band);
  const rows = width + band.block;
  return {
    front: [rows, 2 + width + rows],
    spare: [rows, 1],
    loads: [rows, 1],
    largest: [1, 6],
    unknowns: [2, rows],
    node: hasNode ? nodeSize(width) : [0, 0],
  };
}

export function roomEntries(band: Band, hasNode: boolean): number {
  return Object.values(roomSizes(band, hasNode)).reduce((sum, size) => sum + product(size), 0);
}

/** The most numbers that the way down leaves at a row. */
export function cellEntries(band: Band): number {
  return band.block * (widthOf(band) + band.block + 1);
}

export function sweepLoops(field: Field, band: Band): Loops {
  const [rows, columns] = roomSizes(band, false).front;
  return loopsFor(field, { pivots: band.block, rows, columns });
}

/** Takes one bundle through some neighbouring rows. Every bundle passes them before any goes on. */
type Chunk<AtRow> = (bundle: Bundle, visit: (row: Expr<Index>, atRow: AtRow) => void) => void;
export type ChunkDown = Chunk<BandRow>;
export type ChunkUp = Chunk<Solved>;

/** Takes the i-th unknown of a row. */
export type Solved = (i: Count, x: Num) => void;

export type RowOfDiagonal = (diagonal: number) => Expr<Index> | undefined;
export type EntriesVisitor = (bundle: Bundle, entries: readonly (Num | undefined)[]) => void;

/** Equally long lines of rows, one in each lane: whole systems, or blocks of them. */
export interface BandStrip {
  readonly band: Band;
  readonly loops: Loops;
  readonly rows: Expr<Index>;
  /** The unknowns of the rows from here on are not written. */
  readonly keepEnd: Expr<Index>;
  eachBundle(body: (bundle: Bundle) => void): void;
  locate(bundle: Bundle): Locator;
  room(name: RoomName, bundle: Bundle): Matrix;
  /** Where the way down leaves a row's pivot rows, for the way up. */
  cell(row: Expr<Index>, bundle: Bundle, columns: number): Matrix;
  /** The lines' nodes in the merge tree. */
  treeNode(bundle: Bundle): Matrix;
  /**
   * After a way down that reached the end, gives each bundle one entry of each diagonal for which `rowOf` names a row. They must
   * lie in the matrix, whose blocks must be 1 × 1.
   */
  readEntries(rowOf: RowOfDiagonal, body: EntriesVisitor): void;
  /** Visits `count` rows, which may be up to `band.lower` too many. It may stop once `isFutile` holds. */
  down(count: Expr<Index>, body: (chunk: ChunkDown) => void, isFutile?: () => Expr<Bool>): void;
  /** Visits them from the last to the first whose unknowns are written. */
  up(count: Expr<Index>, body: (chunk: ChunkUp) => void): void;
}
