/** The stage of a prime that has no straight-line butterfly. One routine serves every such prime. */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { buffer, family, index, u8 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Architecture } from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import { rootTable } from "../math/roots.ts";
import { readSettings } from "./settings.ts";
import { forEachButterfly, stageFields } from "./stages.ts";
import { codeletRoutine, loadRow, loadScalar } from "./codelet.ts";
import { storeRow, storeSplit } from "./codelet.ts";

export const primeStageFields = {
  ...stageFields,
  /** (p − 1) / 2. */
  half: index,
  /** From `primeRoots`. */
  roots: buffer(u8),
  /** Where the tile has room for p − 1 complex vectors. */
  spare: index,
};

/** Pairs of outputs that are summed at once, so that each input that is loaded serves several. */
function outputsAtOnceOn({ features, vectorRegisters }: Architecture, isReal: boolean): number {
  const forComplex = features.has("fma") ? vectorRegisters / 8 : 1;
  return isReal ? 2 * forComplex : forComplex;
}

/** w^(j·k) for j and k from 1 to (p − 1) / 2, in the order of the sums. */
export function primeRoots(prime: number, target: Architecture, isReal: boolean): Float64Array {
  const outputsAtOnce = outputsAtOnceOn(target, isReal);
  const half = (prime - 1) / 2;
  const perRound = half * outputsAtOnce;
  return rootTable(ceilDiv(half, outputsAtOnce) * perRound, prime, (entry) => {
    const first = Math.min(Math.floor(entry / perRound) * outputsAtOnce, half - outputsAtOnce);
    const j = Math.floor((entry % perRound) / outputsAtOnce) + 1;
    return -j * (first + (entry % outputsAtOnce) + 1);
  });
}

class ComplexSum {
  readonly #parts;

  constructor(k: Builder, { re, im }: Complex, parts: 1 | 2) {
    this.#parts = [re, im].slice(0, parts).map((part) => k.variable(part));
  }

  get(): Complex {
    const [re, im = re.constant(0)] = this.#parts.map((part) => part.get());
    return new Complex(re, im);
  }

  add({ re, im }: Complex, factor: Expr<Float> | number = 1): void {
    this.#parts.forEach((part, i) => part.update((sum) => [re, im][i].mulAdd(factor, sum)));
  }
}

/**
 * Outputs k and p − k share a cosine sum and a sine sum, over half the inputs each. The first stage of
 * real lines has only the real parts of those sums, and makes only the first half of its outputs.
 */
export const primeStageRoutine = family("fft prime stage", (type: Float, isReal: boolean) =>
  codeletRoutine([type.name, "prime", isReal && "real"], (k, args) => {
    const lanes = k.lanesOf(type);
    const outputsAtOnce = outputsAtOnceOn(k.target, isReal);
    const parts = isReal ? 1 : 2;
    const settings = readSettings(args.settings, primeStageFields);
    const { half, leg: tileLeg } = settings;
    const tile = args.scratch.as(type);
    const scale = settings.scale.to(type);
    const mirrorOf = (j: Expr<Index>): Expr<Index> => half.mul(2).sub(1).sub(j);
    const pairAt = (j: Expr<Index>, which: number): Buffer<Float> =>
      tile.at(settings.spare).at(j.mulAdd(2, which).mul(2 * lanes));

    /** Sets the sums and differences of mirrored legs aside, and returns output 0. */
    const pairUp = (start: Buffer<Float>, twiddles: Buffer<Float>): Complex => {
      const total = new ComplexSum(k, loadRow(start, lanes, parts), parts);
      k.loop(0, half, (j) => {
        const [low, high] = [j, mirrorOf(j)].map((leg) => {
          const value = loadRow(start.at(leg.add(1).mul(tileLeg)), lanes, parts);
          return isReal ? value : value.mul(loadScalar(twiddles, leg));
        });
        storeRow(pairAt(j, 0), low.add(high), parts);
        storeRow(pairAt(j, 1), low.sub(high), parts);
        total.add(low.add(high));
      });
      return total.get();
    };

    const sumOutputs = (start: Buffer<Float>, legZero: Complex, next: Expr<Index>): void => {
      const cosines = tabulate(outputsAtOnce, () => new ComplexSum(k, legZero, parts));
      const zero = legZero.map((part) => part.constant(0));
      const sines = tabulate(outputsAtOnce, () => new ComplexSum(k, zero, parts));
      k.loop(0, half, (j) => {
        const [sum, difference] = [0, 1].map((which) => loadRow(pairAt(j, which), lanes, parts));
        const roots = settings.roots.as(type).at(next.mulAdd(half, j.mul(outputsAtOnce)).mul(2));
        for (let output = 0; output < outputsAtOnce; output++) {
          const { re, im } = loadScalar(roots, output);
          cosines[output].add(sum, re);
          sines[output].add(difference, im);
        }
      });
      for (let output = 0; output < outputsAtOnce; output++) {
        const low = next.min(half.sub(outputsAtOnce)).add(output);
        const [even, odd] = [cosines[output].get(), sines[output].get().timesI()];
        const sum = isReal ? new Complex(even.re, odd.im) : even.add(odd);
        storeSplit(start.at(low.add(1).mul(tileLeg)), sum.scale(scale));
        if (isReal) continue;
        storeSplit(start.at(mirrorOf(low).add(1).mul(tileLeg)), even.sub(odd).scale(scale));
      }
    };

    forEachButterfly(k, args, type, lanes, ({ row, inRow, twiddles }) => {
      const start = row.at(inRow);
      const legZero = loadRow(start, lanes, parts);
      storeSplit(start, pairUp(start, twiddles).scale(scale));
      k.loop(0, half, (next) => sumOutputs(start, legZero, next), { step: outputsAtOnce });
    });
  }),
);
