/** What a checkpoint holds, and when one is written. A store decides where and how. */
import { noVectors, type KernelVectors } from "./kernel-vectors.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Ranks } from "./ranks/ranks.ts";
import type { Blocking } from "./wiedemann/blocking.ts";

/** Plain data, and arrays of bits. */
export interface Snapshot {
  readonly state: unknown;
  readonly arrays: readonly Uint32Array[];
}

/** Keeps the latest snapshots of runs. `run` is a name made of the matrix and the options. */
export interface CheckpointStore {
  /** The latest snapshot that is whole. `onDamage` hears of any that is passed over. */
  load(run: string, onDamage: (message: string) => void): Promise<Snapshot | undefined>;
  /** Has finished with the arrays when it resolves. */
  save(run: string, snapshot: Snapshot): Promise<void>;
  /** Removes what this store has loaded or saved, and nothing else. */
  clear(): Promise<void>;
}

/** Where a search stands, apart from the stage under way. */
export interface SearchState {
  readonly attempt: number;
  /** Attempts in a row that have found nothing. */
  readonly failures: number;
  /** Vectors found by earlier attempts. */
  readonly foundBefore: number;
  readonly found: KernelVectors;
  /** Set once the attempt has begun. */
  readonly blocking?: Blocking;
  /** The vectors that mksol is making, once that is settled. */
  readonly width?: number;
}

/** The arrays are in the order of the whole operator's rows, and are empty except on the root. */
export interface StageState {
  readonly stage: "krylov" | "mksol";
  readonly step: number;
  /** The sequence so far, or the generator. */
  readonly terms: Uint32Array;
  readonly vector: Uint32Array;
}

type StoredState = Omit<SearchState, "found"> &
  Pick<StageState, "stage" | "step"> & { count: number; words: number };

export interface CheckpointPlan {
  readonly store: CheckpointStore;
  readonly run: string;
  readonly seconds: number;
}

export class Checkpoints {
  /** The search keeps this up to date, and every checkpoint includes it. */
  search: SearchState = { attempt: 0, failures: 0, foundBefore: 0, found: noVectors };
  #lastTime = performance.now();
  #hasAny = false;

  constructor(
    private readonly ranks: Ranks,
    private readonly plan?: CheckpointPlan,
  ) {}

  /** A run that is long enough to have a checkpoint also gets one at the end of a stage. */
  isDue(endsStage: boolean): boolean {
    if (this.plan === undefined) return false;
    const seconds = (performance.now() - this.#lastTime) / 1000;
    return (endsStage && this.#hasAny) || seconds >= this.plan.seconds;
  }

  async save({ stage, step, terms, vector }: StageState): Promise<void> {
    const { found, ...search } = this.search;
    const state: StoredState = { ...search, stage, step, count: found.count, words: found.words };
    const arrays = [found.vectors, terms, vector];
    if (this.ranks.isRoot) await this.plan?.store.save(this.plan.run, { state, arrays });
    [this.#lastTime, this.#hasAny] = [performance.now(), true];
  }

  /** Restores `search` from the latest checkpoint, if there is one, and returns its stage. */
  async resume(progress: ProgressReporter): Promise<StageState | undefined> {
    const { plan, ranks } = this;
    const onDamage = (message: string): void => progress.notice(message);
    const snapshot = ranks.isRoot ? await plan?.store.load(plan.run, onDamage) : undefined;
    const state = ranks.agree(snapshot?.state as StoredState | undefined);
    if (state === undefined) return undefined;
    const { stage, step, count, words, ...search } = state;
    const none = new Uint32Array(0);
    const [vectors = none, terms = none, vector = none] = snapshot?.arrays ?? [];
    this.search = { ...search, found: { count, words, vectors } };
    this.#hasAny = true;
    progress.notice(`resuming from a checkpoint at step ${step} of ${stage}`);
    return { stage, step, terms, vector };
  }
}
