/** Brings any number of values down to a plot's resolution, one value at a time. */

/** A point of a curve. A NaN makes a gap. */
export type Point = [position: number, value: number];

/** Keeps the least and the greatest value of each stretch of a curve, so that no spike is lost. */
export class Envelope {
  readonly #least: Point[];
  readonly #greatest: Point[];

  constructor(
    private readonly length: number,
    stretches: number,
  ) {
    const gaps = (): Point[] =>
      Array.from({ length: Math.min(length, stretches) }, () => [NaN, NaN]);
    [this.#least, this.#greatest] = [gaps(), gaps()];
  }

  add(position: number, value: number): void {
    if (!Number.isFinite(value)) return;
    const stretch = Math.floor((position * this.#least.length) / this.length);
    if (!(this.#least[stretch][1] <= value)) this.#least[stretch] = [position, value];
    if (!(this.#greatest[stretch][1] >= value)) this.#greatest[stretch] = [position, value];
  }

  /** In order of position. */
  points(): Point[] {
    return this.#least.flatMap((least, stretch) => {
      const greatest = this.#greatest[stretch];
      if (least[0] === greatest[0]) return [least];
      return least[0] < greatest[0] ? [least, greatest] : [greatest, least];
    });
  }
}

/** Cells row by row. A cell that is not finite is left blank. */
export interface Image {
  readonly rows: number;
  readonly columns: number;
  readonly cells: Float64Array;
}

/** Gathers the entries of a matrix in blocks, one for each cell of an image. */
export class Blocks {
  readonly #image: Image;

  constructor(
    private readonly rows: number,
    private readonly columns: number,
    maxSide: number,
  ) {
    const size = { rows: Math.min(rows, maxSide), columns: Math.min(columns, maxSide) };
    this.#image = { ...size, cells: new Float64Array(size.rows * size.columns) };
  }

  /** Adds to the block's sum. */
  add(row: number, column: number, value: number): void {
    this.#image.cells[this.#cellOf(row, column)] += value;
  }

  /** Raises the block's value to `value`, if that is more. Blocks start at zero. */
  raise(row: number, column: number, value: number): void {
    const cell = this.#cellOf(row, column);
    this.#image.cells[cell] = Math.max(this.#image.cells[cell], value);
  }

  image(): Image {
    return this.#image;
  }

  /** Each block's sum over its area. */
  means(): Image {
    const { rows, columns, cells } = this.#image;
    const extent = (cell: number, count: number, length: number): number =>
      Math.ceil(((cell + 1) * length) / count) - Math.ceil((cell * length) / count);
    const areaOf = (cell: number): number =>
      extent(Math.floor(cell / columns), rows, this.rows) *
      extent(cell % columns, columns, this.columns);
    return { rows, columns, cells: cells.map((sum, cell) => sum / areaOf(cell)) };
  }

  #cellOf(row: number, column: number): number {
    const { rows, columns } = this.#image;
    return (
      Math.floor((row * rows) / this.rows) * columns + Math.floor((column * columns) / this.columns)
    );
  }
}
