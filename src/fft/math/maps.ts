/**
 * One iteration of each map that `reductions.ts` names. A formula sees one line through a reader and
 * a writer, so it serves a GPU thread's scalars and a CPU's vectors of lines alike.
 *
 * Sine transforms follow from cosine ones: DST-II and DST-IV negate the odd inputs and reverse the
 * outputs, and DST-III does the converse.
 */
import type { Builder, Expr, Float, Index, Lanes } from "../../kernel/index.ts";
import { Complex } from "./complex.ts";

export interface MapContext {
  readonly k: Pick<Builder, "when">;
  readonly n: Expr<Index>;
  readonly isSine: boolean;
  readonly edge: Expr<Float>;
  /** Element `position` of the input. A real line gives a zero imaginary part. */
  read(position: Expr<Index>): Complex;
  /** A real line takes the real part. */
  write(position: Expr<Index>, value: Complex): void;
  /** This iteration's weight. */
  weight(): Complex;
}

type Formula = (j: Expr<Index>, line: MapContext) => void;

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
function realAtZero(j: Expr<Index>, { re, im }: Complex): Complex {
  return new Complex(re, j.eq(0).select(0, im));
}

function writeReal(line: MapContext, position: Expr<Index>, value: Lanes<Float>): void {
  line.write(position, Complex.real(value));
}

function reversedIfSine(position: Expr<Index>, { n, isSine }: MapContext): Expr<Index> {
  return isSine ? n.sub(1).sub(position) : position;
}

function negatedIf(condition: boolean, value: Lanes<Float>): Lanes<Float> {
  return condition ? value.neg() : value;
}

/** Moves the evens of a line to the front and its odds to the back, reversed; or moves them back. */
function zipper(direction: "zip" | "unzip"): Formula {
  return (j, line) => {
    const move = (zipped: Expr<Index>, unzipped: Expr<Index>, isNegated: boolean): void => {
      const [from, to] = direction === "zip" ? [unzipped, zipped] : [zipped, unzipped];
      writeReal(line, to, negatedIf(isNegated, line.read(from).re));
    };
    const odd = j.mul(2).add(1);
    move(j.mul(2), j, false);
    line.k.when(odd.lt(line.n), () => move(odd, line.n.sub(1).sub(j), line.isSine));
  };
}

export const formulas = {
  copy: (j, line) => line.write(j, line.read(j)),

  weigh: (j, line) => line.write(j, line.read(j).mul(line.weight())),

  /** May work in place. */
  untangle(j, line) {
    const mirror = line.n.sub(j);
    const high = line.read(j.eq(0).select(j, mirror));
    const [first, second] = mirrorButterfly(line.read(j), high, line.weight());
    line.write(j, first);
    line.write(mirror, second);
  },

  tangle(j, line) {
    const mirror = line.n.sub(j);
    const [low, high] = [j, mirror].map((position) => realAtZero(j, line.read(position)));
    const [first, second] = mirrorButterfly(low, high, line.weight());
    line.write(j, first);
    line.k.when(j.gt(0), () => line.write(mirror, second));
  },

  /** The whole of a Hermitian line of odd length, from its first half. */
  mirror(j, line) {
    const value = realAtZero(j, line.read(j));
    line.write(j, value);
    line.k.when(j.gt(0), () => line.write(line.n.sub(j), value.conjugate()));
  },

  hartley(j, line) {
    const { re, im } = line.read(j);
    line.k.when(j.gt(0), () => writeReal(line, line.n.sub(j), re.add(im)));
    writeReal(line, j, re.sub(im));
  },

  /** The even or odd extension, of period 2n. */
  extend(j, line) {
    const { n, isSine } = line;
    const isEnd = j.eq(0).or(j.eq(n));
    const { re } = line.read(isSine ? j.max(1).min(n.sub(1)).sub(1) : j);
    writeReal(line, j, isEnd.select(isSine ? 0 : re.mul(line.edge), re));
    line.k.when(isEnd.not(), () => writeReal(line, n.mul(2).sub(j), negatedIf(isSine, re)));
  },

  project(j, line) {
    if (line.isSine) return writeReal(line, j, line.read(j.add(1)).im.neg());
    const { re } = line.read(j);
    writeReal(line, j, j.eq(0).or(j.eq(line.n)).select(re.mul(line.edge), re));
  },

  unzip: zipper("unzip"),
  zip: zipper("zip"),

  rotateOut(j, line) {
    const { re, im } = line.read(j).mul(line.weight());
    line.k.when(j.gt(0), () => writeReal(line, reversedIfSine(line.n.sub(j), line), im.neg()));
    writeReal(line, reversedIfSine(j, line), j.eq(0).select(re.mul(line.edge), re));
  },

  rotateIn(j, line) {
    const mirror = j.eq(0).select(j, line.n.sub(j));
    const [low, high] = [j, mirror].map((at) => line.read(reversedIfSine(at, line)).re);
    const value = new Complex(j.eq(0).select(low.mul(line.edge), low), high.neg());
    line.write(j, realAtZero(j, value).mul(line.weight()));
  },

  /** Type IV of even length: element 2j and its mirror image make one complex value. */
  foldIn(j, line) {
    const even = j.mul(2);
    const [low, high] = [even, line.n.sub(1).sub(even)].map((at) => line.read(at).re);
    line.write(j, new Complex(low, negatedIf(line.isSine, high)).mul(line.weight()));
  },

  foldOut(j, line) {
    const { re, im } = line.read(j).mul(line.weight());
    const even = j.mul(2);
    writeReal(line, reversedIfSine(even, line), re);
    writeReal(line, reversedIfSine(line.n.sub(1).sub(even), line), im.neg());
  },

  /** Type IV of odd length: Makhoul's order, under which the odd inputs change sign. */
  spreadIn(j, line) {
    const even = j.mul(2);
    const isFront = even.lt(line.n);
    const { re } = line.read(isFront.select(even, line.n.mul(2).sub(1).sub(even)));
    const signed = isFront.select(re, negatedIf(!line.isSine, re));
    line.write(j, line.weight().scale(signed));
  },

  spreadOut(j, line) {
    writeReal(line, reversedIfSine(j, line), line.read(j).mul(line.weight()).re);
  },
} satisfies Record<string, Formula>;

export type MapName = keyof typeof formulas;
