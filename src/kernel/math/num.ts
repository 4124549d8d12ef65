import { tabulate } from "../../array/arithmetic.ts";
import type { Buffer, Position } from "../buffer.ts";
import type { Lanes } from "../lanes.ts";
import { index, type Bool, type Float } from "../types.ts";
import { isFinite, precisionOf, scaleFor, type Real } from "./real.ts";

/** A real or complex number in each lane. An absent imaginary part is zero and costs nothing. */
export class Num {
  constructor(
    readonly re: Real,
    readonly im?: Real,
  ) {}

  static select(condition: Lanes<Bool>, whenTrue: Num, whenFalse: Num): Num {
    const re = condition.select(whenTrue.re, whenFalse.re);
    if (whenTrue.im === undefined && whenFalse.im === undefined) return new Num(re);
    return new Num(re, condition.select(whenTrue.im ?? 0, whenFalse.im ?? 0));
  }

  /** Reads `lanes` complex neighbours whose parts alternate. Those from `count` on are zero. */
  static loadInterleaved(from: Buffer<Float>, lanes: number, count?: Position): Num {
    const [first, second] = interleavedVectors(lanes, count).map(({ start, count }) =>
      from.load(start, lanes, { count }),
    );
    const picks = (part: number): number[] => tabulate(lanes, (lane) => 2 * lane + part);
    return new Num(first.shuffle(picks(0), second), first.shuffle(picks(1), second));
  }

  /** Writes the lanes, or the first `count` of them, as complex neighbours whose parts alternate. */
  storeInterleaved(to: Buffer<Float>, count?: Position): void {
    const vectors = this.interleaved();
    interleavedVectors(this.re.lanes, count).forEach(({ start, count }, i) => {
      to.store(start, vectors[i], { count });
    });
  }

  /** The two vectors in which the lanes' parts alternate. */
  interleaved(): Real[] {
    const { re, im } = this.toComplex();
    const { lanes } = re;
    const picks = tabulate(2 * lanes, (float) => (float % 2) * lanes + (float >> 1));
    return [0, lanes].map((start) => re.shuffle(picks.slice(start, start + lanes), im));
  }

  /** With an imaginary part, which is +0 if there was none. */
  toComplex(): Num & { readonly im: Real } {
    return new Num(this.re, this.im ?? this.re.constant(0)) as Num & { readonly im: Real };
  }

  constant(value: number): Num {
    return new Num(this.re.constant(value));
  }

  to(type: Float): Num {
    return type === this.re.type ? this : new Num(this.re.to(type), this.im?.to(type));
  }

  neg(): Num {
    return new Num(this.re.neg(), this.im?.neg());
  }

  conjugate(): Num {
    return new Num(this.re, this.im?.neg());
  }

  timesI(): Num {
    return new Num(this.im?.neg() ?? this.re.constant(0), this.re);
  }

  scale(factor: Real | number): Num {
    return new Num(this.re.mul(factor), this.im?.mul(factor));
  }

  add(other: Num): Num {
    const im = other.im === undefined ? this.im : (this.im?.add(other.im) ?? other.im);
    return new Num(this.re.add(other.re), im);
  }

  sub(other: Num): Num {
    return this.add(other.neg());
  }

  mul(other: Num): Num {
    if (this.im === undefined) return other.scale(this.re);
    if (other.im === undefined) return this.scale(other.re);
    const re = this.re.mul(other.re).subMul(this.im, other.im);
    return new Num(re, this.re.mulAdd(other.im, this.im.mul(other.re)));
  }

  /** this − a·b. */
  subMul(a: Num, b: Num): Num {
    const less = (from: Real | undefined, x?: Real, y?: Real): Real | undefined =>
      x === undefined || y === undefined ? from : (from?.subMul(x, y) ?? x.mul(y).neg());
    const re = less(this.re.subMul(a.re, b.re), a.im?.neg(), b.im)!;
    return new Num(re, less(less(this.im, a.re, b.im), a.im, b.re));
  }

  /** Not finite for zero. */
  reciprocal(): Num {
    if (this.im === undefined) return this.plainReciprocal();
    const scale = scaleFor(this.size());
    const scaled = this.scale(scale);
    return scaled.conjugate().scale(scale.div(scaled.squaredModulus()));
  }

  /** The same in much less time, for numbers whose square is well in range. */
  plainReciprocal(): Num {
    if (this.im === undefined) return new Num(this.re.reciprocal());
    return this.conjugate().scale(this.squaredModulus().reciprocal());
  }

  /** A real quotient is rounded once. A complex divisor's reciprocal must be in range. */
  div(other: Num): Num {
    if (other.im !== undefined) return this.mul(other.reciprocal());
    return new Num(this.re.div(other.re), this.im?.div(other.re));
  }

  /** The larger part's magnitude: within √2 of the modulus, cheap, and safe from overflow. */
  size(): Real {
    return this.im === undefined ? this.re.abs() : this.re.abs().max(this.im.abs());
  }

  squaredModulus(): Real {
    const square = this.re.mul(this.re);
    return this.im?.mulAdd(this.im, square) ?? square;
  }

  /** For numbers whose square is in range. */
  modulus(): Real {
    return this.im === undefined ? this.re.abs() : this.squaredModulus().sqrt();
  }

  isFinite(): Lanes<Bool> {
    const isBounded = isFinite(this.re);
    return this.im === undefined ? isBounded : isFinite(this.im).and(isBounded);
  }

  /** Zero in place of a value about to underflow, since subnormal arithmetic can be very slow. */
  flushed(): Num {
    const tiny = 2 ** (-0.85 * precisionOf(this.re.type).maxExponent);
    return Num.select(this.size().lt(tiny), this.constant(0), this);
  }
}

/** The two vectors that hold `lanes` complex numbers, and how many floats of each are in use. */
function interleavedVectors(
  lanes: number,
  count?: Position,
): { start: number; count?: Position }[] {
  // The count must be able to go below zero, so it cannot stay unsigned.
  const floats = typeof count === "object" ? count.to(index).mul(2) : 2 * (count ?? lanes);
  return [0, lanes].map((start) => ({
    start,
    count: typeof floats === "number" ? floats - start : floats.sub(start),
  }));
}
