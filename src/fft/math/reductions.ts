/** Every real transform as a simpler transform between two maps. `maps.ts` holds their arithmetic. */
import { halfLength, type Kind, type Sign, type Twiddle } from "../plan/problem.ts";
import type { MapName } from "./maps.ts";
import { rootTable } from "./roots.ts";

/** Weight j is exp(2πi·(first + j·step) / total). */
export interface Progression {
  readonly first: number;
  readonly step: number;
  readonly total: number;
  /** Whether the map asks for their fourth powers too. Then `first` is zero. */
  readonly hasFourthPowers?: boolean;
}

/** A map's first `count` weights, and then their fourth powers if it asks for those. */
export function weightsOf({ weights, iterations }: LineMap, count = iterations): Float64Array {
  if (weights === undefined) return new Float64Array(0);
  const { first, step, total, hasFourthPowers = false } = weights;
  const turnsAt = (j: number): number => first + (j < count ? j : 4 * (j - count)) * step;
  return rootTable(hasFourthPowers ? 2 * count : count, total, turnsAt);
}

export interface LineShape {
  readonly length: number;
  readonly parts: 1 | 2;
}

export interface LineMap {
  readonly name: MapName;
  /** Makes the map of a cosine transform that of the sine transform. */
  readonly isSine: boolean;
  /** The n of its arithmetic. */
  readonly n: number;
  readonly iterations: number;
  readonly input: LineShape;
  readonly output: LineShape;
  readonly weights?: Progression;
  /** Multiplies the end points that an orthogonal transform weighs differently. */
  readonly edge: number;
  /** On a copy, and only for schedules that decline twiddled transforms. */
  readonly twiddle?: Twiddle & { readonly sign: Sign };
}

export interface Transform {
  readonly kind: Kind;
  readonly length: number;
  readonly sign: Sign;
  readonly scale: number;
  readonly orthogonalize?: boolean;
}

/**
 * Where there is no map, the inner transform works on the outer one's own line: it takes absent
 * imaginary parts as zero, and drops the outputs that have no place.
 */
export interface Reduction {
  readonly before?: LineMap;
  readonly inner: Transform;
  readonly after?: LineMap;
  /** The side on which the inner transform takes neighbouring reals as one complex value. */
  readonly pairs?: "input" | "output";
}

const real = (length: number): LineShape => ({ length, parts: 1 });
const complex = (length: number): LineShape => ({ length, parts: 2 });
const half = (n: number): LineShape => complex(halfLength(n));

export function copyMap(
  n: number,
  name: "copy" | "clear" | "reflect" | "reverse" = "copy",
): LineMap {
  return lineMap(name, n, n, complex(n), complex(n));
}

function lineMap(
  name: MapName,
  n: number,
  iterations: number,
  input: LineShape,
  output: LineShape,
  weights?: Progression,
): LineMap {
  return { name, n, iterations, input, output, weights, isSine: false, edge: 1 };
}

/** For any kind but "complex". */
export function reductionOf(transform: Transform): Reduction {
  const { kind, length, scale } = transform;
  if (kind === "realToComplex") return realToComplex(transform);
  if (kind === "complexToReal") return complexToReal(transform);
  if (kind === "realToWhole") return realToWhole(transform);
  if (kind === "hartley") {
    return { inner: { kind: "realToComplex", length, sign: -1, scale }, after: hartleyMap(length) };
  }
  const isSine = kind.startsWith("dst");
  const reduceType = [typeOne, typeTwo, typeThree, typeFour][Number(kind.at(-1)) - 1];
  const { before, inner, after, pairs } = reduceType(length, scale, isSine);
  const edge = transform.orthogonalize === true ? Math.SQRT2 : 1;
  return {
    before: { ...before, isSine, edge },
    inner,
    pairs,
    after: { ...after, isSine, edge: 1 / edge },
  };
}

function hartleyMap(n: number): LineMap {
  return lineMap("hartley", n, half(n).length, half(n), real(n));
}

/** A "complexToReal" of odd length as a Hartley transform, which undoes itself and starts from reals. */
export function throughHartley({ length, sign, scale }: Transform): Reduction {
  const inner = { kind: "realToComplex", length, sign: sign < 0 ? 1 : -1, scale } as const;
  return { before: hartleyMap(length), inner, after: hartleyMap(length) };
}

