/**
 * Every kind of transform as a complex DFT between two modulations. Each is a sum of the form
 *
 *     y[k] = v[k] · Σₙ w[n] · x[n] · exp(sign · 2πi · (n + a)(k + b) / L)
 *
 * or its real or imaginary part, and (n + a)(k + b) = nk + nb + a(k + b). That wastes work, but
 * needs only runs of neighbours, which is all that a line too long for any tile can offer.
 */
import { inputLength, outputLength, type AxisTransform, type Sign } from "../plan/problem.ts";
import type { Modulation, Weights } from "./modulate.ts";

export interface Embedding {
  /** L. The line is padded with zeros to this length, and the result is cropped. */
  readonly length: number;
  readonly sign: Sign;
  readonly before: Modulation;
  readonly after: Modulation;
}

type Ends = readonly [first: number, last: number];

interface Shifts {
  readonly a: number;
  readonly b: number;
  /** L is twice the sum of this and the line's length. */
  readonly extra: number;
  /** w at the ends; it is 2 between them. */
  readonly ends: Ends;
  /** What `orthogonalize` multiplies the ends of the input by, and divides those of the output by. */
  readonly orthogonal: readonly [input: Ends, output: Ends];
}

const r = Math.SQRT2;
const none: Ends = [1, 1];

const trigonometric: Record<string, Shifts> = {
  dct1: {
    a: 0,
    b: 0,
    extra: -1,
    ends: [1, 1],
    orthogonal: [
      [r, r],
      [r, r],
    ],
  },
  dct2: { a: 0.5, b: 0, extra: 0, ends: [2, 2], orthogonal: [none, [r, 1]] },
  dct3: { a: 0, b: 0.5, extra: 0, ends: [1, 2], orthogonal: [[r, 1], none] },
  dct4: { a: 0.5, b: 0.5, extra: 0, ends: [2, 2], orthogonal: [none, none] },
  dst1: { a: 1, b: 1, extra: 1, ends: [2, 2], orthogonal: [none, none] },
  dst2: { a: 0.5, b: 1, extra: 0, ends: [2, 2], orthogonal: [none, [1, r]] },
  dst3: { a: 1, b: 0.5, extra: 0, ends: [2, 1], orthogonal: [[1, r], none] },
  dst4: { a: 0.5, b: 0.5, extra: 0, ends: [2, 2], orthogonal: [none, none] },
};

export function embed(
  { kind, sign = -1 }: AxisTransform,
  n: number,
  orthogonalize: boolean,
): Embedding {
  const weigh = ([first, last]: Ends, middle: number, count: number): Weights => ({
    first,
    middle,
    last,
    end: count - 1,
  });
  if (kind === "hartley") throw new TypeError("a Hartley transform is never streamed");
  const shifts = trigonometric[kind];
  if (shifts === undefined) {
    // Half a spectrum stands for the whole: each value counts twice, unless it is its own mirror.
    const input =
      kind === "complexToReal"
        ? weigh([1, 1 + (n % 2)], 2, inputLength(kind, n))
        : weigh(none, 1, n);
    const phase = { period: 4 * n, quadratic: 0, linear: 0, constant: 0 };
    const output = weigh(none, 1, outputLength(kind, n));
    return {
      length: n,
      sign,
      before: { phase, weights: input },
      after: { phase, weights: output },
    };
  }
  const { a, b, extra, ends, orthogonal } = shifts;
  const length = 2 * (n + extra);
  const [onInput, onOutput] = orthogonalize ? orthogonal : [none, none];
  // Phases count quarters of 2π/L. A sine is the real part a quarter of a turn on.
  const phase = { period: 4 * length, quadratic: 0 };
  const quarterTurn = kind.startsWith("dst") ? length : 0;
  return {
    length,
    sign: -1,
    before: {
      phase: { ...phase, linear: -4 * b, constant: 0 },
      weights: weigh([ends[0] * onInput[0], ends[1] * onInput[1]], 2, n),
    },
    after: {
      phase: { ...phase, linear: -4 * a, constant: quarterTurn - 4 * a * b },
      weights: weigh([1 / onOutput[0], 1 / onOutput[1]], 1, n),
    },
  };
}

/** Bluestein's nk = (n² + k² − (k − n)²) / 2 turns the DFT into a convolution with `filter`. */
export function withChirps({
  sign,
  before,
  after,
}: Embedding): Record<"before" | "filter" | "after", Modulation> {
  const chirped = ({ phase, weights }: Modulation): Modulation => ({
    weights,
    phase: { ...phase, quadratic: 2 * sign },
  });
  const phase = { period: before.phase.period, quadratic: -2 * sign, linear: 0, constant: 0 };
  const filter = { phase, weights: { first: 1, middle: 1, last: 1, end: 0 } };
  return { before: chirped(before), filter, after: chirped(after) };
}

export function isIdentity({ phase, weights }: Modulation): boolean {
  const { first, middle, last } = weights;
  const isFlat = [phase.quadratic, phase.linear, phase.constant].every((term) => term === 0);
  return isFlat && [first, middle, last].every((weight) => weight === 1);
}
