/** The form in which schedules get their work: operations on batches of strided lines. */
import { product } from "../../array/arithmetic.ts";
import { offsetBy, type Reference } from "../../device/index.ts";
import type { Float } from "../../kernel/index.ts";
import { complexProduct, inPairs, type ElementFormula } from "../math/element-formula.ts";
import type { LineMap } from "../math/reductions.ts";
import { inputLength, outputLength } from "./problem.ts";
import type { Kind, Pass, Sign, Twiddle } from "./problem.ts";

/**
 * The real part of element j of line (i₀, i₁, …) is at j·step + Σ iₐ·strides[a], and its imaginary
 * part `imaginary` further on. Real lines have no `imaginary`.
 */
export interface Addressing {
  readonly step: number;
  readonly imaginary?: number;
  readonly strides: readonly number[];
}

/** Floats in memory. `start` is where address zero would be, even if a window hides it. */
export interface Strided extends Addressing {
  readonly start: Reference;
}

/** Gives each float a position. Only those at `first` ≤ position < `end` exist in memory. */
export interface Window extends Addressing {
  readonly first: number;
  readonly end: number;
}

/** One side of an operation. What is absent reads as zero and is not written. */
export interface Lines extends Strided {
  readonly window?: Window;
  /** Changes each element inside the window, as it is read or written. */
  readonly formula?: ElementFormula;
  /** The formula's second array. */
  readonly factor?: Strided;
}

interface OnLines {
  readonly type: Float;
  /** How many lines lie along each axis: the problem's own axes, then those of splitting. */
  readonly batch: readonly number[];
  readonly input: Lines;
  /** May be the input's own memory, line for line. */
  readonly output: Lines;
}

export interface LineTransform extends OnLines {
  readonly kind: Kind;
  readonly length: number;
  readonly sign: Sign;
  readonly scale: number;
  readonly orthogonalize?: boolean;
  /** Its axis is one of the batch. */
  readonly twiddle?: Twiddle;
  /** The output unless given. Only a schedule that has `rowLength` meets the other, or a real kind. */
  readonly twiddledSide?: "input" | "output";
  /** The forward transform, then the input's formula on the spectrum, and then the inverse. Its scale is 1. */
  readonly isRoundTrip?: boolean;
}

/** Work of a few flops for each element, whose iterations are independent. */
export interface LineMapping extends OnLines {
  readonly kind: "map";
  readonly map: LineMap;
}

export type LineOperation = LineTransform | LineMapping;

/** How one family of targets runs operations. `lower` rewrites the transforms that it declines. */
export interface Schedule {
  /** Whether it runs this transform in one trip. It must accept short, smooth, complex ones. */
  accepts(transform: LineTransform): boolean;
  /** Whether it would take this complex transform if its lines were plain and contiguous. */
  wantsCopies?(transform: LineTransform): boolean;
  /** Whether the parts of a declined transform should hand each other contiguous lines. */
  wantsContiguous?(transform: LineTransform): boolean;
  /** Whether a real transform that it declined should write its output only once. */
  wantsWorkLines?(transform: LineTransform): boolean;
  /**
   * For a complex transform that it declines: the length of the first of two shorter ones, a proper
   * divisor, or undefined for Bluestein's method.
   */
  split(transform: LineTransform): number | undefined;
  /** For a real Fourier transform of odd length that it declines: the n₁ of `odd-lines.ts`, if that pays. */
  splitOdd?(transform: LineTransform): number | undefined;
  /** Whether a complex transform of real input should start with this one, as in `real-input.ts`. Yes unless given. */
  usesSymmetry?(first: LineTransform): boolean;
  /** Where a convolution with this forward transform is best done as in `cyclic.ts`, its n₂. */
  rowLength?(forward: LineTransform): number | undefined;
  /** Whether it would do this transform, a formula and the inverse as one round trip. */
  takesRoundTrip?(forward: LineTransform): boolean;
  /** A smooth length of `least` or more, at which Bluestein's method should convolve. */
  paddedLength(least: number, type: Float): number;
  passes(operations: readonly LineOperation[]): Pass[];
}

export function mapping(
  { type, batch }: LineTransform,
  map: LineMap,
  input: Lines,
  output: Lines,
): LineMapping {
  return { kind: "map", type, batch, map, input, output };
}

export function partsIn({ imaginary }: Addressing): 1 | 2 {
  return imaginary === undefined ? 1 : 2;
}

/** Whether lines are whole and have no formula. */
export function isBare({ window, formula }: Lines): boolean {
  return window === undefined && formula === undefined;
}

/** Whether lines are bare and complex. */
export function isPlain(lines: Lines): boolean {
  return isBare(lines) && lines.imaginary !== undefined;
}

