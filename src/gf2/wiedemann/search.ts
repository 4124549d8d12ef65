/** Finds vectors of a matrix's kernel by block Wiedemann, in as many attempts as it takes. */
import { ceilPowerOfTwo, clamp } from "../../array/arithmetic.ts";
import { ArgumentError, SolveError } from "../../array/errors.ts";
import type { Checkpoints, IterationState, SearchState, StageState } from "../checkpoints.ts";
import type { Block } from "../dense/block.ts";
import { noVectors, type KernelVectors } from "../kernel-vectors.ts";
import { findGenerator } from "../lingen/generator.ts";
import type { ProgressReporter } from "../progress.ts";
import { Random } from "../random.ts";
import type { RankGrid } from "../ranks/grid.ts";
import type { SharedMatrix } from "../ranks/shared-matrix.ts";
import type { GpuFormat } from "../sparse/packed-matrix.ts";
import { chooseBlocking, sequenceLength } from "./blocking.ts";
import { extractKernel, type Candidates } from "./extract.ts";
import { computeSequence } from "./krylov.ts";
import { makeSolutions } from "./mksol.ts";
import { factorsOf, Operator } from "./operator.ts";
import { Probes } from "./probes.ts";
import { purposes, type Setting } from "./setting.ts";
import type { Workspace } from "../workspace.ts";

/**
 * Solutions are uniform in the kernel. When they span this many dimensions fewer than their number,
 * the chance that they missed any of it is about 2 to the minus this.
 */
const margin = 32;
const maxFailures = 3;

export interface Goal {
  readonly count: number;
  /** Mixes from the first attempt on, so that the vectors are uniform in the kernel. */
  readonly isUniform: boolean;
}

export interface Search extends Goal {
  /** It has no empty columns. */
  readonly matrix: SharedMatrix;
  readonly seed: number;
  readonly gpuFormat?: GpuFormat;
  readonly grid: RankGrid;
  readonly progress: ProgressReporter;
  readonly checkpoints: Checkpoints;
}

/** At least `count` vectors, or else a basis of the whole kernel. Only the root's has any rows. */
export async function findKernel(
  workspace: Workspace,
  search: Search,
  start?: StageState,
): Promise<KernelVectors> {
  const { checkpoints, progress } = search;
  for (let resumed = start; ; resumed = undefined) {
    const isDone = await workspace.scoped((inner) => new Attempt(inner, search).run(resumed));
    const { found, foundBefore, failures } = checkpoints.search;
    if (isDone) return found;
    const attempt = checkpoints.search.attempt + 1;
    const failed = found.count > foundBefore ? 0 : failures + 1;
    const outcome = `${found.count} vectors after ${attempt} attempt(s)`;
    if (failed === maxFailures) {
      const remedy = "another seed may succeed";
      throw new SolveError(`block Wiedemann has ${outcome}, and there may be more; ${remedy}`);
    }
    progress.notice(`${outcome}; looking for more`);
    checkpoints.search = { attempt, failures: failed, foundBefore: found.count, found };
  }
}

/** One run of block Wiedemann, with random choices of its own. */
class Attempt {
  /** A first attempt on a matrix that is not tall goes without, as sieve matrices need none. */
  readonly #isMixed: boolean;

  constructor(
    private readonly workspace: Workspace,
    private readonly search: Search,
  ) {
    const { rowCount, columnCount } = search.matrix;
    this.#isMixed = search.isUniform || this.#state.attempt > 0 || rowCount > columnCount;
  }

  get #state(): SearchState {
    return this.search.checkpoints.search;
  }

  #update(changes: Partial<SearchState>): void {
    this.search.checkpoints.search = { ...this.#state, ...changes };
  }

  get #rank(): number {
    return Math.min(this.search.matrix.rowCount, this.search.matrix.columnCount);
  }

  get #wanted(): number {
    return this.search.count - this.#state.foundBefore;
  }

  /** Whether the search is over. */
  async run(resumed?: StageState): Promise<boolean> {
    const setting = await this.#setUp();
    const generator = await this.#generator(setting, resumed);
    const needed = this.#wanted + (this.#isMixed ? margin : 0);
    const narrowest = clamp(ceilPowerOfTwo(needed), 64, setting.n);
    const width = this.#state.width ?? narrowest;
    const stage = resumed?.stage === "mksol" ? resumed : undefined;
    if (await this.#solve(setting, generator, width, stage)) return true;
    return width < setting.n && this.#solve(setting, generator, setting.n);
  }

  async #setUp(): Promise<Setting> {
    const { workspace } = this;
    const { matrix, grid, seed, gpuFormat, progress, checkpoints } = this.search;
    const { attempt } = this.#state;
    const random: Setting["random"] = (purpose) => new Random(seed, attempt, purposes[purpose]);
    const factors = factorsOf(matrix, grid, this.#isMixed ? random("mixing") : undefined);
    const workload = {
      rank: this.#rank,
      entries: factors.reduce((sum, { entries }) => sum + entries, 0),
      leastWidth: Math.max(128, this.#wanted + 2 * margin),
      groups: grid.groups,
      groupSize: grid.size,
    };
    const blocking = this.#state.blocking ?? grid.ranks.agree(chooseBlocking(workspace, workload));
    if (blocking.n < 64 * grid.groups) {
      const expected = `expected at most ${blocking.n / 64} for this checkpoint`;
      throw new ArgumentError(`sequences is ${grid.groups}; ${expected}`);
    }
    this.#update({ blocking });
    const packing = { words: blocking.n / 64, gpuFormat, keep: workspace.keep };
    const operator = new Operator(workspace, grid, factors, packing);
    const probes = await Probes.create(workspace, grid, operator, random("probes"));
    return { ...blocking, grid, operator, probes, progress, checkpoints, random };
  }

  /** Only the root's generator has any terms. */
  async #generator(setting: Setting, resumed?: StageState): Promise<Block> {
    const { workspace } = this;
    const { n, grid, progress, checkpoints } = setting;
    if (resumed?.stage === "mksol") {
      return workspace.blockOf(resumed.terms, n, n / 64, (32 * resumed.terms.length) / n ** 2);
    }
    const length = sequenceLength(this.#rank, setting);
    const start =
      resumed?.stage === "lingen"
        ? resumed
        : await computeSequence(workspace, setting, length, resumed);
    const report = (fraction: number): void => progress.report("lingen", fraction);
    const generator = await findGenerator(workspace, start, report, grid.ranks, checkpoints);
    progress.report("lingen", 1);
    return generator;
  }

  async #solve(
    setting: Setting,
    generator: Block,
    width: number,
    resumed?: IterationState,
  ): Promise<boolean> {
    this.#update({ width });
    const { powers, vanishes } = await this.workspace.scoped((inner) =>
      makeSolutions(inner, setting, { generator, width }, resumed),
    );
    const newRank = (await this.#extract(powers)) - this.#state.foundBefore;
    return this.#state.found.count >= this.search.count || (vanishes && newRank <= width - margin);
  }

  /** Adds to what is found, and returns the dimension of all that has been looked through. */
  async #extract(candidates: Candidates[]): Promise<number> {
    const { matrix, grid } = this.search;
    const { found, rank } = grid.ranks.isRoot
      ? await extractKernel(this.workspace, matrix, this.#state.found, candidates)
      : { found: noVectors, rank: 0 };
    const agreed = grid.ranks.agree({ rank, count: found.count });
    this.#update({ found: { ...found, count: agreed.count } });
    return agreed.rank;
  }
}
