import { i32, type Buffer, type Expr, type Float, type I32 } from "../../kernel/index.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import type { Line } from "./global-line.ts";
import type { Size } from "./line-thread.ts";
import { stagesOf, type Reader, type Writer } from "./stages.ts";
import type { Tile } from "./tile.ts";

/** One line of a tile in local memory. A spare cell at its end holds element `length`. */
export class LocalLine {
  readonly #cells: Buffer<Float>;

  constructor(
    memory: Buffer<Float>,
    private readonly tile: Tile,
    row: Expr<I32>,
  ) {
    this.#cells = memory.at(row.mul(2 * tile.pitch));
  }

  /** The number that the digits after a stage's own make, in its butterfly b. */
  laterDigits(stage: number, b: Expr<I32>): Expr<I32> {
    const { radices } = this.tile;
    return stage === 0 ? b : b.div(radices[0]).rem(stagesOf(radices)[stage].span);
  }

  reader(stage: number, b: Expr<I32>): Reader {
    const cell = this.#cellsOf(stage, b);
    return (q) => loadPair(cell(q));
  }

  writer(stage: number, b: Expr<I32>): Writer {
    const cell = this.#cellsOf(stage, b);
    return (q, value) => storePair(cell(q), value);
  }

  /**
   * The line as a map sees it: complex, real, or two reals a cell. The stages leave it with its
   * digits reversed, and a round trip brings it back to the natural order.
   */
  view(order: "natural" | "reversed", content: "complex" | "real" | "paired"): Line {
    const cellAt = (j: Expr<I32>): Buffer<Float> =>
      this.#cells.at((order === "natural" ? this.#cellOfInput(j) : this.#cellOfOutput(j)).mul(2));
    const floatAt = (j: Expr<I32>): Buffer<Float> =>
      content === "paired" ? cellAt(j.shr(1)).at(j.and(1)) : cellAt(j);
    return {
      read(position) {
        const start = floatAt(position.to(i32));
        return content === "complex" ? loadPair(start) : Complex.real(start.load(0));
      },
      write(position, value) {
        const start = floatAt(position.to(i32));
        if (content === "paired") start.store(0, value.re);
        else storePair(start, content === "real" ? Complex.real(value.re) : value);
      },
    };
  }

  /**
   * The cells of a stage's butterfly b. After the first stage, neighbouring threads differ in the first
   * digit. The last stage counts in frequencies, so that butterfly b yields b, b + length/radix, ….
   */
  #cellsOf(stage: number, b: Expr<I32>): (q: Size) => Buffer<Float> {
    const { radices, digitPitch } = this.tile;
    const { radix, span } = stagesOf(radices)[stage];
    const cellsFrom = (first: Expr<I32>, step: number) => (q: Size) =>
      this.#cells.at(first.mul(2)).at(first.constant(2 * step).mul(q));
    if (stage === 0) return cellsFrom(b, digitPitch);
    if (span === 1) return cellsFrom(this.#cellOfFrequency(b, stage), 1);
    const [rest, n] = [b.div(radices[0]), this.laterDigits(stage, b)];
    return cellsFrom(b.rem(radices[0]).mul(digitPitch).add(rest.sub(n).mul(radix).add(n)), span);
  }

  #cellOfInput(j: Expr<I32>): Expr<I32> {
    const [{ span }] = stagesOf(this.tile.radices);
    return j.add(j.div(span).mul(this.tile.digitPitch - span));
  }

  #cellOfOutput(frequency: Expr<I32>): Expr<I32> {
    const { radices, digitPitch } = this.tile;
    const [{ radix, span }] = stagesOf(radices);
    const cell = this.#cellOfFrequency(frequency, radices.length);
    return frequency.eq(radix * span).select(radix * digitPitch, cell);
  }

  /** For a frequency that has only its first `digits` digits. */
  #cellOfFrequency(frequency: Expr<I32>, digits: number): Expr<I32> {
    const { radices, digitPitch } = this.tile;
    let [cell, rest] = [frequency.constant(0), frequency];
    for (const [stage, { radix, span }] of stagesOf(radices).slice(0, digits).entries()) {
      const digit = stage === digits - 1 ? rest : rest.rem(radix);
      cell = cell.add(digit.mul(stage === 0 ? digitPitch : span));
      rest = rest.div(radix);
    }
    return cell;
  }
}