/** The same lines, times complex values. */
export function multiplied(lines: Lines, factor: Strided): Lines {
  return { ...lines, formula: complexProduct, factor };
}

export function isContiguous(lines: Addressing): boolean {
  return lines.step === partsIn(lines) && (lines.imaginary ?? 1) === 1;
}

/** Applies one change of addressing to lines, their window and their factor alike. */
function readdress(lines: Lines, change: (old: Addressing) => Partial<Addressing>): Lines {
  const { window, factor } = lines;
  return {
    ...lines,
    ...change(lines),
    window: window && { ...window, ...change(window) },
    factor: factor && { ...factor, ...change(factor) },
  };
}

/** Each line as many, along a new last axis. Their elements lie `along` apart, and they `across`. */
export function splitView(lines: Lines, along: number, across: number): Lines {
  return readdress(lines, ({ step, strides }) => ({
    step: along * step,
    strides: [...strides, across * step],
  }));
}

/** Real lines, taken as complex lines of half the length. */
export function paired(lines: Lines): Lines {
  const pairs = readdress(lines, ({ step }) => ({ step: 2 * step, imaginary: step }));
  return { ...pairs, formula: lines.formula && inPairs(lines.formula) };
}

/** Hides all but `count` elements of each line, from `first` on. */
export function windowed(lines: Lines, first: number, count: number): Lines {
  const strides = lines.strides.map(() => 0);
  const imaginary = lines.imaginary === undefined ? undefined : 0;
  return { ...lines, window: { step: 1, imaginary, strides, first, end: first + count } };
}

/** Where a factor is needed: whole, at each element of which either part is in the window. */
export function factorWindow(window: Window): Window {
  return { ...window, imaginary: 0, first: window.first - (window.imaginary ?? 0) };
}

/** Lines of `length` elements, as the start of longer ones. */
export function narrowed(lines: Lines, length: number): Lines {
  return lines.window === undefined ? windowed(lines, 0, length) : lines;
}

/** How many of each line's first `length` elements reach the end of its window. */
export function lengthInWindow({ window }: Lines, length: number): number {
  return window !== undefined && isUniform(window) ? Math.min(length, window.end) : length;
}

/** Whether a window is the same for every line, and splits no element. */
export function isUniform({ step, strides }: Window): boolean {
  return step === 1 && strides.every((stride) => stride === 0);
}

/** Bare lines, from so many floats further on. */
export function shifted(lines: Lines, type: Float, floats: number): Lines {
  return { ...lines, start: offsetBy(lines.start, floats * type.bytes) };
}

/** Bare lines, with index i along a batch axis where `last` − i was. */
export function reversedAlong(lines: Lines, type: Float, axis: number, last: number): Lines {
  const { strides } = lines;
  const reversed = { ...lines, strides: strides.with(axis, -strides[axis]) };
  return shifted(reversed, type, last * strides[axis]);
}

/** Elements in a line of one side, windows aside. */
export function lengthOf(operation: LineOperation, side: "input" | "output"): number {
  if (operation.kind === "map") return operation.map[side].length;
  return (side === "input" ? inputLength : outputLength)(operation.kind, operation.length);
}

/** Bytes that an operation reads or writes on one side. */
export function bytesOn(operation: LineOperation, side: "input" | "output"): number {
  const { batch, type, [side]: lines } = operation;
  const { window } = lines;
  let elements = product(batch) * lengthOf(operation, side);
  if (window !== undefined) {
    const alongLine = window.step === 0 ? lengthOf(operation, side) : 1;
    const alike = alongLine * product(batch.filter((_, axis) => window.strides[axis] === 0));
    const positionsEach = (window.imaginary ?? 0) === 0 ? 1 : 2;
    elements = Math.min(elements, (alike * (window.end - window.first)) / positionsEach);
  }
  const factorParts = lines.factor === undefined ? 0 : partsIn(lines.factor);
  return elements * type.bytes * (partsIn(lines) + factorParts);
}

/** Such as "4096 × complex 256, twiddled". */
export function describeOperation(operation: LineOperation): string {
  const { input, output, batch } = operation;
  const isMap = operation.kind === "map";
  const remarks = [
    `${isMap ? operation.map.name : operation.kind} ${lengthOf(operation, "input")}`,
    input.window && "padded",
    input.formula?.name,
    !isMap && operation.isRoundTrip === true && "and back",
    !isMap && operation.twiddle && "twiddled",
    output.formula?.name,
    output.window && "cropped",
  ];
  return `${product(batch)} × ${remarks.filter(Boolean).join(", ")}`;
}
