/** Staged numbers, so that each elimination is written once for real and complex matrices. */
import { tabulate } from "../../array/arithmetic.ts";
import { partsOf, type DType } from "../../array/dtype.ts";
import { floatOf, Num, pack, precisionOf, scaleFor } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Position, Real } from "../../kernel/index.ts";

export { Num, precisionOf, scaleFor, type Real } from "../../kernel/index.ts";

/** For numbers of any size. */
export function modulusOf(x: Num): Real {
  if (x.im === undefined) return x.modulus();
  const scale = scaleFor(x.size());
  return x.scale(scale).modulus().div(scale);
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

  /** From a number for each lane. Fewer are repeated. */
  pack(values: readonly Num[]): Num {
    const partOf = ({ re, im }: Num, part: number): Real =>
      part === 0 ? re : (im ?? re.constant(0));
    return this.make((part) =>
      pack(tabulate(this.lanes, (lane) => partOf(values[lane % values.length], part))),
    );
  }

  unpack({ re, im }: Num): Num[] {
    return re.unpack().map((each, lane) => new Num(each, im?.lane(lane)));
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
