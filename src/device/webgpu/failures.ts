/** WebGPU tells of a failure only later. This turns what it tells into errors, for the next wait. */
import { DeviceError, DeviceLostError, OutOfMemoryError } from "../../array/errors.ts";

const filters = ["validation", "out-of-memory", "internal"] as const;

export class Failures {
  readonly #awaited = new Set<Promise<void>>();
  /** What went wrong since the last throw. Every wait that is under way throws it. */
  #unthrown: { error?: DeviceError } = {};
  /** Downloads that WebGPU refused. A wait for one throws that, even if another wait already has. */
  readonly #refusals = new WeakMap<Promise<unknown>, DeviceError>();
  #loss?: DeviceLostError;

  /** `onFailure` hears of each failure before any wait throws it. */
  constructor(
    private readonly gpu: GPUDevice,
    private readonly onFailure: () => void,
  ) {
    void gpu.lost.then(({ reason, message }) => this.#lose(message || reason));
  }

  get isLost(): boolean {
    return this.#loss !== undefined;
  }

  /**
   * Makes calls to WebGPU. The scopes close before it returns, since the device may be the caller's
   * too. `onError` hears what became of these very calls.
   */
  watch<Result>(calls: () => Result, onError?: (error: DeviceError) => void): Result {
    if (this.#loss !== undefined) throw this.#loss;
    for (const filter of filters) this.gpu.pushErrorScope(filter);
    try {
      return calls();
    } finally {
      const scopes = filters.map(() => this.gpu.popErrorScope()).reverse();
      const report = Promise.all(scopes)
        .then(
          (found) => this.#note(found, onError),
          (cause: Error) => this.#lose(cause.message),
        )
        .finally(() => this.#awaited.delete(report));
      this.#awaited.add(report);
    }
  }

  /** The same, for calls that may start work which `settle` is to wait for. */
  watchWork(calls: () => Promise<void> | undefined): Promise<void> | undefined {
    let work: Promise<void> | undefined;
    return this.watch(
      () => (work = calls()),
      (error) => work && this.#refusals.set(work, error),
    );
  }

  /** Waits for `work` and for the reports on all calls so far, and throws what they say. */
  async settle(work: readonly Promise<unknown>[]): Promise<void> {
    const unthrown = this.#unthrown;
    const outcomes = await Promise.allSettled([...work, ...this.#awaited]);
    for (const each of work) unthrown.error ??= this.#refusals.get(each);
    const cause = outcomes.find((outcome) => outcome.status === "rejected")?.reason as
      Error | undefined;
    // Only on a lost device does mapping fail with no report, and the device may hear of that later.
    const isRefusal = cause?.name === "AbortError" || cause?.name === "OperationError";
    if (isRefusal && unthrown.error === undefined) this.#lose(cause.message);
    if (this.#loss !== undefined) throw this.#loss;
    if (cause !== undefined)
      unthrown.error ??= new DeviceError(`webgpu failed: ${cause.message}`, { cause });
    if (unthrown.error === undefined) return;
    if (this.#unthrown === unthrown) this.#unthrown = {};
    throw unthrown.error;
  }

  #lose(why: string): void {
    const remedy = "its arrays and plans are gone, and openDevice opens a new one";
    this.#loss ??= new DeviceLostError(`the webgpu device was lost (${why}); ${remedy}`);
  }

  #note(
    [invalid, shortage, internal]: (GPUError | null)[],
    onError?: (error: DeviceError) => void,
  ): void {
    const cause = shortage ?? internal ?? invalid;
    if (cause === null) return;
    const error =
      shortage === null
        ? new DeviceError(`webgpu refused queued work: ${cause.message}`, { cause })
        : new OutOfMemoryError(`the webgpu device ran out of memory: ${cause.message}`, { cause });
    onError?.(error);
    this.onFailure();
    // A shortage makes later calls invalid, and their reports may come first.
    if (shortage !== null || this.#unthrown.error === undefined) this.#unthrown.error = error;
  }
}
