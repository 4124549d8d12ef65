/** Straight-line transforms of small lengths. */
import { tabulate } from "../../array/arithmetic.ts";
import type { Complex } from "./complex.ts";
import { primeFactors } from "./lengths.ts";
import { root, type Root } from "./roots.ts";

type Source = (j: number) => Complex;
type Sink = (k: number, value: Complex) => void;

/**
 * The forward transform of `length` values. Each input is asked for once, just before its first
 * use, and each output is handed over as soon as it is known, but after the last input. For the
 * inverse, give input j as `(length − j) % length`.
 */
export function dft(length: number, input: Source, output: Sink): void {
  if (length === 1) return output(0, input(0));
  const primes = primeFactors(length);
  const [smallest] = primes;
  const power = smallest ** primes.filter((prime) => prime === smallest).length;
  if (power < length) primeFactorSplit(power, length / power, input, output);
  else if (smallest === 2) evenOddSplit(length, input, output);
  else if (smallest < length) cooleyTukeySplit(smallest, length / smallest, input, output);
  else oddPrime(length, input, output);
}

/** The same, with the outputs in a list. */
export function dftOf(length: number, input: Source): Complex[] {
  const values: Complex[] = [];
  dft(length, input, (k, value) => (values[k] = value));
  return values;
}

function evenOddSplit(length: number, input: Source, output: Sink): void {
  const half = length / 2;
  const [even, odd] = [0, 1].map((parity) => dftOf(half, (j) => input(2 * j + parity)));
  for (let k = 0; k < half; k++) {
    const [turned, gain] = turn(odd[k], root(-k, length));
    output(k, even[k].addScaled(turned, gain));
    output(k + half, even[k].addScaled(turned, -gain));
  }
}

/** x·w as y·gain with a real gain, which the next sum takes in a fused multiply-add. */
function turn(x: Complex, { re, im }: Root): [y: Complex, gain: number] {
  if (im === 0) return [x, re];
  if (re === 0) return [x.timesI(), im];
  return Math.abs(re) >= Math.abs(im)
    ? [x.addScaled(x.timesI(), im / re), re]
    : [x.timesI().addScaled(x, re / im), im];
}

/** Good and Thomas: coprime lengths need no twiddles. */
function primeFactorSplit(outer: number, inner: number, input: Source, output: Sink): void {
  const length = outer * inner;
  const rows = tabulate(outer, (a) => dftOf(inner, (b) => input((a * inner + b * outer) % length)));
  for (let column = 0; column < inner; column++) {
    const candidates = tabulate(outer, (multiple) => column + multiple * inner);
    const indexIn = (row: number): number => candidates.find((k) => k % outer === row)!;
    const emit: Sink = (row, value) => output(indexIn(row), value);
    dft(outer, (a) => rows[a][column], emit);
  }
}

function cooleyTukeySplit(outer: number, inner: number, input: Source, output: Sink): void {
  const rows = tabulate(outer, (a) => dftOf(inner, (b) => input(a + b * outer)));
  for (let column = 0; column < inner; column++) {
    const twiddled: Source = (a) =>
      a * column === 0 ? rows[a][column] : rows[a][column].mul(root(-a * column, outer * inner));
    dft(outer, twiddled, (row, value) => output(column + row * inner, value));
  }
}

/** Outputs k and n − k share a cosine sum and a sine sum, over half the inputs each. */
function oddPrime(length: number, input: Source, output: Sink): void {
  const pairs = tabulate((length - 1) / 2, (pair) => {
    const [low, high] = [input(pair + 1), input(length - pair - 1)];
    return { j: pair + 1, sum: low.add(high), difference: low.sub(high) };
  });
  const first = input(0);
  const sumOfAll = pairs.reduce((total, { sum }) => total.add(sum), first);
  output(0, sumOfAll);
  for (let k = 1; 2 * k < length; k++) {
    const terms = pairs.map((pair) => ({ ...pair, ...root(-pair.j * k, length) }));
    const cosines = terms.reduce((total, { sum, re }) => total.addScaled(sum, re), first);
    // The largest sine is factored out, so that every product is part of a multiply-add.
    const [lead, ...others] = terms.toSorted((a, b) => Math.abs(b.im) - Math.abs(a.im));
    const sines = others
      .reduce(
        (total, { difference, im }) => total.addScaled(difference, im / lead.im),
        lead.difference,
      )
      .timesI();
    output(k, cosines.addScaled(sines, lead.im));
    output(length - k, cosines.addScaled(sines, -lead.im));
  }
}
