/**
 * IEEE arithmetic from a compiler that may reassociate, fuse, and assume that every value is finite.
 *
 * It can do none of that to a value that it knows nothing about. So each result's bits are or-ed with
 * a zero that only the launch supplies, and whether a value is infinite or NaN is read from its bits.
 */
import type { Builder } from "../../../kernel/builder.ts";
import type { BinaryOperator, Comparison, UnaryOperator, Value } from "../../../kernel/ir.ts";
import { Lanes, type Expr } from "../../../kernel/lanes.ts";
import { float32Bits } from "../../../kernel/literals.ts";
import { f32, u32, type Bool, type F32, type ScalarType, type U32 } from "../../../kernel/types.ts";

type Single = Expr<F32>;

const signBit = 2 ** 31;
const infinityBits = 0x7f800000;
const leastNormal = 2 ** -126;

export class Floats {
  /** The constants that were hidden, by what stands for them. */
  readonly #literals = new Map<Value, number>();

  constructor(
    private readonly k: Builder,
    private readonly zero: Expr<U32>,
    private readonly allowsReassociation: boolean,
  ) {}

  /** WGSL has no literal that is not finite, and may drop the sign of a zero or flush a subnormal. */
  constant(literal: number): Single {
    const isPlain = Number.isFinite(literal) && Math.abs(literal) >= leastNormal;
    if (isPlain && this.allowsReassociation) return this.k.constant(f32, literal);
    const hidden = this.zero.constant(float32Bits(literal)).or(this.zero).bitcast(f32);
    this.#literals.set(hidden.value, literal);
    return hidden;
  }

  unary(operator: UnaryOperator, a: Single): Single {
    if (operator === "sqrt") return this.#hidden(a.sqrt());
    if (this.allowsReassociation) return a[operator]();
    return (operator === "neg" ? bitsOf(a).xor(signBit) : magnitudeOf(a)).bitcast(f32);
  }

  binary(operator: BinaryOperator, a: Single, b: Single): Single {
    if (operator === "min") return this.compare("lt", a, b).select(a, b);
    if (operator === "max") return this.compare("lt", b, a).select(a, b);
    // x − x and x / x are constants only if x is finite.
    const isTrivial = a.value === b.value && (operator === "sub" || operator === "div");
    const other = isTrivial ? bitsOf(b).xor(this.zero).bitcast(f32) : b;
    return this.#hidden(a[operator as "add" | "sub" | "mul" | "div"](other));
  }

  compare(operator: Comparison, a: Single, b: Single): Expr<Bool> {
    if (operator === "ne") return this.compare("eq", a, b).not();
    const literals = [a, b].map(({ value }) => this.#literals.get(value));
    const meetsInfinity = literals.some((literal) => Math.abs(literal ?? 0) === Infinity);
    const holds = meetsInfinity ? rankOf(a)[operator](rankOf(b)) : a[operator](b);
    return [a, b]
      .filter((_, i) => Number.isNaN(literals[i] ?? NaN))
      .reduce((all, operand) => all.and(magnitudeOf(operand).le(infinityBits)), holds);
  }

  #hidden(x: Single): Single {
    return this.allowsReassociation ? x : bitsOf(x).or(this.zero).bitcast(f32);
  }
}

/** Bits that were cast are taken as they came, since WGSL may flush a subnormal even in a cast. */
export function bitsOf(part: Expr<ScalarType>): Expr<U32> {
  const { kind, args } = part.value;
  return (kind === "bitcast" ? new Lanes(part.recorder, args[0]) : part).bitcast(u32);
}

function magnitudeOf(x: Single): Expr<U32> {
  return bitsOf(x).and(signBit - 1);
}

/** An integer that is ordered as the floats are, but for NaN and the two zeros. */
function rankOf(x: Single): Expr<U32> {
  const bits = bitsOf(x);
  return bits.lt(signBit).select(bits.or(signBit), bits.not());
}
