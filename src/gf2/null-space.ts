import { ceilDiv } from "../array/arithmetic.ts";
import { checkInteger } from "../array/checks.ts";
import { ArgumentError, OutOfMemoryError, SolveError } from "../array/errors.ts";
import { getDevice, threadLimit } from "../device/index.ts";
import { addIndices, checkBitMatrix, type BitMatrix } from "./bit-matrix.ts";
import { Checkpoints, type CheckpointStore } from "./checkpoints.ts";
import { fingerprint } from "./fingerprint.ts";
import type { KernelVectors } from "./harvest.ts";
import { LinesBuilder, maxDimension, type Lines } from "./lines.ts";
import { NullBasis } from "./null-basis.ts";
import { checkSolveOptions, type BitSolveOptions, type NullSpaceOptions } from "./options.ts";
import { ProgressReporter } from "./progress.ts";
import { Grid } from "./ranks/grid.ts";
import { SharedMatrix } from "./ranks/shared-matrix.ts";
import { Team } from "./ranks/team.ts";
import { findKernel } from "./search.ts";
import { Workspace } from "./workspace.ts";

/** Columns beyond the rows, the vectors wanted and this many more only add work. */
const usefulSurplus = 1024;
const defaultCheckpointSeconds = 120;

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
  checkSolveOptions(options);
  const { count: asked = 64, side = matrix.side } = options;
  const count = Math.min(
    asked === Infinity ? asked : checkInteger(asked, "count"),
    maxDimension + 1,
  );
  const team = new Team(options.cluster);
  const columns = matrix.linesFor(side);
  const system = withoutSurplus(systemOf(team, columns), count);
  const found = await verifiedKernel(system, { count, isUniform: false }, options);
  return basisOf(team, columns, system, found, count);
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
  checkSolveOptions(options);
  const team = new Team(options.cluster);
  const given = matrix.linesFor(options.side ?? matrix.side);
  const builder = new LinesBuilder();
  addIndices(builder, b, given.width, "b");
  const rightSide = builder.finish(given.width);
  if (rightSide.entries === 0) return [];

  // A vector of the kernel of [M | b] that ends in 1 is a solution, and half of them do or none.
  const columns = team.rank === team.size - 1 ? given.followedBy(rightSide) : given;
  const system = systemOf(team, columns);
  const found = await verifiedKernel(system, { count: 32, isUniform: true }, options);
  const lastRow = found.vectors.subarray(found.vectors.length - 2 * found.words);
  const half = lastRow.findIndex((bits) => bits !== 0);
  if (half < 0) throw new SolveError("the system has no solution: b is outside the matrix's span");
  const solution = 32 * half + 31 - Math.clz32(lastRow[half]);
  const basis = basisOf(team, columns, system, found, found.count);
  return basis.vector(solution).filter((index) => index < given.count);
}

/** Empty columns would swamp the search with trivial vectors, so they are left out of it. */
function systemOf(team: Team, columns: Lines): SharedMatrix {
  const widths = team.each(columns.width);
  if (widths.some((width) => width !== columns.width)) {
    throw new ArgumentError(
      `the ranks' matrices have ${widths.join(", ")} equations; expected one number`,
    );
  }
  return new SharedMatrix(team, columns.nonEmpty());
}

function withoutSurplus(system: SharedMatrix, count: number): SharedMatrix {
  const enough = system.rowCount + count + usefulSurplus;
  if (system.columnCount <= enough) return system;
  const own = Math.max(0, enough - system.firstColumn);
  return new SharedMatrix(system.team, system.columns.nonEmpty(own));
}

/** Every rank gets the whole vectors. */
async function verifiedKernel(
  matrix: SharedMatrix,
  goal: { count: number; isUniform: boolean },
  options: BitSolveOptions,
): Promise<KernelVectors> {
  const { team } = matrix;
  const { seed = 1, sequences = 1, gpuFormat, checkpoint, signal } = options;
  const { checkpointEvery: seconds = defaultCheckpointSeconds } = options;
  const device = getDevice(options.device);
  const workspace = new Workspace(device, threadLimit(device, options.threads), signal);
  signal?.throwIfAborted();
  const store = typeof checkpoint === "string" ? await openFolder(checkpoint) : checkpoint;
  const name = (): string => fingerprint(matrix, [seed, goal.count, Number(goal.isUniform)]);
  const search = {
    ...{ ...goal, matrix, seed, gpuFormat, grid: new Grid(team, sequences) },
    progress: new ProgressReporter(options),
    checkpoints: new Checkpoints(team, store && { store, run: name(), seconds }),
  };
  const found = await workspace.scoped((inner) => findKernel(inner, search));

  const [vectors, words] = [team.broadcast(found.vectors), team.agree(found.words)];
  if (matrix.imageOf(vectors, 2 * words).some((half) => half !== 0)) {
    throw new SolveError("the vectors fail verification; the device or its memory may be faulty");
  }
  if (typeof checkpoint === "string") await store?.clear();
  return { count: found.count, words, vectors };
}

async function openFolder(path: string): Promise<CheckpointStore> {
  const { checkpointFolder } = await import("#checkpoints");
  return checkpointFolder(path);
}

/** Puts the vectors back among all of `columns`. Each empty one is a further vector, if needed. */
function basisOf(
  team: Team,
  columns: Lines,
  system: SharedMatrix,
  found: KernelVectors,
  wanted: number,
): NullBasis {
  const empty = team.prefixSum(columns.count - columns.nonEmpty().count);
  const count = Math.min(wanted, found.count + empty.total);
  const [kept, stride] = [Math.min(count, found.count), 2 * ceilDiv(count, 64)];
  const halves = allocateBasis(columns.count, stride, count);
  let [row, trivial] = [system.firstColumn, kept + empty.before];
  const endRow = row + system.columns.count;
  columns.forEach((column, _, start, end) => {
    if (start === end) {
      if (trivial < count) halves[column * stride + (trivial >>> 5)] = 1 << trivial++;
    } else if (row < endRow) {
      for (let half = 0; 32 * half < kept; half++) {
        const mask = kept - 32 * half >= 32 ? -1 : ~(-1 << kept);
        halves[column * stride + half] = found.vectors[2 * found.words * row + half] & mask;
      }
      row++;
    }
  });
  return new NullBasis(count, columns.count, count < wanted, halves);
}

function allocateBasis(length: number, stride: number, count: number): Uint32Array {
  try {
    return new Uint32Array(length * stride);
  } catch (cause) {
    const remedy = "ask for fewer with count";
    throw new OutOfMemoryError(`${count} vectors of ${length} bits do not fit; ${remedy}`, {
      cause,
    });
  }
}
