/**
 * Decimation in frequency, in place. With radices r₁, r₂, … a position is the digits (d₁, d₂, …),
 * d₁ slowest. Stage i transforms along dᵢ and multiplies by twiddles of the digits after it, so a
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

/** The values of one butterfly, by their number in it. */
export type Reader<Q extends Size = Size> = (q: Q) => Complex;
export type Writer<Q extends Size = Size> = (q: Q, value: Complex) => void;
/** Multiplies a value by its twiddle. */
export type Twiddles = (q: Size, value: Complex) => Complex;

/** The twiddles of the butterfly whose later digits make `n`. */
export function twiddlesOf(
  { span, firstTwiddle }: { span: Size; firstTwiddle: Size },
  table: Buffer<Float>,
  n: Expr<I32>,
): Twiddles {
  const mine = table.at(n.add(firstTwiddle).mul(2));
  return (q, value) => {
    if (q === 0 || span === 1) return value;
    const row = typeof q === "number" ? n.constant(q - 1) : q.sub(1).max(0);
    const turned = value.mul(loadPair(mine.at(row.mul(span).mul(2))));
    if (typeof q === "number") return turned;
    return new Complex(q.eq(0).select(value.re, turned.re), q.eq(0).select(value.im, turned.im));
  };
}

/** All its loads come before its first store. */
export function butterfly(
  radix: number,
  twiddles: Twiddles,
  read: Reader<number>,
  write: Writer<number>,
): void {
  const inputs = tabulate(radix, read);
  const outputs = dftOf(radix, (q) => inputs[q]).map((value, q) => twiddles(q, value));
  outputs.forEach((value, q) => write(q, value));
}

/** The transpose of `butterfly`: decimation in time, with the twiddles first. */
export function butterflyBack(
  radix: number,
  twiddles: Twiddles,
  read: Reader<number>,
  write: Writer<number>,
): void {
  butterfly(
    radix,
    (_, value) => value,
    (q) => twiddles(q, read(q)),
    write,
  );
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
