/** Matrix Market files of real or complex numbers. Repeated entries add, as they do in SciPy. */
import { FormatError } from "../array/errors.ts";
import type { NdArray } from "../array/ndarray.ts";
import { maxDiagonals } from "../tridiagonal/any-band/band.ts";
import { plainNumber } from "./csv/numbers.ts";
import { withInputFile } from "./files.ts";
import { scanMatrixMarket, type EntrySink, type MarketHeader } from "./matrix-market.ts";
import type { TextLine } from "./text-lines.ts";

const fields = ["integer", "unsigned-integer", "real", "double", "complex"] as const;
/** Zeros cost memory too, and a damaged size in a tiny file should not claim gigabytes. */
const maxZerosInArray = 2 ** 27;

/** What the mirror image of an entry has for each of its parts. */
const mirrorSigns = { symmetric: [1, 1], "skew-symmetric": [-1, -1], hermitian: [1, -1] } as const;

/** A square matrix in the layout of SciPy's `solve_banded`: a[i, j] is at [above + i − j, j]. */
export interface BandStorage {
  readonly below: number;
  readonly above: number;
  readonly array: NdArray;
}

export function isMatrixMarket(path: string): boolean {
  return /\.(mtx|mm)$/i.test(path);
}

/** With `periodic`, the diagonals go on round the corners. */
export async function readMarketBand(path: string, periodic: boolean): Promise<BandStorage> {
  const sink = await withInputFile(path, (file) =>
    scanMatrixMarket(file, fields, (header) => new BandSink(path, header, periodic)),
  );
  return sink.storage();
}

/** The whole matrix, with the shape [rows, columns]. */
export async function readMarketArray(path: string): Promise<NdArray> {
  const sink = await withInputFile(path, (file) =>
    scanMatrixMarket(file, fields, (header) => new ArraySink(path, header)),
  );
  return sink.array;
}

/** Values, and if the matrix has a symmetry, whether each was listed (1) or mirrored (2). */
interface Cells {
  readonly data: Float64Array;
  readonly origins: Uint8Array;
}

abstract class ValueSink implements EntrySink {
  protected readonly dtype: "float64" | "complex128";
  protected readonly parts: number;

  constructor(
    private readonly path: string,
    protected readonly header: MarketHeader,
  ) {
    [this.dtype, this.parts] = header.field === "complex" ? ["complex128", 2] : ["float64", 1];
  }

  add(row: number, column: number, line: TextLine, firstValue: number): void {
    const im = this.parts === 2 ? numberIn(line, firstValue + 1) : 0;
    this.#addEntry(row, column, numberIn(line, firstValue), im);
  }

  addWhole(row: number, column: number, value: number): void {
    this.#addEntry(row, column, value, 0);
  }

  protected abstract cellsOf(row: number, column: number): Cells;
  protected abstract positionOf(row: number, column: number): number;

  protected newCells(count: number): Cells {
    const origins = new Uint8Array(this.header.symmetry === "general" ? 0 : count);
    return { data: new Float64Array(count * this.parts), origins };
  }

  protected error(problem: string, row?: number, column = 0): FormatError {
    const place = row === undefined ? "" : `the entry in row ${row + 1}, column ${column + 1} `;
    return new FormatError(`${this.path}: ${place}${problem}`);
  }

  #addEntry(row: number, column: number, re: number, im: number): void {
    if (re === 0 && im === 0) return;
    this.#put(row, column, re, im, 1);
    const { symmetry } = this.header;
    if (symmetry === "general") return;
    const [mirroredRe, mirroredIm] = [re * mirrorSigns[symmetry][0], im * mirrorSigns[symmetry][1]];
    if (row !== column) return this.#put(column, row, mirroredRe, mirroredIm, 2);
    if (mirroredRe === re && mirroredIm === im) return;
    const expected = symmetry === "hermitian" ? "real" : "zero";
    throw this.error(`is not ${expected}, as a ${symmetry} matrix's diagonal is`, row, column);
  }

  #put(row: number, column: number, re: number, im: number, origin: 1 | 2): void {
    const [{ data, origins }, position] = [this.cellsOf(row, column), this.positionOf(row, column)];
    data[position * this.parts] += re;
    if (this.parts === 2) data[2 * position + 1] += im;
    if (origins.length === 0 || (origins[position] |= origin) !== 3) return;
    const expected = `a ${this.header.symmetry} file lists only one of them; else call it general`;
    throw this.error(`is listed beside its mirror image, but ${expected}`, row, column);
  }
}

function numberIn(line: TextLine, field: number): number {
  const text = line.field(field);
  // Fortran writes a D for the exponent of a double.
  const value = plainNumber(text) ?? plainNumber(text.replace(/d/i, "e")) ?? NaN;
  if (Number.isFinite(value)) return value;
  throw line.unexpected(field, "the value", "a finite number");
}

class ArraySink extends ValueSink {
  readonly array: NdArray;
  readonly #cells: Cells;

  constructor(path: string, header: MarketHeader) {
    super(path, header);
    const { rows, columns, entries } = header;
    if (rows * columns > 2 * entries + maxZerosInArray) {
      const expected = `expected at most ${maxZerosInArray} zeros in a dense array`;
      throw this.error(`it has ${entries} entries of ${rows} × ${columns}; ${expected}`);
    }
    this.#cells = this.newCells(rows * columns);
    this.array = { data: this.#cells.data, dtype: this.dtype, shape: [rows, columns] };
  }

  protected cellsOf(): Cells {
    return this.#cells;
  }

  protected positionOf(row: number, column: number): number {
    return row * this.header.columns + column;
  }
}

class BandSink extends ValueSink {
  /** By column − row, from the time of their first entry. */
  readonly #diagonals = new Map<number, Cells>();

  constructor(
    path: string,
    header: MarketHeader,
    private readonly periodic: boolean,
  ) {
    super(path, header);
    const { rows, columns, entries, symmetry } = header;
    if (rows !== columns) throw this.error(`the matrix is ${rows} × ${columns}; expected a square`);
    if (rows > entries * (symmetry === "general" ? 1 : 2)) {
      throw this.error(
        `the matrix is singular: ${entries} entries leave some of ${rows} rows empty`,
      );
    }
  }

  storage(): BandStorage {
    const reaches = [0, ...this.#diagonals.keys()];
    const [below, above] = [Math.abs(Math.min(...reaches)), Math.max(...reaches)];
    const shape = [below + above + 1, this.header.rows];
    const data = new Float64Array(shape[0] * shape[1] * this.parts);
    for (const [reach, cells] of this.#diagonals) {
      data.set(cells.data, (above - reach) * cells.data.length);
    }
    return { below, above, array: { data, dtype: this.dtype, shape } };
  }

  protected cellsOf(row: number, column: number): Cells {
    const { rows } = this.header;
    const straight = column - row;
    const wrapped = straight - rows * Math.round(straight / rows);
    const reach = this.periodic ? wrapped : straight;
    if (Math.abs(reach) > maxDiagonals) {
      const advice = Math.abs(wrapped) > maxDiagonals ? "" : ", or --periodic if it is a corner";
      const expected = `expected at most ${maxDiagonals}${advice}`;
      throw this.error(`is ${Math.abs(reach)} places from the diagonal; ${expected}`, row, column);
    }
    if (!this.#diagonals.has(reach)) this.#diagonals.set(reach, this.newCells(rows));
    return this.#diagonals.get(reach)!;
  }

  protected positionOf(_row: number, column: number): number {
    return column;
  }
}
