/**
 * The transforms of `scipy.fft`, with its signs, scaling and defaults. The result has the input's
 * precision. The input is never changed, unless it is also `out`.
 */
import { checkChoice } from "../../array/checks.ts";
import { alongManyAxes, alongOneAxis, type TrigonometricOptions } from "./calls.ts";
import type { Variant } from "../plan/recipe.ts";

const forward = { kind: "complex", sign: -1, isInverse: false } as const;
const inverse = { kind: "complex", sign: 1, isInverse: true } as const;
const realForward = { ...forward, kind: "realToComplex" } as const;
const realInverse = { ...inverse, kind: "complexToReal" } as const;
const hermitianForward = { ...forward, kind: "complexToReal" } as const;
const hermitianInverse = { ...inverse, kind: "realToComplex" } as const;
const plane = [-2, -1];

/** y[k] = Σ x[j]·exp(−2πi·jk/n), along one axis of a real or complex array. */
export const fft = alongOneAxis(forward);
/** y[k] = Σ x[j]·exp(2πi·jk/n) / n. */
export const ifft = alongOneAxis(inverse);
/** The first ⌊n/2⌋ + 1 values of the `fft` of a real array. The others are their conjugates. */
export const rfft = alongOneAxis(realForward);
/** The inverse of `rfft`. `n` is the real length, 2·(m − 1) for m inputs unless given. */
export const irfft = alongOneAxis(realInverse);
/** The `fft`, which is real, of a Hermitian line given by its first half. `n` is as for `irfft`. */
export const hfft = alongOneAxis(hermitianForward);
/** The inverse of `hfft`. */
export const ihfft = alongOneAxis(hermitianInverse);

/** `fft` along several axes. */
export const fftn = alongManyAxes(forward);
/** `ifft` along several axes. */
export const ifftn = alongManyAxes(inverse);
/** `rfft` along the last of `axes`, and `fft` along the others. */
export const rfftn = alongManyAxes(realForward);
/** The inverse of `rfftn`. `shape` gives the real lengths. */
export const irfftn = alongManyAxes(realInverse);
/** `hfft` along the last of `axes`, and `fft` along the others. */
export const hfftn = alongManyAxes(hermitianForward);
/** The inverse of `hfftn`. */
export const ihfftn = alongManyAxes(hermitianInverse);

/** `fftn`, by default along the last two axes. */
export const fft2 = alongManyAxes(forward, plane);
/** `ifftn`, by default along the last two axes. */
export const ifft2 = alongManyAxes(inverse, plane);
/** `rfftn`, by default along the last two axes. */
export const rfft2 = alongManyAxes(realForward, plane);
/** `irfftn`, by default along the last two axes. */
export const irfft2 = alongManyAxes(realInverse, plane);
/** `hfftn`, by default along the last two axes. */
export const hfft2 = alongManyAxes(hermitianForward, plane);
/** `ihfftn`, by default along the last two axes. */
export const ihfft2 = alongManyAxes(hermitianInverse, plane);

/** Types II and III are each other's inverses, and I and IV their own. */
function trigonometric(
  family: "dct" | "dst",
  isInverse: boolean,
): (options: TrigonometricOptions) => Variant {
  return (options) => {
    const type = checkChoice(options.type ?? 2, "type", [1, 2, 3, 4]);
    const computed = isInverse ? ([1, 3, 2, 4] as const)[type - 1] : type;
    return { kind: `${family}${computed}`, sign: -1, isInverse };
  };
}

/** The cosine transform of types I to IV. Type II is y[k] = 2·Σ x[j]·cos(π·k·(2j + 1) / 2n). */
export const dct = alongOneAxis(trigonometric("dct", false));
/** The inverse of the `dct` of that type. */
export const idct = alongOneAxis(trigonometric("dct", true));
/** The sine transform of types I to IV. Type II is y[k] = 2·Σ x[j]·sin(π·(k + 1)(2j + 1) / 2n). */
export const dst = alongOneAxis(trigonometric("dst", false));
/** The inverse of the `dst` of that type. */
export const idst = alongOneAxis(trigonometric("dst", true));
/** `dct` along several axes. */
export const dctn = alongManyAxes(trigonometric("dct", false));
/** `idct` along several axes. */
export const idctn = alongManyAxes(trigonometric("dct", true));
/** `dst` along several axes. */
export const dstn = alongManyAxes(trigonometric("dst", false));
/** `idst` along several axes. */
export const idstn = alongManyAxes(trigonometric("dst", true));
