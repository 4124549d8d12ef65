import { createRequire } from "node:module";
import type * as CliProgress from "cli-progress";

/** Work that ends sooner than this shows no progress. */
const quietMilliseconds = 1000;
const logMilliseconds = 10_000;

/** Shows progress on standard error: a bar on a terminal, and plain lines in a log. */
export class ProgressDisplay {
  readonly #start = performance.now();
  #bar?: CliProgress.SingleBar;
  #lastLine = { stage: "", time: 0 };

  constructor(private readonly isSilent: boolean) {}

  /** `fraction` is the share of this stage that is done. */
  update(stage: string, fraction: number, secondsLeft?: number): void {
    const time = performance.now();
    if (this.isSilent || time - this.#start < quietMilliseconds) return;
    const percent = Math.floor(100 * fraction);
    const left = secondsLeft === undefined ? "" : `, ${formatDuration(secondsLeft)} left`;
    if (process.stderr.isTTY) {
      this.#bar ??= startBar(percent, { stage, left });
      this.#bar.update(percent, { stage, left });
    } else if (stage !== this.#lastLine.stage || time - this.#lastLine.time >= logMilliseconds) {
      process.stderr.write(`${stage}: ${percent}%${left}\n`);
      this.#lastLine = { stage, time };
    }
  }

  /** A line that stays, such as the news that a run resumes. */
  note(text: string): void {
    this.stop();
    if (!this.isSilent) process.stderr.write(`${text}\n`);
  }

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }
}

function startBar(percent: number, payload: object): CliProgress.SingleBar {
  const { SingleBar, Presets } = createRequire(import.meta.url)(
    "cli-progress",
  ) as typeof CliProgress;
  const format = "{bar} {stage}: {percentage}%{left}";
  // Line wrapping stays on, so that a killed run leaves the terminal as it found it.
  const options = { format, clearOnComplete: true, linewrap: true, barsize: 30 };
  const bar = new SingleBar(options, Presets.shades_classic);
  bar.start(100, percent, payload);
  return bar;
}

export function formatDuration(seconds: number): string {
  if (seconds < 1) return `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
