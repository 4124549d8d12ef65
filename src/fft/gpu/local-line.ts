import { i32, type Buffer, type Expr, type Float, type I32 } from "../../kernel/index.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import type { Line } from "./global-line.ts";
import { stagesOf } from "./stages.ts";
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

  /**
   * The cells of a stage's butterfly, and the number that its later digits make. After the first
   * stage, neighbouring threads differ in the first digit. The last stage counts in frequencies,
   * so that butterfly b yields b, b + length/radix, ….
   */
  butterfly(
    stage: number,
    number: Expr<I32>,
  ): { cell: (q: number) => Buffer<Float>; n: Expr<I32> } {
    const { radices, digitPitch } = this.tile;
    const { radix, span } = stagesOf(radices)[stage];
    const cellsFrom = (first: Expr<I32>, step: number) => (q: number) =>
      this.#cells.at(first.mul(2)).at(2 * step * q);
    if (stage === 0) return { cell: cellsFrom(number, digitPitch), n: number };
    const rest = number.div(radices[0]);
    const n = rest.rem(span);
    if (span === 1) return { cell: cellsFrom(this.#cellOfFrequency(number, stage), 1), n };
    const first = number.rem(radices[0]).mul(digitPitch).add(rest.sub(n).mul(radix).add(n));
    return { cell: cellsFrom(first, span), n };
  }

  /** The line as a map sees it, before or after the stages: complex, real, or two reals a cell. */
  view(when: "before" | "after", content: "complex" | "real" | "paired"): Line {
    const cellAt = (j: Expr<I32>): Buffer<Float> =>
      this.#cells.at((when === "before" ? this.#cellOfInput(j) : this.#cellOfOutput(j)).mul(2));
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
