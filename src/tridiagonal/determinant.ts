/**
 * Determinants by the recurrence of leading minors, in float64 with a separate exponent. Row j
 * takes (u, v) to (diagonal·u − lower·v, upper·u). An ordinary determinant is the last u from
 * (1, 0). A periodic one is the trace of that map, less (−1)ⁿ(Π lower + Π upper).
 */
import { clamp } from "../array/arithmetic.ts";
import type { Band, Entries } from "./bands.ts";

/** (re + i·im)·2^exponent. */
interface Wide {
  readonly re: number;
  readonly im: number;
  readonly exponent: number;
}

type Factors = Readonly<Record<keyof Band, Pick<Entries, "re" | "im">>>;

const zeros = { re: () => 0, im: () => 0 };

/** The exponent to take out of numbers of this size before a product could leave the range. */
function excess(size: number): number {
  if (size === 0 || (size > 2 ** -200 && size < 2 ** 200)) return 0;
  return clamp(Math.round(Math.log2(size)), -1022, 1022);
}

function minors({ lower, diagonal, upper }: Factors, rows: number, start: "u" | "v"): Wide {
  let [uRe, uIm, vRe, vIm, exponent] = [Number(start === "u"), 0, Number(start === "v"), 0, 0];
  for (let row = 0; row < rows; row++) {
    const [aRe, bRe, cRe] = [lower.re(row), diagonal.re(row), upper.re(row)];
    const [aIm, bIm, cIm] = [lower.im(row), diagonal.im(row), upper.im(row)];
    const rowExcess = excess(largest(aRe, aIm, largest(bRe, bIm, cRe, cIm), 0));
    const ownExcess = excess(largest(uRe, uIm, vRe, vIm));
    const own = ownExcess === 0 ? 1 : 2 ** -ownExcess;
    const scale = rowExcess === 0 ? 1 : 2 ** -rowExcess;
    const [pRe, pIm, qRe, qIm] = [uRe * own, uIm * own, vRe * own, vIm * own];
    uRe = bRe * scale * pRe - bIm * scale * pIm - (aRe * scale * qRe - aIm * scale * qIm);
    uIm = bRe * scale * pIm + bIm * scale * pRe - (aRe * scale * qIm + aIm * scale * qRe);
    vRe = cRe * scale * pRe - cIm * scale * pIm;
    vIm = cRe * scale * pIm + cIm * scale * pRe;
    exponent += rowExcess + ownExcess;
  }
  return start === "u" ? { re: uRe, im: uIm, exponent } : { re: vRe, im: vIm, exponent };
}

function largest(a: number, b: number, c: number, d: number): number {
  return Math.max(Math.abs(a), Math.abs(b), Math.abs(c), Math.abs(d));
}

function sum(terms: readonly Wide[]): Wide {
  const present = terms.filter(({ re, im }) => re !== 0 || im !== 0);
  const exponent = Math.max(...present.map((term) => term.exponent));
  const total = (part: "re" | "im"): number =>
    present.reduce((sofar, term) => sofar + term[part] * 2 ** (term.exponent - exponent), 0);
  return { re: total("re"), im: total("im"), exponent };
}

/** The determinant as sign·exp(logAbs), where the sign has modulus 1, or is 0. */
export function logDeterminantOf(
  band: Band,
  rows: number,
  periodic: boolean,
): { sign: [re: number, im: number]; logAbs: number } {
  const terms = [minors(band, rows, "u")];
  if (periodic && rows > 0) {
    const sign = rows % 2 === 0 ? -1 : 1;
    terms.push(minors(band, rows, "v"));
    for (const diagonal of [band.lower, band.upper]) {
      const { re, im, exponent } = minors({ lower: zeros, diagonal, upper: zeros }, rows, "u");
      terms.push({ re: sign * re, im: sign * im, exponent });
    }
  }
  const { re, im, exponent } = sum(terms);
  const modulus = Math.hypot(re, im);
  if (modulus === 0) return { sign: [0, 0], logAbs: -Infinity };
  return { sign: [re / modulus, im / modulus], logAbs: Math.log(modulus) + exponent * Math.LN2 };
}
