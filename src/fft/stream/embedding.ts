/**
 * Every kind of transform as a complex DFT between two modulations. Each is a sum of the form
 *
 *     y[k] = v[k] · Σₙ w[n] · x[n] · exp(sign · 2πi · (n + a)(k + b) / L)
 *
 * or its real or imaginary part, and (n + a)(k + b) = nk + nb + a(k + b). That wastes work, but
 * needs only runs of neighbours, which is all that a line too long for any tile can offer.
 */
import {
  inputLength,
  isTrigonometric,
  outputLength,
  type AxisTransform,
  type Sign,
} from "../plan/problem.ts";
import { periodOf } from "../plan/recipe.ts";

/** Element n is multiplied by its gain and by exp(2πi·(quadratic·n² + linear·n + constant) / period). */
export interface Modulation {
  /** Whole numbers, with a period below 2⁴¹. */
  readonly phase: { period: number; quadratic: number; linear: number; constant: number };
  readonly gains: readonly [first: number, middle: number, last: number];
  readonly length: number;
}

export interface Embedding {
  /** L. The line is padded with zeros to this length, and the result is cropped. */
  readonly length: number;
  readonly sign: Sign;
  readonly before: Modulation;
  readonly after: Modulation;
}

export function embed(
  { kind, sign = -1 }: AxisTransform,
  n: number,
  orthogonalize: boolean,
): Embedding {
  if (kind === "hartley") throw new TypeError("a Hartley transform is never streamed");
  const period = periodOf(kind, n);
  const isSine = kind.startsWith("dst");
  const [a, b] = [/[24]$/, /[34]$/].map((types) => (types.test(kind) ? 0.5 : Number(isSine)));
  // Half of a symmetric line stands for the whole: a value counts twice, unless it is its own mirror.
  const twice = isTrigonometric(kind) || kind === "complexToReal" ? 2 : 1;
  const edge = isTrigonometric(kind) && orthogonalize ? Math.SQRT2 : 1;
  const gainsOf = (
    first: number,
    count: number,
    middle: number,
    own: number,
  ): Modulation["gains"] => [
    first === 0 ? own : middle,
    middle,
    first + count - 1 === period / 2 ? own : middle,
  ];
  // Phases count quarters of 2π/L. A sine is the real part a quarter of a turn on.
  const phase = { period: 4 * period, quadratic: 0 };
  const [inputs, outputs] = [inputLength(kind, n), outputLength(kind, n)];
  return {
    length: period,
    sign: isTrigonometric(kind) ? -1 : sign,
    before: {
      phase: { ...phase, linear: -4 * b, constant: 0 },
      gains: gainsOf(a, inputs, twice, edge),
      length: inputs,
    },
    after: {
      phase: { ...phase, linear: -4 * a, constant: (isSine ? period : 0) - 4 * a * b },
      gains: gainsOf(b, outputs, 1, 1 / edge),
      length: outputs,
    },
  };
}

/** Bluestein's nk = (n² + k² − (k − n)²) / 2 turns the DFT into a convolution with `filter`. */
export function withChirps(
  embedding: Embedding,
): Record<"before" | "filter" | "after", Modulation> {
  const quadratic = 2 * embedding.sign;
  const [before, after] = [embedding.before, embedding.after].map((modulation) => ({
    ...modulation,
    phase: { ...modulation.phase, quadratic },
  }));
  const phase = { period: before.phase.period, quadratic: -quadratic, linear: 0, constant: 0 };
  return { before, filter: { phase, gains: [1, 1, 1], length: 1 }, after };
}

export function isIdentity({ phase, gains }: Modulation): boolean {
  const isFlat = [phase.quadratic, phase.linear, phase.constant].every((term) => term === 0);
  return isFlat && gains.every((gain) => gain === 1);
}
