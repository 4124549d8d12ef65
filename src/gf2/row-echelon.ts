/** The rank and the reduced row echelon form, by elimination. */
import { asyncOptions, checkOptions, checkSignal, deviceOptions } from "../call/index.ts";
import type { DeviceOptions } from "../device/index.ts";
import { BitMatrix, checkBitMatrix } from "./bit-matrix.ts";
import { BitRows } from "./bit-rows.ts";
import { Elimination, rankOf } from "./elimination.ts";
import type { IndexLists } from "./index-lists.ts";
import { checkListener } from "./options.ts";
import { peel } from "./peeling.ts";
import { ProgressReporter, type ProgressOptions } from "./progress.ts";
import { Workspace } from "./workspace.ts";

export interface EliminationOptions extends DeviceOptions, Pick<ProgressOptions, "onProgress"> {
  signal?: AbortSignal;
}

export interface RowEchelon {
  /** It has the given matrix's shape and row space. Its rows from `pivots.length` on are zero. */
  readonly matrix: BitMatrix;
  /** The column of each row's leading 1, in rising order. No other row has a 1 there. */
  readonly pivots: number[];
}

/**
 * The number of independent rows, over GF(2). It is exact.
 *
 * ```ts
 * await bitRank(bitMatrix([[0, 1], [1, 2], [0, 2]], 3)); // 2
 * ```
 */
export async function bitRank(
  matrix: BitMatrix,
  options: EliminationOptions = {},
): Promise<number> {
  const [stored] = checkBitMatrix(matrix).systemFor("right").layers;
  return withWorkspace(options, async (workspace, progress) => {
    if (stored.count === 0 || stored.width === 0) return 0;
    const { solved, remainder } =
      stored instanceof BitRows || !paysToPeel(stored)
        ? { solved: 0, remainder: stored }
        : await peel(workspace, stored);
    if (remainder === undefined) return solved;
    // The transpose has the same rank, so lists of either kind serve as the equations.
    const size = { equations: remainder.count, unknowns: remainder.width };
    const system = { ...size, layers: [remainder], isByUnknowns: false };
    return solved + rankOf(await new Elimination(workspace, system, "rank").reduce(progress));
  });
}

/** Peeling an entry takes about as long as eliminating this many cells of a small matrix. */
const cellsPerEntry = 512;

function paysToPeel({ count, width, entries }: IndexLists): boolean {
  return cellsPerEntry * entries < count * width && entries < 2 ** 31;
}

/**
 * The reduced row echelon form over GF(2), and its pivot columns. There are as many as the rank.
 *
 * ```ts
 * const { matrix, pivots } = await rowEchelon(bitMatrix([[0, 1], [1, 2], [0, 2]], 3));
 * pivots; // [0, 1]
 * matrix.row(0); // [0, 2]
 * ```
 */
export async function rowEchelon(
  matrix: BitMatrix,
  options: EliminationOptions = {},
): Promise<RowEchelon> {
  const system = checkBitMatrix(matrix).systemFor("right");
  return withWorkspace(options, async (workspace, progress) => {
    if (system.equations === 0 || system.unknowns === 0) return { matrix, pivots: [] };
    const elimination = new Elimination(workspace, system, "rows");
    const pivotRows = await elimination.reduce(progress);
    const [pivots, order]: number[][] = [[], []];
    for (let column = 0; column < system.unknowns; column++) {
      if (pivotRows[column] < 0) continue;
      pivots.push(column);
      order.push(pivotRows[column]);
    }
    return { matrix: new BitMatrix(await elimination.rows(order), "rows"), pivots };
  });
}

const eliminationOptions = { onProgress: true, ...deviceOptions, ...asyncOptions } as const;

function withWorkspace<Result>(
  given: EliminationOptions,
  work: (workspace: Workspace, progress: ProgressReporter) => Promise<Result>,
): Promise<Result> {
  const options = checkOptions(given, eliminationOptions);
  checkListener(options, "onProgress");
  checkSignal(options.signal);
  return Workspace.of(options).scoped((workspace) =>
    work(workspace, new ProgressReporter(options)),
  );
}
