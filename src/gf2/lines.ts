/** The rows, or the columns, of a sparse bit matrix, as lists of the positions that hold a 1. */

/** Most rows or columns of a matrix. */
export const maxDimension = 2 ** 29;

/** Entries after which a new page begins. A matrix may have any number of pages. */
const pageEntries = 2 ** 22;

/** A run of lines, of which line i is `indices[starts[i] … starts[i + 1])`. */
export interface Page {
  readonly starts: Uint32Array;
  readonly indices: Uint32Array;
}

/** A position that a line lists twice cancels. */
export class Lines {
  readonly count: number;
  readonly entries: number;

  /** Every position is less than `width`. */
  constructor(
    readonly pages: readonly Page[],
    readonly width: number,
  ) {
    this.count = pages.reduce((sum, { starts }) => sum + starts.length - 1, 0);
    this.entries = pages.reduce((sum, { starts }) => sum + starts[starts.length - 1], 0);
  }

  /** Visits the lines from `from` up to `to`, each as a range of its page's indices. */
  forEach(
    visit: (line: number, indices: Uint32Array, start: number, end: number) => void,
    from = 0,
    to = this.count,
  ): void {
    let first = 0;
    for (const { starts, indices } of this.pages) {
      const end = Math.min(to - first, starts.length - 1);
      for (let i = Math.max(from - first, 0); i < end; i++) {
        visit(first + i, indices, starts[i], starts[i + 1]);
      }
      first += starts.length - 1;
    }
  }

  /** How many of the lines from `from` up to `to` hold each position. */
  weights(from?: number, to?: number): Uint32Array {
    const weights = new Uint32Array(this.width);
    const count = (_: number, indices: Uint32Array, start: number, end: number): void => {
      for (let entry = start; entry < end; entry++) weights[indices[entry]]++;
    };
    this.forEach(count, from, to);
    return weights;
  }

  /** The first `limit` lines that are not empty. They share these lines' memory. */
  nonEmpty(limit = Infinity): Lines {
    let first = 0;
    const pages = this.pages.map(({ starts, indices }) => {
      const distinct = starts.filter((start, i) => i === 0 || start !== starts[i - 1]);
      const page = { starts: distinct.slice(0, limit - first + 1), indices };
      first += page.starts.length - 1;
      return page;
    });
    return new Lines(pages, this.width);
  }

  followedBy({ pages }: Lines): Lines {
    return new Lines([...this.pages, ...pages], this.width);
  }

  /** The lines of the transpose, in which these lines are numbered from `first`. */
  transposed(first = 0): Lines {
    const scatter = new LineScatter(this.weights());
    this.forEach((line, indices, start, end) => {
      for (let entry = start; entry < end; entry++) scatter.add(indices[entry], first + line);
    });
    return scatter.finish(first + this.count);
  }
}

/** Collects lines one after another. */
export class LinesBuilder {
  readonly #pages: Page[] = [];
  #starts = [0];
  #indices = new Uint32Array(1024);
  #length = 0;
  /** Lines that have been ended. */
  count = 0;

  add(position: number): void {
    this.#reserve(1);
    this.#indices[this.#length++] = position;
  }

  /** Adds `offset` + each of `positions[start … end)`. */
  addRange(positions: Uint32Array, start: number, end: number, offset = 0): void {
    this.#reserve(end - start);
    const indices = this.#indices;
    let length = this.#length;
    for (let i = start; i < end; i++) indices[length++] = positions[i] + offset;
    this.#length = length;
  }

  /** Sorts the open line, and drops the pairs of equal positions. */
  cancelRepeats(): void {
    const start = this.#starts[this.#starts.length - 1];
    if (this.#length - start < 2) return;
    const indices = this.#indices;
    let length = start;
    for (const position of indices.subarray(start, this.#length).sort()) {
      if (length > start && indices[length - 1] === position) length--;
      else indices[length++] = position;
    }
    this.#length = length;
  }

  endLine(): void {
    this.#starts.push(this.#length);
    this.count++;
    if (this.#length + this.#starts.length >= pageEntries) this.#endPage();
  }

  finish(width: number): Lines {
    this.#endPage();
    return new Lines(this.#pages, width);
  }

  #reserve(entries: number): void {
    if (this.#length + entries <= this.#indices.length) return;
    // Memory that is never written costs nothing, so a page has room to overrun its size.
    const usual = this.#pages.length > 0 || this.#length > 2 ** 16 ? 1.25 * pageEntries : 0;
    const larger = new Uint32Array(Math.max(usual, 2 * (this.#length + entries)));
    larger.set(this.#indices.subarray(0, this.#length));
    this.#indices = larger;
  }

  #endPage(): void {
    const starts = Uint32Array.from(this.#starts);
    const indices = this.#indices.subarray(0, this.#length);
    this.#pages.push({ starts, indices });
    [this.#starts, this.#indices, this.#length] = [[0], new Uint32Array(0), 0];
  }
}

/** Collects entries in any order, into lines whose lengths are known. */
export class LineScatter {
  readonly #pages: Page[] = [];
  readonly #pageOf: Uint32Array;
  readonly #cursors: Uint32Array;

  constructor(lengths: Uint32Array) {
    this.#pageOf = new Uint32Array(lengths.length);
    this.#cursors = new Uint32Array(lengths.length);
    for (let line = 0, first = 0, entries = 0; line < lengths.length; line++) {
      this.#pageOf[line] = this.#pages.length;
      this.#cursors[line] = entries;
      entries += lengths[line];
      if (entries < pageEntries && line < lengths.length - 1) continue;
      const starts = new Uint32Array(line - first + 2).fill(entries);
      starts.set(this.#cursors.subarray(first, line + 1));
      this.#pages.push({ starts, indices: new Uint32Array(entries) });
      [first, entries] = [line + 1, 0];
    }
  }

  add(line: number, position: number): void {
    this.#pages[this.#pageOf[line]].indices[this.#cursors[line]++] = position;
  }

  finish(width: number): Lines {
    return new Lines(this.#pages, width);
  }
}
