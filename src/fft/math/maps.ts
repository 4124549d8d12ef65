/**
 * One iteration of each map that `reductions.ts` names. An iteration sees one line through a reader and
 * a writer, so it serves a GPU thread's scalars and a CPU's vectors of lines alike.
 *
 * Iterations all take the same branches, but for the first and last: see `regularIterations`.
 *
 * Sine transforms follow from cosine ones: DST-II and DST-IV negate the odd inputs and reverse the
 * outputs, and DST-III does the converse.
 */
import type { Builder, Expr, Float, Index, Lanes } from "../../kernel/index.ts";
import type { Sign } from "../plan/problem.ts";
import { Complex } from "./complex.ts";
import { LinePosition } from "./position.ts";

export interface MapContext {
  readonly k: Pick<Builder, "when">;
  readonly n: Expr<Index>;
  readonly isSine: boolean;
  readonly edge: Expr<Float>;
  /** An element of the input. A real line gives a zero imaginary part. */
  read(position: LinePosition): Complex;
  /** A real line takes the real part. */
  write(position: LinePosition, value: Complex): void;
  /** This iteration's weight, or its fourth power if the map asks for that. */
  weight(power?: 1 | 4): Complex;
}

type Iteration = (j: LinePosition, line: MapContext) => void;

/**
 * Between Z, the transform of a real line's neighbours taken in pairs, and X, the line's own: from
 * elements j and n − j of either, the same two of the other.
 */
export function mirrorButterfly(low: Complex, high: Complex, weight: Complex): [Complex, Complex] {
  const sum = low.add(high.conjugate());
  const turned = low.sub(high.conjugate()).mul(weight);
  return [sum.add(turned), new Complex(sum.re.sub(turned.re), turned.im.sub(sum.im))];
}

/** At j = 0 the symmetry leaves no imaginary part. */
function realAtZero(j: LinePosition, { re, im }: Complex): Complex {
  return new Complex(re, j.at.eq(0).select(0, im));
}

function unlessFirst(j: LinePosition, { k }: MapContext, work: () => void): void {
  k.when(j.at.gt(0), work);
}

function writeReal(line: MapContext, position: LinePosition, value: Lanes<Float>): void {
  line.write(position, Complex.real(value));
}

function reversed(position: LinePosition, { n }: MapContext): LinePosition {
  return position.below(n.sub(1));
}

function reversedIfSine(position: LinePosition, line: MapContext): LinePosition {
  return line.isSine ? reversed(position, line) : position;
}

function negatedIf(condition: boolean, value: Lanes<Float>): Lanes<Float> {
  return condition ? value.neg() : value;
}

/** Makhoul's order has the evens of a line at the front and its odds at the back, reversed. */
function inMakhoulsOrder(
  j: LinePosition,
  line: MapContext,
  move: (zipped: LinePosition, unzipped: LinePosition, isOdd: boolean) => void,
): void {
  const odd = j.doubled().plus(1);
  move(j.doubled(), j, false);
  line.k.when(odd.at.lt(line.n), () => move(odd, reversed(j, line), true));
}

function zipper(direction: "zip" | "unzip"): Iteration {
  return (j, line) =>
    inMakhoulsOrder(j, line, (zipped, unzipped, isOdd) => {
      const [from, to] = direction === "zip" ? [unzipped, zipped] : [zipped, unzipped];
      writeReal(line, to, negatedIf(isOdd && line.isSine, line.read(from).re));
    });
}

function untangle(j: LinePosition, line: MapContext, weight: Complex): void {
  const mirror = j.below(line.n);
  const high = line.read(mirror.orZeroIf(j.at.eq(0)));
  const [first, second] = mirrorButterfly(line.read(j), high, weight);
  line.write(j, first);
  line.write(mirror, second);
}

function tangle(j: LinePosition, line: MapContext, weight: Complex): void {
  const mirror = j.below(line.n);
  const [low, high] = [j, mirror].map((position) => realAtZero(j, line.read(position)));
  const [first, second] = mirrorButterfly(low, high, weight);
  line.write(j, first);
  unlessFirst(j, line, () => line.write(mirror, second));
}

/** Outputs k and n − k of type II, from element k of the spectrum. */
function rotateOut(k: LinePosition, line: MapContext, value: Complex, weight: Complex): void {
  const { re, im } = value.mul(weight);
  unlessFirst(k, line, () => writeReal(line, reversedIfSine(k.below(line.n), line), im.neg()));
  writeReal(line, reversedIfSine(k, line), k.at.eq(0).select(re.mul(line.edge), re));
}

/** Element k of the spectrum, from inputs k and n − k of type III. */
function rotateIn(k: LinePosition, line: MapContext, weight: Complex): Complex {
  const mirror = k.below(line.n).orZeroIf(k.at.eq(0));
  const [low, high] = [k, mirror].map((at) => line.read(reversedIfSine(at, line)).re);
  const value = new Complex(k.at.eq(0).select(low.mul(line.edge), low), high.neg());
  return realAtZero(k, value).mul(weight);
}

/** exp(sign·2πi·k / 4n), where k is this iteration's j or n/2 − j. */
function weightAt(k: LinePosition, line: MapContext, sign: Sign): Complex {
  if (k.slope > 0) return line.weight();
  const conjugate = line.weight().conjugate();
  return conjugate.addScaled(conjugate.timesI(), sign).scale(Math.SQRT1_2);
}

