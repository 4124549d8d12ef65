export type Stage = "elimination" | "krylov" | "lingen" | "mksol";

export interface Progress {
  readonly stage: Stage;
  /** The share of this stage that is done, from 0 to 1. */
  readonly fraction: number;
  /** Spent in this stage so far. */
  readonly seconds: number;
  /** An estimate for the rest of this stage, once there is enough to go by. */
  readonly secondsLeft?: number;
}

export interface ProgressOptions {
  onProgress?: (progress: Progress) => void;
  /** Hears, in words, that a run resumes, goes back after a failed check, or tries again. */
  onNotice?: (message: string) => void;
}

export class ProgressReporter {
  #start?: { stage: Stage; fraction: number; time: number };

  constructor(private readonly options: ProgressOptions) {}

  report(stage: Stage, fraction: number): void {
    if (this.options.onProgress === undefined) return;
    const time = performance.now();
    if (this.#start?.stage !== stage || fraction <= this.#start.fraction) {
      this.#start = { stage, fraction, time };
    }
    const [done, seconds] = [fraction - this.#start.fraction, (time - this.#start.time) / 1000];
    const secondsLeft = done > 0 ? (seconds * (1 - fraction)) / done : undefined;
    this.options.onProgress({ stage, fraction, seconds, secondsLeft });
  }

  notice(message: string): void {
    this.options.onNotice?.(message);
  }
}