function realToComplex({ length, sign, scale }: Transform): Reduction {
  if (length % 2 === 1) return { inner: { kind: "complex", length, sign, scale } };
  const m = length / 2;
  const weights = { first: -length, step: 4 * sign, total: 4 * length };
  return {
    inner: { kind: "complex", length: m, sign, scale: scale / 2 },
    after: lineMap("untangle", m, half(m).length, complex(m), half(length), weights),
    pairs: "input",
  };
}

function realToWhole(transform: Transform): Reduction {
  const { length, sign, scale } = transform;
  if (length % 2 === 1)
    return { inner: { kind: "realToComplex", length, sign, scale }, after: mirrorMap(length) };
  const { after, ...rest } = realToComplex(transform);
  return { ...rest, after: { ...after!, name: "untangleWhole", output: complex(length) } };
}

function mirrorMap(n: number): LineMap {
  return lineMap("mirror", n, half(n).length, half(n), complex(n));
}

function complexToReal({ length, sign, scale }: Transform): Reduction {
  if (length % 2 === 1)
    return { before: mirrorMap(length), inner: { kind: "complex", length, sign, scale } };
  const m = length / 2;
  const weights = { first: length, step: 4 * sign, total: 4 * length };
  return {
    before: lineMap("tangle", m, half(m).length, half(length), complex(m), weights),
    inner: { kind: "complex", length: m, sign, scale },
    pairs: "output",
  };
}

type Trigonometric = Reduction & Record<"before" | "after", LineMap>;

/** The transform of the symmetric extension. Halving it again would cost accuracy. */
function typeOne(n: number, scale: number, isSine: boolean): Trigonometric {
  const m = isSine ? n + 1 : n - 1;
  return {
    before: lineMap("extend", m, m + 1, real(n), real(2 * m)),
    inner: { kind: "realToComplex", length: 2 * m, sign: -1, scale },
    after: lineMap("project", m, n, half(2 * m), real(n)),
  };
}

/** Makhoul, "A fast cosine transform in one and two dimensions", 1980. */
function typeTwo(n: number, scale: number): Trigonometric {
  const weights = { first: 0, step: -1, total: 4 * n, hasFourthPowers: n % 2 === 0 };
  const before = lineMap("unzip", n, Math.ceil(n / 2), real(n), real(n));
  if (n % 2 === 1) {
    const after = lineMap("rotateOut", n, half(n).length, half(n), real(n), weights);
    return {
      before,
      inner: { kind: "realToComplex", length: n, sign: -1, scale: 2 * scale },
      after,
    };
  }
  const m = n / 2;
  const after = lineMap("untangleOut", n, half(m).length, complex(m), real(n), weights);
  return { before, inner: { kind: "complex", length: m, sign: -1, scale }, after, pairs: "input" };
}

function typeThree(n: number, scale: number): Trigonometric {
  const weights = { first: 0, step: 1, total: 4 * n, hasFourthPowers: n % 2 === 0 };
  const after = lineMap("zip", n, Math.ceil(n / 2), real(n), real(n));
  if (n % 2 === 1) {
    const before = lineMap("rotateIn", n, half(n).length, real(n), half(n), weights);
    return { before, inner: { kind: "complexToReal", length: n, sign: 1, scale }, after };
  }
  const m = n / 2;
  const before = lineMap("tangleIn", n, half(m).length, real(n), complex(m), weights);
  return { before, inner: { kind: "complex", length: m, sign: 1, scale }, after, pairs: "output" };
}

function typeFour(n: number, scale: number): Trigonometric {
  const eighths = (first: number, step: number): Progression => ({ first, step, total: 8 * n });
  const m = Math.ceil(n / 2);
  if (n % 2 === 0) {
    return {
      before: lineMap("foldIn", n, m, real(n), complex(m), eighths(0, -4)),
      inner: { kind: "complex", length: m, sign: -1, scale: 2 * scale },
      after: lineMap("foldOut", n, m, complex(m), real(n), eighths(-1, -4)),
    };
  }
  return {
    before: lineMap("spreadIn", n, m, real(n), complex(n), eighths(-2, -4)),
    inner: { kind: "complex", length: n, sign: -1, scale: 2 * scale },
    after: lineMap("spreadOut", n, n, complex(n), real(n), eighths(1, -2)),
  };
}