const iterations = {
  copy: (j, line) => line.write(j, line.read(j)),

  clear: (j, line) =>
    line.write(
      j,
      line.read(j).map((part) => part.constant(0)),
    ),

  weigh: (j, line) => line.write(j, line.read(j).mul(line.weight())),

  /** May work in place. */
  untangle: (j, line) => untangle(j, line, line.weight()),

  /** `untangle`, and the conjugates that make the second half of the spectrum. May work in place. */
  untangleWhole(j, line) {
    const write = (k: LinePosition, value: Complex): void => {
      line.write(k, value);
      unlessFirst(j, line, () => line.write(k.below(line.n.mul(2)), value.conjugate()));
    };
    untangle(j, { ...line, write }, line.weight());
  },

  /** Element n − j, or zero for zero, as the conjugate of element j. */
  reflect: (j, line) => line.write(j.below(line.n).orZeroIf(j.at.eq(0)), line.read(j).conjugate()),

  /** The line backwards, and conjugated. */
  reverse: (j, line) => line.write(reversed(j, line), line.read(j).conjugate()),

  tangle: (j, line) => tangle(j, line, line.weight()),

  /** The whole of a Hermitian line of odd length, from its first half. */
  mirror(j, line) {
    const value = realAtZero(j, line.read(j));
    line.write(j, value);
    unlessFirst(j, line, () => line.write(j.below(line.n), value.conjugate()));
  },

  hartley(j, line) {
    const { re, im } = realAtZero(j, line.read(j));
    unlessFirst(j, line, () => writeReal(line, j.below(line.n), re.add(im)));
    writeReal(line, j, re.sub(im));
  },

  /** The even or odd extension, of period 2n. */
  extend(j, line) {
    const { n, isSine } = line;
    const isEnd = j.at.eq(0).or(j.at.eq(n));
    const { re } = line.read(isSine ? j.plus(-1).orZeroIf(isEnd) : j);
    writeReal(line, j, isEnd.select(isSine ? 0 : re.mul(line.edge), re));
    line.k.when(isEnd.not(), () => writeReal(line, j.below(n.mul(2)), negatedIf(isSine, re)));
  },

  project(j, line) {
    if (line.isSine) return writeReal(line, j, line.read(j.plus(1)).im.neg());
    const { re } = line.read(j);
    writeReal(line, j, j.at.eq(0).or(j.at.eq(line.n)).select(re.mul(line.edge), re));
  },

  unzip: zipper("unzip"),
  zip: zipper("zip"),

  rotateOut: (j, line) => rotateOut(j, line, line.read(j), line.weight()),

  rotateIn: (j, line) => line.write(j, rotateIn(j, line, line.weight())),

  /** `untangle` and then `rotateOut`, for an even n. */
  untangleOut(j, line) {
    const write = (k: LinePosition, value: Complex): void =>
      rotateOut(k, line, value, weightAt(k, line, -1));
    const half = { ...line, n: line.n.shr(1), write };
    const { re, im } = line.weight(4).timesI();
    untangle(j, half, new Complex(re.neg(), im.neg()));
  },

  /** `rotateIn` and then `tangle`, for an even n. */
  tangleIn(j, line) {
    const read = (k: LinePosition): Complex => rotateIn(k, line, weightAt(k, line, 1));
    tangle(j, { ...line, n: line.n.shr(1), read }, line.weight(4).timesI());
  },

  /** Type IV of even length: element 2j and its mirror image make one complex value. */
  foldIn(j, line) {
    const even = j.doubled();
    const [low, high] = [even, reversed(even, line)].map((at) => line.read(at).re);
    line.write(j, new Complex(low, negatedIf(line.isSine, high)).mul(line.weight()));
  },

  foldOut(j, line) {
    const { re, im } = line.read(j).mul(line.weight());
    const even = j.doubled();
    writeReal(line, reversedIfSine(even, line), re);
    writeReal(line, reversedIfSine(reversed(even, line), line), im.neg());
  },

  /** Type IV of odd length: Makhoul's order, in which the two ends have conjugate weights. */
  spreadIn(j, line) {
    const weight = line.weight();
    inMakhoulsOrder(j, line, (zipped, unzipped, isOdd) => {
      const signed = negatedIf(isOdd && line.isSine, line.read(zipped).re);
      line.write(unzipped, (isOdd ? weight.conjugate() : weight).scale(signed));
    });
  },

  spreadOut(j, line) {
    writeReal(line, reversedIfSine(j, line), line.read(j).mul(line.weight()).re);
  },
} satisfies Record<string, Iteration>;

export type MapName = keyof typeof iterations;

export function runIteration(name: MapName, j: Expr<Index>, line: MapContext): void {
  iterations[name](new LinePosition(j), line);
}

/** Whether a map may write a complex line over the one that it reads. */
export function worksInPlace(name: MapName): boolean {
  return name === "untangle" || name === "untangleWhole";
}

/** The iterations, from `first` and below `end`, in which a map makes no exception. */
export function regularIterations(name: MapName, count: number): { first: number; end: number } {
  const isLastOdd = ["extend", "project", "unzip", "zip", "spreadIn"].includes(name);
  return {
    first: ["copy", "clear", "reverse"].includes(name) ? 0 : 1,
    end: isLastOdd ? count - 1 : count,
  };
}
