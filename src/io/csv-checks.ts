/** Signs that rows of good numbers are still not the data that they seem to be. */
import { plainNumber, readingsOf } from "./csv-numbers.ts";
import type { Row } from "./csv-rows.ts";

export interface Doubt {
  readonly line: number;
  readonly reason: string;
}

/** Sees each row of data in turn, and then says what is wrong with them, if anything is. */
export interface RowCheck {
  add(row: Row): void;
  addComment?(): void;
  doubt(): Doubt | undefined;
}

const summaryLabel = /^((grand |sub)?totals?|sum|mean|average|avg|median):?$/i;

/** Finds a row such as a total: by its label, or by a word below a column of numbers or dates. */
export function noSummary(): RowCheck {
  let doubt: Doubt | undefined;
  let [rows, numbered] = [0, 0];
  return {
    add({ cells: [label], line }): void {
      if (/\d/.test(label)) numbered++;
      else if (summaryLabel.test(label) || (label !== "" && rows > 1 && numbered === rows)) {
        const reason = "its label suggests a summary, and not data; remove the row or the label";
        doubt ??= { line, reason };
      }
      rows++;
    },
    doubt: () => doubt,
  };
}

/** In a single column, an empty cell is a blank line. Lines that are all spaced alike hide none. */
export function noBlankCell(): RowCheck {
  const reason = "it is blank, so a value may be missing; fill it in or remove the line";
  const steps = new Steps();
  return {
    add: ({ line }) => steps.add(line, line),
    addComment: () => steps.interrupt(),
    doubt: () =>
      steps.greatest.size > steps.least.size
        ? { line: steps.greatest.line - 1, reason }
        : undefined,
  };
}

/** Times must rise evenly, to within half a step. A column that cannot all be read is let be. */
export function evenTimes(column: number, readsNumbers: boolean): RowCheck {
  const steps = new Steps();
  return {
    add: ({ cells, line }) => steps.add(timeIn(cells[column] ?? "", readsNumbers), line),
    doubt(): Doubt | undefined {
      const { least, greatest, mean } = steps;
      if (Number.isNaN(mean)) return undefined;
      const fix = 'head the column "index" to take the rows as evenly spaced, in their order';
      if (least.size <= 0)
        return { line: least.line, reason: `the time does not rise; sort the rows, or ${fix}` };
      const uneven = [greatest, least].find(({ size }) => Math.abs(size - mean) > mean / 2);
      return (
        uneven && { line: uneven.line, reason: `the time steps unevenly; resample, or ${fix}` }
      );
    },
  };
}

const isoDate = /^(\d{4}-\d\d(?:-\d\d)?)(?:[T ](\d\d:[\d:.]+)(Z|[+-]\d\d:?\d\d)?)?$/;

/** A number or an ISO date as a time, and NaN for anything else. */
function timeIn(cell: string, readsNumbers: boolean): number {
  const plain = plainNumber(cell);
  if (plain !== undefined) return readsNumbers ? plain : NaN;
  const [, date, clock = "00:00", zone = "Z"] = isoDate.exec(cell) ?? [];
  if (date !== undefined) {
    // `Date` would drop what is finer than a millisecond.
    const [whole, fraction = "0"] = clock.split(".");
    return Date.parse(`${date}T${whole}${zone}`) / 1000 + Number(`0.${fraction}`);
  }
  const { ".": byPoint, ",": byComma = NaN } = readingsOf(cell);
  return readsNumbers && byPoint === undefined ? byComma : NaN;
}

/** The differences between successive values, with the lines on which the extremes first end. */
class Steps {
  readonly least = { size: Infinity, line: 0 };
  readonly greatest = { size: -Infinity, line: 0 };
  #previous: number | undefined;
  #sum = 0;
  #count = 0;

  add(value: number, line: number): void {
    if (this.#previous !== undefined) {
      const size = value - this.#previous;
      if (size < this.least.size) Object.assign(this.least, { size, line });
      if (size > this.greatest.size) Object.assign(this.greatest, { size, line });
      this.#sum += size;
      this.#count++;
    }
    this.#previous = value;
  }

  /** The next value makes no step. */
  interrupt(): void {
    this.#previous = undefined;
  }

  /** NaN if there is no step, or if any value was NaN. */
  get mean(): number {
    return this.#sum / this.#count;
  }
}
