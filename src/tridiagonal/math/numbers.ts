/** Staged numbers, so that each elimination is written once for real and complex matrices. */
import { partsOf, type DType } from "../../array/dtype.ts";
import { f32, floatOf, pack, u32, u64 } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Lanes, Position } from "../../kernel/index.ts";

export type Real = Lanes<Float>;

/** The unit roundoff, and the exponent of the largest power of two whose inverse is normal. */
export function precisionOf(type: Float): { roundoff: number; maxExponent: number } {
  return type === f32
    ? { roundoff: 2 ** -24, maxExponent: 126 }
    : { roundoff: 2 ** -53, maxExponent: 1022 };
}

/** The power of two that brings `size` into [1, 2), or as near as the exponent's range allows. */
export function scaleFor(size: Real): Real {
  const { roundoff, maxExponent } = precisionOf(size.type);
  const fractionBits = BigInt(-Math.log2(roundoff) - 1);
  const twiceBias = BigInt(2 * maxExponent + 2);
  const normal = size.max(2 ** -maxExponent).min(2 ** maxExponent);
  const exponent = normal
    .bitcast(size.type === f32 ? u32 : u64)
    .and((twiceBias + 1n) << fractionBits);
  const mirror = exponent.constant(twiceBias << fractionBits);
  return mirror.sub(exponent).bitcast(size.type);
}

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

  /** The same in much less time, for sizes within `plainRange` of 1. */
  plainReciprocal(): Num {
    if (this.im === undefined) return new Num(this.re.reciprocal());
    return this.conjugate().scale(this.squaredModulus().reciprocal());
  }

  /** A real quotient is rounded once. */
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
    const isBounded = this.re.abs().lt(Infinity);
    return this.im?.abs().lt(Infinity).and(isBounded) ?? isBounded;
  }

  /** Zero in place of a value about to underflow, since subnormal arithmetic can be very slow. */
  flushed(): Num {
    const tiny = 2 ** (-0.85 * precisionOf(this.re.type).maxExponent);
    return Num.select(this.size().lt(tiny), this.constant(0), this);
  }
}

/** The numbers of one dtype, `lanes` at a time, and how they lie in memory. */
export class Field {
  readonly type: Float;
  readonly parts: 1 | 2;

  constructor(
    readonly k: Builder,
    dtype: DType,
    readonly lanes = 1,
  ) {
    this.type = floatOf(dtype);
    this.parts = partsOf(dtype);
  }

  /** How far from 1 a size may be, either way, for `plainReciprocal` and some room beside it. */
  get plainRange(): number {
    const { maxExponent } = precisionOf(this.type);
    return 2 ** (this.parts === 2 ? maxExponent / 2 - 2 : maxExponent - 26);
  }

  real(value: number): Real {
    return this.k.constant(this.type, value, this.lanes);
  }

  constant(value: number): Num {
    return new Num(this.real(value));
  }

  /** A number from its parts: 0 is the real one. */
  make(part: (which: number) => Real): Num {
    return new Num(part(0), this.parts === 2 ? part(1) : undefined);
  }

  /** Every part that memory holds of `value`. */
  split(value: Num): Real[] {
    return this.parts === 2 ? [value.re, value.im ?? this.real(0)] : [value.re];
  }

  /** Reads the number whose imaginary part lies `partStep` floats after its real one. */
  load(from: Buffer<Float>, partStep: Position = this.lanes): Num {
    return this.make((part) => from.load(part === 0 ? 0 : partStep, this.lanes));
  }

  /** One number from each of `places`, which are as many as the lanes. */
  gather(places: readonly Buffer<Float>[]): Num {
    return this.make((part) => pack(places.map((place) => place.load(part))));
  }

  scatter(places: readonly Buffer<Float>[], value: Num): void {
    this.split(value).forEach((floats, part) => {
      places.forEach((place, lane) => place.store(part, floats.lane(lane)));
    });
  }

  /** Computes just one of two numbers. The second is zero unless given. */
  branch(condition: Expr<Bool>, whenTrue: () => Num, whenFalse?: () => Num): Num {
    const parts = this.split(this.constant(0)).map((zero) => this.k.variable(zero));
    const take = (compute: () => Num) => (): void =>
      this.split(compute()).forEach((part, which) => parts[which].set(part));
    this.k.when(condition, take(whenTrue), whenFalse === undefined ? undefined : take(whenFalse));
    return this.make((which) => parts[which].get());
  }

  /** Zero, with nothing read, unless `condition` holds. */
  loadIf(condition: Expr<Bool>, from: Buffer<Float>): Num {
    return this.branch(condition, () => this.load(from));
  }

  store(to: Buffer<Float>, value: Num, partStep: Position = this.lanes): void {
    this.split(value).forEach((floats, part) => to.store(part === 0 ? 0 : partStep, floats));
  }
}
