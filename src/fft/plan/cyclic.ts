/**
 * Cyclic convolution of lines too long for the cache, in three trips and with no transposition.
 * A line is seen as a matrix, x[j₁·n₂ + j₂]. Transforming its columns, multiplying by w^(k₁·j₂) and
 * transforming its rows leaves frequency k₁ + n₁·k₂ in row k₁ and column k₂. A product does not mind
 * that order, so each row goes there and back while it is in cache. Of a real line only the rows up
 * to n₁/2 are needed.
 */
import { product } from "../../array/arithmetic.ts";
import { packedStride } from "../../array/ndarray.ts";
import { temporary } from "../../device/index.ts";
import { cacheLineBytes } from "../../kernel/index.ts";
import { mapping, multiplied, splitView } from "./lines.ts";
import type { LineOperation, Lines, LineTransform, Strided } from "./lines.ts";
import { copyMap } from "../math/reductions.ts";
import { outputLength, type Sign } from "./problem.ts";

export class MatrixView {
  readonly #columnLength: number;
  /** The batch of the rows. */
  readonly #batch: readonly number[];

  /** The output of `forward` and the input of `inverse`, the spectrum, are never touched. */
  constructor(
    private readonly forward: LineTransform,
    private readonly inverse: LineTransform,
    private readonly rowLength: number,
  ) {
    this.#columnLength = forward.length / rowLength;
    this.#batch = [...forward.batch, outputLength(forward.kind, this.#columnLength)];
  }

  /** `forward`, the product with another transform of as many lines, and `inverse`. */
  convolveWith(filter: LineTransform): LineOperation[] {
    const [signalRows, filterRows, work] = [0, 1, 2].map(() => this.#freshRows());
    return [
      this.#columnsIn(this.forward, signalRows),
      this.#columnsIn(filter, filterRows),
      this.#rows(this.forward.sign, signalRows, signalRows),
      this.#rows(filter.sign, filterRows, work),
      ...this.#productBack(work, signalRows, signalRows),
    ];
  }

  /** `forward` alone, into lines that hold its rows one after another. */
  transformInto(spectrum: Strided): LineOperation[] {
    const rows = this.#freshRows();
    return [
      this.#columnsIn(this.forward, rows),
      this.#rows(this.forward.sign, rows, this.#asRows(spectrum)),
    ];
  }

  /** `forward`, the product with a spectrum from `transformInto`, and `inverse`. */
  multiplyBy(spectrum: Strided): LineOperation[] {
    const [rows, work] = [0, 1].map(() => this.#freshRows());
    return [
      this.#columnsIn(this.forward, rows),
      this.#rows(this.forward.sign, rows, work),
      ...this.#productBack(work, this.#asRows(spectrum), rows),
    ];
  }

  #productBack(work: Lines, factor: Strided, rows: Lines): LineOperation[] {
    const back = this.#rows(this.inverse.sign, work, rows);
    const columnsOut = {
      ...this.#columns(this.inverse, "input"),
      input: this.#turned(rows),
      output: splitView(this.inverse.output, this.rowLength, 1),
    };
    return [
      mapping(back, copyMap(this.rowLength), multiplied(work, factor), work),
      back,
      columnsOut,
    ];
  }

  #columnsIn(transform: LineTransform, rows: Lines): LineTransform {
    const input = splitView(transform.input, this.rowLength, 1);
    return { ...this.#columns(transform, "output"), input, output: this.#turned(rows) };
  }

  #columns(transform: LineTransform, twiddledSide: "input" | "output"): LineTransform {
    const { batch, length } = transform;
    return {
      ...transform,
      length: this.#columnLength,
      batch: [...batch, this.rowLength],
      twiddle: { axis: batch.length, offset: 0, total: length },
      twiddledSide,
    };
  }

  #rows(sign: Sign, input: Lines, output: Lines): LineTransform {
    const { type } = this.forward;
    const shape = { type, batch: this.#batch, length: this.rowLength };
    return { ...shape, kind: "complex", sign, scale: 1, input, output };
  }

  /** Rows are padded, so that a column spreads over the sets of the cache. */
  #freshRows(): Lines {
    const { bytes } = this.forward.type;
    const shape = [...this.#batch, 2 * this.rowLength + (2 * cacheLineBytes) / bytes];
    const strides = packedStride(shape).slice(0, -1);
    return { start: temporary(product(shape) * bytes), step: 2, imaginary: 1, strides };
  }

  #asRows(spectrum: Strided): Strided {
    return { ...spectrum, strides: [...spectrum.strides, 2 * this.rowLength] };
  }

  #turned(rows: Lines): Lines {
    return { ...rows, step: rows.strides.at(-1)!, strides: rows.strides.with(-1, rows.step) };
  }
}
