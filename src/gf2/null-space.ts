import { checkInteger } from "../array/checks.ts";
import { claim } from "../array/communicator.ts";
import { ArgumentError, SolveError } from "../array/errors.ts";
import { checkOptions } from "../call/index.ts";
import { checkBitMatrix, listOf, type BitMatrix } from "./bit-matrix.ts";
import type { System } from "./elimination.ts";
import { maxDimension, type IndexLists } from "./index-lists.ts";
import { basisAmong, NullBasis } from "./null-basis.ts";
import { checkSolveOptions, solveOptions } from "./options.ts";
import type { BitSolveOptions, NullSpaceOptions } from "./options.ts";
import { SharedMatrix } from "./ranks/shared-matrix.ts";
import type { Ranks } from "./ranks/ranks.ts";
import { KernelFinder } from "./kernel-finder.ts";

/** Columns beyond the rows, the vectors wanted and this many more only add work. */
const usefulSurplus = 1024;

/**
 * Finds min(`count`, nullity) independent vectors x with M·x = 0, or with xᵀ·M = 0 on the left side.
 * Each is verified against the matrix. With fewer than `count`, `exhausted` is set; the chance that
 * there were more is below 2⁻³⁰. Throws a `SolveError` if repeated attempts settle nothing.
 *
 * On a cluster, each rank gives a run of the columns (on the left side, of the rows), in the order
 * of the ranks, and gets those entries of every vector.
 */
export async function nullSpace(
  matrix: BitMatrix,
  options: NullSpaceOptions = {},
): Promise<NullBasis> {
  checkBitMatrix(matrix);
  options = checkOptions(options, { count: true, ...solveOptions });
  checkSolveOptions(options);
  const release = claim(options.cluster);
  return findBasis(matrix, options).finally(release);
}

async function findBasis(matrix: BitMatrix, options: NullSpaceOptions): Promise<NullBasis> {
  const { count: asked = 64, side = matrix.side } = options;
  if (asked !== Infinity) checkInteger(asked, "count");
  const count = Math.min(asked, maxDimension + 1);
  const finder = new KernelFinder(options, { count, isUniform: false });
  const given = matrix.systemFor(side);
  if (finder.eliminatesAsGiven(given)) {
    const found = await finder.eliminate(given);
    return new NullBasis(found.count, given.unknowns, found.count < count, found.vectors);
  }
  const columns = matrix.listsFor(side);
  const system = withoutSurplus(withoutEmptyColumns(finder.ranks, columns), count);
  return basisAmong(columns, system, await finder.kernelOf(system), count);
}

/**
 * Finds an x with M·x = b, or with xᵀ·M = bᵀ on the left side. Both are lists of the indices that
 * hold a 1. Throws a `SolveError` if there is none; the chance of that being wrong is below 2⁻³⁰.
 *
 * On a cluster, ranks give and get their parts as for `nullSpace`, and each gives all of b.
 */
export async function solveBitSystem(
  matrix: BitMatrix,
  b: Iterable<number>,
  options: BitSolveOptions = {},
): Promise<number[]> {
  checkBitMatrix(matrix);
  options = checkOptions(options, solveOptions);
  checkSolveOptions(options);
  const release = claim(options.cluster);
  return findSolution(matrix, b, options).finally(release);
}

async function findSolution(
  matrix: BitMatrix,
  b: Iterable<number>,
  options: BitSolveOptions,
): Promise<number[]> {
  const side = options.side ?? matrix.side;
  const given = matrix.systemFor(side);
  const rightSide = listOf(b, given.equations, "b");
  if (rightSide.entries === 0) return [];

  // A vector of the kernel of [M | b] that ends in 1 is a solution, and half of them do or none.
  const finder = new KernelFinder(options, { count: 32, isUniform: true });
  const augmented = withColumn(given, rightSide);
  if (finder.eliminatesAsGiven(augmented)) {
    const { count, vectors } = await finder.eliminate(augmented);
    if (count === 0) throw noSolution();
    return new NullBasis(count, augmented.unknowns, false, vectors).vector(0).slice(0, -1);
  }
  const { ranks } = finder;
  const own = matrix.listsFor(side);
  const columns = ranks.rank === ranks.size - 1 ? own.followedBy(rightSide) : own;
  const system = withoutEmptyColumns(ranks, columns);
  const found = await finder.kernelOf(system);
  const lastRow = found.vectors.subarray(found.vectors.length - 2 * found.words);
  const half = lastRow.findIndex((bits) => bits !== 0);
  if (half < 0) throw noSolution();
  const solution = 32 * half + 31 - Math.clz32(lastRow[half]);
  const basis = basisAmong(columns, system, found, found.count);
  return basis.vector(solution).filter((index) => index < own.count);
}

function noSolution(): SolveError {
  return new SolveError("the system has no solution: b is outside the matrix's span");
}

function withColumn(system: System, column: IndexLists): System {
  const { layers, equations, unknowns, isByUnknowns } = system;
  const byEquations = column.transposed(unknowns);
  const added = isByUnknowns ? byEquations.transposed() : byEquations;
  return { layers: [...layers, added], equations, unknowns: unknowns + 1, isByUnknowns };
}

/** Empty columns would swamp the search with trivial vectors, so they are left out of it. */
function withoutEmptyColumns(ranks: Ranks, columns: IndexLists): SharedMatrix {
  const widths = ranks.each(columns.width);
  if (widths.some((width) => width !== columns.width)) {
    throw new ArgumentError(
      `the ranks' matrices have ${widths.join(", ")} equations; expected one number`,
    );
  }
  return new SharedMatrix(ranks, columns.nonEmpty());
}

function withoutSurplus(system: SharedMatrix, count: number): SharedMatrix {
  const enough = system.rowCount + count + usefulSurplus;
  if (system.columnCount <= enough) return system;
  const own = Math.max(0, enough - system.firstColumn);
  return new SharedMatrix(system.ranks, system.columns.nonEmpty(own));
}
