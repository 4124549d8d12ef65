/** A signal's time column: whether it rises in even steps, and how long a step is. */
import { dateReadings, daySeconds, type TimeReading } from "./dates.ts";
import { marks, numberIn } from "./numbers.ts";
import { quote, refusal, type Row } from "./rows.ts";
import type { Structure } from "./structure.ts";
import { timeUnitIn } from "./words.ts";

/** The time from one sample to the next. The unit is a symbol such as `s` or a word such as `day`. */
export interface TimeStep {
  readonly size: number;
  readonly unit?: string;
}

/** Reads the times in every way that fits the first rows. One of the ways must give even steps. */
export class TimeColumn {
  readonly #numbers: Steps[];
  readonly #all: Steps[];

  /** `columns` hold one time between them, as a date and a time of day do. */
  constructor(
    private readonly structure: Structure,
    private readonly columns: readonly number[],
    private readonly unit?: string,
  ) {
    const cells = structure.rows.slice(0, 3).map((row) => this.#cellOf(row));
    const fitting = (readings: TimeReading[]): Steps[] =>
      readings
        .filter(({ read }) => cells.some((cell) => Number.isFinite(read(cell))))
        .map((reading) => new Steps(reading));
    const suffix = /(?<=\d ?)\p{L}*$/u.exec(cells[0].slice(0, 40))?.[0] ?? "";
    this.#numbers = fitting(numberReadings(suffix));
    this.#all = [...fitting(dateReadings()), ...this.#numbers];
    this.unit ??= timeUnitIn(suffix);
  }

  /** If not, the cells are labels, of which nothing can be said. */
  get holdsTimes(): boolean {
    return this.#all.length > 0;
  }

  add(row: Row): void {
    const cell = this.#cellOf(row);
    for (const steps of this.#all) steps.add(cell, row.line);
  }

  /** The step. There is none if two readings give different ones, as 01/01, 01/02 and 01/03 do. */
  finish(): TimeStep | undefined {
    const even = this.#all.filter((steps) => steps.fault() === undefined);
    if (even.length === 0) {
      // The reading that understood the most rows is the one that was meant.
      const { line, reason } = this.#all.toSorted((a, b) => b.count - a.count)[0].fault()!;
      const wayRound = 'head the column "index" to take the rows as evenly spaced, in their order';
      throw refusal(this.structure.path, line, `${reason}, or ${wayRound}`);
    }
    const size = even[0].mean;
    if (!even.every(({ mean }) => Math.abs(mean / size - 1) < 0.1)) return undefined;
    if (this.#numbers.includes(even[0])) return { size, unit: this.unit };
    if (size < 60) return { size, unit: "s" };
    const days = size / daySeconds;
    return days < 28 ? { size: days, unit: "day" } : { size: days / 365.25, unit: "year" };
  }

  #cellOf({ cells }: Row): string {
    const { columns } = this;
    return columns.length === 1
      ? (cells[columns[0]] ?? "")
      : columns.map((column) => cells[column]).join(" ");
  }
}

/** Numbers under either decimal mark, which may all end in one unit. */
function numberReadings(suffix: string): TimeReading[] {
  const bare = (cell: string): string =>
    suffix === "" ? cell : cell.endsWith(suffix) ? cell.slice(0, -suffix.length).trim() : "";
  return marks.map((mark) => ({ read: (cell) => numberIn(bare(cell), mark) ?? NaN }));
}

interface Fault {
  readonly line: number;
  readonly reason: string;
}

/** The steps of the times under one reading. */
class Steps {
  count = -1;
  #elapsed = 0;
  #previous = NaN;
  #shortest = { size: Infinity, line: 0 };
  #longest = { size: -Infinity, line: 0 };
  /** The bounds of an even step that leaves each time so far within half a step of its place. */
  #least = 0;
  #most = Infinity;
  #unread?: Fault;
  #fall?: Fault;
  #driftLine?: number;

  constructor(private readonly reading: TimeReading) {}

  get mean(): number {
    return this.#elapsed / this.count;
  }

  add(cell: string, line: number): void {
    if (this.#unread !== undefined) return;
    const { read, period = Infinity } = this.reading;
    const time = read(cell);
    if (!Number.isFinite(time)) {
      this.#unread = { line, reason: `${quote(cell)} is not a time like the others; mend it` };
      return;
    }
    const hasStartedAgain = this.#previous - time >= period / 2;
    const size = time - this.#previous + (hasStartedAgain ? period : 0);
    this.#previous = time;
    if (++this.count === 0) return;
    this.#elapsed += size;
    if (size <= 0) this.#fall ??= { line, reason: "the time does not rise; sort the rows" };
    if (size < this.#shortest.size) this.#shortest = { size, line };
    if (size > this.#longest.size) this.#longest = { size, line };
    this.#least = Math.max(this.#least, this.#elapsed / (this.count + 0.5));
    this.#most = Math.min(this.#most, this.#elapsed / (this.count - 0.5));
    if (this.#least > this.#most) this.#driftLine ??= line;
  }

  fault(): Fault | undefined {
    // Among few rows a gap pulls the mean towards itself, so a step is held against the others.
    const isUneven = ({ size }: { size: number }): boolean => {
      const others = (this.#elapsed - size) / (this.count - 1);
      return this.count > 1 && Math.abs(size - others) > others / 2;
    };
    const line = [this.#longest, this.#shortest].find(isUneven)?.line ?? this.#driftLine;
    const reason = "the time steps unevenly; resample";
    return this.#unread ?? this.#fall ?? (line === undefined ? undefined : { line, reason });
  }
}
