import { Checkpoints, type CheckpointStore, type StageState } from "./checkpoints.ts";
import { isZero } from "./dense/host-rows.ts";
import { eliminate, maxSparseBasisColumns } from "./eliminated-kernel.ts";
import type { System, SystemSize } from "./elimination.ts";
import { fingerprint } from "./fingerprint.ts";
import { noVectors, verificationFailure, type KernelVectors } from "./kernel-vectors.ts";
import { suitsElimination } from "./method.ts";
import type { BitSolveOptions } from "./options.ts";
import { ProgressReporter } from "./progress.ts";
import { RankGrid } from "./ranks/grid.ts";
import type { SharedMatrix } from "./ranks/shared-matrix.ts";
import { Ranks } from "./ranks/ranks.ts";
import { findKernel, type Goal } from "./wiedemann/search.ts";
import { Workspace } from "./workspace.ts";

const defaultCheckpointSeconds = 120;

/** One call's way to verified vectors, by whichever method suits its matrix. */
export class KernelFinder {
  readonly ranks: Ranks;
  readonly #workspace: Workspace;
  readonly #progress: ProgressReporter;

  constructor(
    private readonly options: BitSolveOptions,
    private readonly goal: Goal,
  ) {
    this.ranks = new Ranks(options.cluster);
    this.#workspace = Workspace.of(options);
    this.#progress = new ProgressReporter(options);
  }

  /** Whether to eliminate at once: before looking for empty columns, or for a checkpoint to resume. */
  eliminatesAsGiven(system: System): boolean {
    const mayResume =
      this.options.checkpoint !== undefined && system.unknowns > maxSparseBasisColumns;
    if (this.ranks.size > 1 || mayResume || this.options.method === "wiedemann") return false;
    return this.#suitsElimination(system, system.layers[0].entries);
  }

  eliminate(system: System): Promise<KernelVectors> {
    const { count, isUniform } = this.goal;
    const wanted = isUniform ? "last" : { count, seed: this.options.seed ?? 1 };
    return eliminate(this.#workspace, system, wanted, this.#progress);
  }

  /** Every rank gets the whole vectors. `matrix` has no empty columns. */
  async kernelOf(matrix: SharedMatrix): Promise<KernelVectors> {
    const { ranks, goal } = this;
    const { seed = 1, checkpoint, method } = this.options;
    if (matrix.columnCount === 0 || goal.count === 0) return noVectors;
    // Block Wiedemann needs room for its blocks, whichever method was asked for.
    if (matrix.columnCount <= maxSparseBasisColumns) return this.#eliminateWhole(matrix);

    const store = typeof checkpoint === "string" ? await openFolder(checkpoint) : checkpoint;
    const name = (): string => fingerprint(matrix, [seed, goal.count, Number(goal.isUniform)]);
    const seconds = this.#checkpointSeconds;
    const plan = store && { store, run: name(), seconds };
    const checkpoints = new Checkpoints(ranks, this.#progress, plan);
    const resumed = await checkpoints.resume();
    const size = { equations: matrix.rowCount, unknowns: matrix.columnCount };
    const isEliminated =
      method === undefined
        ? ranks.size === 1 && this.#suitsElimination(size, matrix.entries)
        : method === "elimination";
    const found =
      resumed === undefined && isEliminated
        ? await this.#eliminateWhole(matrix)
        : await this.#iterate(matrix, checkpoints, resumed);
    if (typeof checkpoint === "string") await store?.clear();
    return found;
  }

  async #iterate(
    matrix: SharedMatrix,
    checkpoints: Checkpoints,
    resumed?: StageState,
  ): Promise<KernelVectors> {
    const { ranks, goal } = this;
    const { seed = 1, sequences = 1, gpuFormat } = this.options;
    const grid = new RankGrid(ranks, sequences);
    const progress = this.#progress;
    const search = { ...goal, matrix, seed, gpuFormat, grid, progress, checkpoints };
    const found = await this.#workspace.scoped((inner) => findKernel(inner, search, resumed));
    const [vectors, words] = [ranks.broadcast(found.vectors), ranks.agree(found.words)];
    if (!isZero(matrix.imageOf(vectors, 2 * words))) throw verificationFailure();
    return { count: found.count, words, vectors };
  }

  get #checkpointSeconds(): number {
    const { checkpoint, checkpointEvery = defaultCheckpointSeconds } = this.options;
    return checkpoint === undefined ? Infinity : checkpointEvery;
  }

  #suitsElimination({ equations, unknowns }: SystemSize, entries: number): boolean {
    const [count, mostSeconds] = [this.goal.count, this.#checkpointSeconds];
    return suitsElimination(this.#workspace, { equations, unknowns, entries, count, mostSeconds });
  }

  /** Every rank eliminates the whole matrix, and so gets the same vectors. */
  #eliminateWhole(matrix: SharedMatrix): Promise<KernelVectors> {
    const size = { equations: matrix.rowCount, unknowns: matrix.columnCount };
    return this.eliminate({ ...size, layers: [matrix.wholeColumns()], isByUnknowns: true });
  }
}

async function openFolder(path: string): Promise<CheckpointStore> {
  const { checkpointFolder } = await import("#checkpoints");
  return checkpointFolder(path);
}
