import {
  pack,
  type Buffer,
  type Float,
  type Lanes,
  type LanesOrLiteral,
} from "../../kernel/index.ts";

/** Staged complex numbers with their parts apart: one on a GPU, one for each lane on a CPU. */
export class Complex {
  constructor(
    readonly re: Lanes<Float>,
    readonly im: Lanes<Float>,
  ) {}

  static real(re: Lanes<Float>): Complex {
    return new Complex(re, re.constant(0));
  }

  add(other: Complex): Complex {
    return new Complex(this.re.add(other.re), this.im.add(other.im));
  }

  sub(other: Complex): Complex {
    return new Complex(this.re.sub(other.re), this.im.sub(other.im));
  }

  mul({ re, im }: { re: LanesOrLiteral<Float>; im: LanesOrLiteral<Float> }): Complex {
    return new Complex(this.re.mul(re).subMul(this.im, im), this.im.mulAdd(re, this.re.mul(im)));
  }

  scale(factor: LanesOrLiteral<Float>): Complex {
    return this.map((part) => part.mul(factor));
  }

  /** this + factor·other, for a real constant. */
  addScaled(other: Complex, factor: number): Complex {
    if (Math.abs(factor) === 1) return factor === 1 ? this.add(other) : this.sub(other);
    const [re, im] = (["re", "im"] as const).map((part) =>
      // One constant serves both signs, which spares registers.
      factor < 0 ? this[part].subMul(other[part], -factor) : other[part].mulAdd(factor, this[part]),
    );
    return new Complex(re, im);
  }

  conjugate(): Complex {
    return new Complex(this.re, this.im.neg());
  }

  /** Free where a sum follows, since that absorbs the negation. */
  timesI(): Complex {
    return new Complex(this.im.neg(), this.re);
  }

  map(change: (part: Lanes<Float>) => Lanes<Float>): Complex {
    return new Complex(change(this.re), change(this.im));
  }
}

/** A value whose parts are neighbours, and so move in one access. */
export function loadPair(start: Buffer<Float>): Complex {
  const pair = start.load(0, 2);
  return new Complex(pair.lane(0), pair.lane(1));
}

export function storePair(start: Buffer<Float>, { re, im }: Complex): void {
  start.store(0, pack([re, im]));
}
