/**
 * Decimation in frequency, in place. With radices r₁, r₂, … a position is the digits (d₁, d₂, …),
 * d₁ slowest. RadixStage i transforms along dᵢ and multiplies by twiddles of the digits after it, so a
 * butterfly writes where it read and one barrier parts two stages. Frequency d₁ + r₁·d₂ + … ends
 * at position (d₁, d₂, …).
 */
import { product, tabulate } from "../../array/arithmetic.ts";
import type { Table } from "../../device/index.ts";
import type { Buffer, Expr, Float, I32 } from "../../kernel/index.ts";
import { dftOf } from "../math/butterfly.ts";
import { Complex, loadPair } from "../math/complex.ts";
import { rootTable } from "../math/roots.ts";
import type { Size } from "./line-thread.ts";
import { sharedTable } from "../plan/weights.ts";

export interface RadixStage {
  readonly radix: number;
  /** The product of the later radices. */
  readonly span: number;
  /** Where the stage's twiddles start in the table, in complex values. */
  readonly firstTwiddle: number;
}

export function stagesOf(radices: readonly number[]): RadixStage[] {
  const length = product(radices);
  return radices.map((radix, stage) => {
    const span = product(radices.slice(stage + 1));
    // Each stage has (radix − 1)·span twiddles, and the sum telescopes.
    return { radix, span, firstTwiddle: length - radix * span };
  });
}

/** For each stage, output q ≥ 1 and n below its span: w^(q·n), so that neighbours read neighbours. */
export function stageTwiddles(type: Float, radices: readonly number[]): Table {
  return sharedTable(type, [radices], () => {
    const values = new Float64Array(2 * product(radices));
    for (const { radix, span, firstTwiddle } of stagesOf(radices)) {
      const turnsAt = (entry: number): number => -(Math.floor(entry / span) + 1) * (entry % span);
      values.set(rootTable((radix - 1) * span, radix * span, turnsAt), 2 * firstTwiddle);
    }
    return values;
  });
}

/** The outputs of the butterfly whose later digits make `n`. All its loads come first. */
export function butterfly(
  { radix, span, firstTwiddle }: { radix: number; span: Size; firstTwiddle: Size },
  twiddles: Buffer<Float>,
  n: Expr<I32>,
  input: (q: number) => Complex,
  output: (q: number, value: Complex) => void,
): void {
  const inputs = tabulate(radix, input);
  const outputs = dftOf(radix, (q) => inputs[q]);
  const mine = twiddles.at(n.add(firstTwiddle).mul(2));
  const twiddleOf = (q: number): Complex => loadPair(mine.at(n.constant(2 * (q - 1)).mul(span)));
  outputs
    .map((value, q) => (q === 0 || span === 1 ? value : value.mul(twiddleOf(q))))
    .forEach((value, q) => output(q, value));
}

/** Where the stages leave each frequency. */
export function positionsOf(radices: readonly number[]): Int32Array {
  const stages = stagesOf(radices);
  return new Int32Array(product(radices)).map((_, frequency) => {
    let [position, rest] = [0, frequency];
    for (const { radix, span } of stages) {
      position += (rest % radix) * span;
      rest = Math.floor(rest / radix);
    }
    return position;
  });
}

/**
 * The kernels transform forward only; an inverse is conjugated on the way in and out, with `flip`
 * at −1. Adding zero keeps that from making negative zeros.
 */
export function scaled({ re, im }: Complex, scale: Expr<Float>, flip: Expr<Float>): Complex {
  return new Complex(re.mul(scale), im.mulAdd(scale.mul(flip), 0));
}
