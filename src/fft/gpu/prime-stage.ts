/**
 * A stage whose radix is a prime too large for one thread's registers. Outputs k and p − k share a
 * cosine sum and a sine sum. Several threads read all of a butterfly from local memory, and each
 * keeps the sums of a few such pairs.
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import type { Table } from "../../device/index.ts";
import { i32 } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, I32, Variable } from "../../kernel/index.ts";
import { Complex, loadPair } from "../math/complex.ts";
import { joined, rootTable } from "../math/roots.ts";
import { sharedTable } from "../plan/weights.ts";
import type { LineThread } from "./line-thread.ts";
import { maxRadix } from "./tile.ts";

/** The registers that a thread gives to its sums, of which a pair has four. */
const sumBytes = 128;

export interface PrimeStage {
  readonly radices: readonly number[];
  readonly radix: number;
  /** Butterflies in a line. */
  readonly count: number;
  /** From `primeRoots`. */
  readonly roots: Buffer<Float>;
  readonly hasLine: Expr<Bool>;
  /** Whether outputs replace inputs, which other threads may still be reading. */
  readonly isInPlace: boolean;
  reader(butterfly: Expr<I32>): (q: Expr<I32>) => Complex;
  writer(butterfly: Expr<I32>): (q: Expr<I32>, value: Complex) => void;
}

/** For each large radix p, w^(j·k) in row j and column k. Every matrix is as large as the largest. */
export function primeRoots(type: Float, radices: readonly number[]): Table {
  const { primes, side } = matricesOf(radices);
  const turnsAt = (entry: number): number => -Math.floor(entry / side) * (entry % side);
  return sharedTable(type, ["primes", primes], () =>
    joined(primes.map((prime) => rootTable(side * side, prime, turnsAt))),
  );
}

function matricesOf(radices: readonly number[]): { primes: number[]; side: number } {
  const primes = radices.filter((radix) => radix > maxRadix);
  return { primes, side: Math.max(...primes) };
}

/** All threads of the group must come here. */
export function runPrimeStage(k: Builder, thread: LineThread<number>, stage: PrimeStage): void {
  const { radix, count, roots, hasLine } = stage;
  const { team, member } = thread;
  const half = (radix - 1) / 2;
  const fewestSharers = ceilDiv(half * 4 * roots.type.bytes, sumBytes);
  const sharers = Math.min(team, half, Math.max(fewestSharers, Math.floor(team / count)));
  const together = Math.min(count, Math.floor(team / sharers));
  const share = member.div(together);
  const frequencies = tabulate(ceilDiv(half, sharers), (i) => share.add(1 + i * sharers));
  const { primes, side } = matricesOf(stage.radices);
  const matrix = roots.at(2 * side * side * primes.indexOf(radix));

  const runRound = (first: Expr<I32>): void => {
    const butterfly = first.add(member.rem(together));
    const isActive = hasLine.and(share.lt(sharers)).and(butterfly.lt(count));
    const total = new Sum(k, roots.type);
    const pairs = frequencies.map((frequency) => {
      return { frequency, cosines: new Sum(k, roots.type), sines: new Sum(k, roots.type) };
    });
    k.when(isActive, () => {
      const read = stage.reader(butterfly);
      k.loop(k.constant(i32, 1), half + 1, (j) => {
        const [low, high] = [read(j), read(j.neg().add(radix))];
        const [sum, difference] = [low.add(high), low.sub(high)];
        total.add(sum);
        for (const { frequency, cosines, sines } of pairs) {
          const { re, im } = loadPair(matrix.at(j.mul(2 * side)).at(frequency.mul(2)));
          cosines.add(sum, re);
          sines.add(difference, im);
        }
      });
      const origin = read(k.constant(i32, 0));
      for (const each of [total, ...pairs.map(({ cosines }) => cosines)]) each.add(origin);
    });
    if (stage.isInPlace) k.barrier();
    k.when(isActive, () => {
      const write = stage.writer(butterfly);
      k.when(share.eq(0), () => write(k.constant(i32, 0), total.get()));
      for (const { frequency, cosines, sines } of pairs) {
        k.when(frequency.le(half), () => {
          const [even, odd] = [cosines.get(), sines.get().timesI()];
          write(frequency, even.add(odd));
          write(frequency.neg().add(radix), even.sub(odd));
        });
      }
    });
  };
  k.loop(k.constant(i32, 0), count, runRound, { step: together });
}

class Sum {
  readonly #re: Variable<Float>;
  readonly #im: Variable<Float>;

  constructor(k: Builder, type: Float) {
    [this.#re, this.#im] = [k.variable(type, 0), k.variable(type, 0)];
  }

  add({ re, im }: Complex, weight?: Expr<Float>): void {
    this.#re.update((old) => (weight === undefined ? re.add(old) : re.mulAdd(weight, old)));
    this.#im.update((old) => (weight === undefined ? im.add(old) : im.mulAdd(weight, old)));
  }

  get(): Complex {
    return new Complex(this.#re.get(), this.#im.get());
  }
}
