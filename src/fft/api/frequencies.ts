/** The frequencies of a transform's outputs, and the lengths that are quick to transform. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { checkFlag, checkInteger, checkNoOptions } from "../../array/checks.ts";
import { unexpected } from "../../array/errors.ts";
import type { NdArray } from "../../array/ndarray.ts";
import { checkOptions } from "../../call/index.ts";
import { fuse, type Values } from "../../fuse/index.ts";
import { leastSmoothLength } from "../math/lengths.ts";
import { halfLength } from "../plan/problem.ts";
import { maxLength } from "../plan/recipe.ts";

/** They take 16 GiB. */
const maxFrequencies = 2 ** 31;

/** The frequency of each output of an `fft` of `n` samples, `spacing` apart: 0, 1, …, −1 over n·spacing. */
export function fftfreq(n: number, spacing = 1): NdArray<"float64", ArrayBuffer> {
  checkNoOptions(arguments, 2);
  checkInteger(n, "n", 1, maxFrequencies);
  return frequencies(n, Math.ceil(n / 2), n, spacing);
}

/** The same for `rfft`: 0, 1, …, ⌊n/2⌋ over n·spacing. */
export function rfftfreq(n: number, spacing = 1): NdArray<"float64", ArrayBuffer> {
  checkNoOptions(arguments, 2);
  const count = halfLength(checkInteger(n, "n", 1, maxFrequencies));
  return frequencies(count, count, n, spacing);
}

/** The first `rising` of them count up from zero, and the rest are negative. */
function frequencies(count: number, rising: number, n: number, spacing: number): Frequencies {
  if (!Number.isFinite(spacing) || spacing === 0) {
    throw unexpected("spacing", spacing, "a finite number, not 0");
  }
  return ramp({ rising, n, step: 1 / (n * spacing) }, { shape: [count] }) as Frequencies;
}

type Frequencies = NdArray<"float64", ArrayBuffer>;

const ramp = fuse(({ rising, n, step }: Values<"rising" | "n" | "step">, { index }) => {
  const position = index(0);
  return position.lt(rising).select(position, position.sub(n)).mul(step);
});

/**
 * The least length of `target` or more that has no prime factor above 7, and so is quick. With
 * `real`, the least even one.
 */
export function nextFastLength(target: number, options: { real?: boolean } = {}): number {
  const { real } = checkOptions(options, { real: true });
  if (checkInteger(target, "target", 0, maxLength) <= 1) return target;
  const unit = checkFlag(real ?? false, "real") ? 2 : 1;
  return unit * leastSmoothLength(ceilDiv(target, unit), [2, 3, 5, 7]);
}
