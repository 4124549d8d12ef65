/** Numbers in float64 with an exponent of their own, so that no product leaves the range. */
import { f64, u64 } from "../../kernel/index.ts";
import { Num, scaleFor, type Real } from "./numbers.ts";

/** Below that of any product of entries. */
const exponentOfZero = -(2 ** 50);

/** value·2^exponent. */
export class Wide {
  constructor(
    readonly value: Num,
    readonly exponent: Real,
  ) {}

  static of(value: Num): Wide {
    return new Wide(value, value.re.constant(0)).normalized();
  }

  /** The same number with a value near 1. Factors and terms must be so. */
  normalized(): Wide {
    const size = this.value.size();
    const scale = scaleFor(size);
    const exponent = this.exponent.sub(scale.bitcast(u64).shr(52).to(f64).sub(1023));
    return new Wide(this.value.scale(scale), size.eq(0).select(exponentOfZero, exponent));
  }

  mul(other: Wide): Wide {
    return new Wide(this.value.mul(other.value), this.exponent.add(other.exponent)).normalized();
  }

  sub(other: Wide): Wide {
    const exponent = this.exponent.max(other.exponent);
    return new Wide(this.valueAt(exponent).sub(other.valueAt(exponent)), exponent).normalized();
  }

  /** The value that goes with another exponent, which must not be far below this one. */
  valueAt(exponent: Real): Num {
    const biased = this.exponent.sub(exponent).add(1023).max(0);
    return this.value.scale(biased.to(u64).shl(52).bitcast(f64));
  }

  lane(position: number): Wide {
    const { re, im } = this.value;
    return new Wide(new Num(re.lane(position), im?.lane(position)), this.exponent.lane(position));
  }
}
