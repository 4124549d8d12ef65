/** A transform as plain data, and the passes that a planner makes of it. */
import type { Launch, StridedPlace } from "../../device/index.ts";
import { complexProduct, type ElementFormula } from "../math/element-formula.ts";

/** Real to real, unnormalised as in SciPy. "hartley" is Σ x·(cos + sin), its own inverse up to n. */
export type RealKind = `${"dct" | "dst"}${1 | 2 | 3 | 4}` | "hartley";

/**
 * "realToComplex" keeps the first ⌊n/2⌋ + 1 values of the spectrum. "complexToReal" reads as many,
 * and ignores the imaginary parts that Hermitian symmetry makes zero.
 */
export type FourierKind = "complex" | "realToComplex" | "complexToReal";

/** "realToWhole" is a "complex" transform of real lines that makes use of their symmetry. */
export type Kind = FourierKind | "realToWhole" | RealKind;

/** The sign of the exponent: −1 forward, +1 inverse. */
export type Sign = -1 | 1;

export interface AxisTransform {
  readonly axis: number;
  readonly kind: Kind;
  /** −1 unless given. Real-to-real kinds have none. */
  readonly sign?: Sign;
}

export interface FftArray extends StridedPlace {
  /**
   * The lengths that the array has, where some transformed axis is shorter than the transform's.
   * An input is then padded with zeros, and an output is cropped.
   */
  readonly shape?: readonly number[];
  /** The indices, in the padded input or the whole result, of the array's first element. */
  readonly origin?: readonly number[];
}

export type Placed = FftArray & { readonly shape: readonly number[] };

/** Multiplies output k, at index c along `axis`, by exp(sign·2πi·k·(c + offset) / total). */
export interface Twiddle {
  readonly axis: number;
  readonly offset: number;
  readonly total: number;
}

/** On the real side of a real transform, the array and the factor are real. */
export interface AppliedFormula {
  readonly formula: ElementFormula;
  /** It has an element for each of that side's, before any cropping, and overlaps no output. */
  readonly factor?: StridedPlace;
}

/** The product with a complex array. */
export function multiplying(factor: StridedPlace): AppliedFormula {
  return { formula: complexProduct, factor };
}

/**
 * Input and output have one precision, and a "complex" transform may read a real input. They either
 * lie in different places, and then the input is left unchanged, or in one `Place` with each line of
 * the first transform's output over its own input.
 */
export interface FftProblem {
  /** The logical lengths: along the axis of a real transform, that of the real array. */
  readonly shape: readonly number[];
  /** Applied in this order, at most one to an axis. `alongAxes` makes the usual lists. */
  readonly transforms: readonly AxisTransform[];
  readonly input: FftArray;
  readonly output: FftArray;
  /** Lets the input serve as work space. */
  readonly overwritesInput?: boolean;
  /** Multiplies the result; 1 unless given. */
  readonly scale?: number;
  /** Weighs the end points of cosine and sine transforms as SciPy's `orthogonalize` does. */
  readonly orthogonalize?: boolean;
  /** Changes each element of the input as it is read. It must leave the zeros of padding zero. */
  readonly onLoad?: AppliedFormula;
  /** Changes each element of the scaled result as it is written. A real output takes the real part. */
  readonly onStore?: AppliedFormula;
  /** For a problem of one "complex" transform: the middle step of a longer one. */
  readonly twiddle?: Twiddle;
}

/** What a schedule must know of the work as a whole: its axes, its ends and its formulas. */
export type Extent = Pick<FftProblem, "shape" | "input" | "output" | "onLoad" | "onStore">;

/** One launch, and so one trip through the data. */
export interface Pass {
  readonly launch: Launch;
  /** What it does, for people. */
  readonly description: string;
  /** Bytes read from and written to the device's main memory, if no cache holds the arrays. */
  readonly bytes: number;
}

/** One line of text for each pass. */
export function describePasses(passes: readonly Omit<Pass, "launch">[]): string[] {
  return passes.map(
    ({ description, bytes }, i) => `pass ${i + 1}: ${description} (${bytes} bytes)`,
  );
}

/**
 * One kind of transform along several axes, innermost first. Of a real Fourier transform only the
 * last axis listed is real, as in SciPy.
 */
export function alongAxes(kind: Kind, axes: readonly number[], sign: Sign = -1): AxisTransform[] {
  const innermostFirst = (each: Kind, some: readonly number[]): AxisTransform[] =>
    some.toSorted((a, b) => b - a).map((axis) => ({ axis, kind: each, sign }));
  if (kind !== "realToComplex" && kind !== "complexToReal") return innermostFirst(kind, axes);
  const real = { axis: axes[axes.length - 1], kind, sign };
  const transforms = [real, ...innermostFirst("complex", axes.slice(0, -1))];
  return kind === "realToComplex" ? transforms : transforms.reverse();
}

/** The values that a real line's spectrum keeps. The others are their conjugates. */
export function halfLength(length: number): number {
  return Math.floor(length / 2) + 1;
}

/** Elements in a line that goes into a transform of logical length `length`. */
export function inputLength(kind: Kind, length: number): number {
  return kind === "complexToReal" ? halfLength(length) : length;
}

export function outputLength(kind: Kind, length: number): number {
  return kind === "realToComplex" ? halfLength(length) : length;
}

/** The shape of a problem's whole input or output, before any padding or cropping. */
export function shapeOn(
  side: "input" | "output",
  { shape, transforms }: Pick<FftProblem, "shape" | "transforms">,
): number[] {
  const lengthOf = side === "input" ? inputLength : outputLength;
  const lengths = [...shape];
  for (const { axis, kind } of transforms) lengths[axis] = lengthOf(kind, shape[axis]);
  return lengths;
}

export function isRealFourier(kind: Kind): boolean {
  return kind === "realToComplex" || kind === "realToWhole" || kind === "complexToReal";
}

/** Whether it is a cosine or a sine transform. */
export function isTrigonometric(kind: Kind): boolean {
  return kind.startsWith("d");
}

export function yieldsComplex(kind: Kind): boolean {
  return kind === "complex" || kind === "realToComplex" || kind === "realToWhole";
}
