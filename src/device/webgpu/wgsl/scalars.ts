/** The IR's arithmetic on one lane, in the types that WGSL has: bool, i32, u32 and f32. */
import { ceilDiv, tabulate } from "../../../array/arithmetic.ts";
import type { Builder } from "../../../kernel/builder.ts";
import { KernelError, type Literal, type Value } from "../../../kernel/ir.ts";
import type { Expr } from "../../../kernel/lanes.ts";
import { bool, f32, i32, u32, u64 } from "../../../kernel/types.ts";
import type { Bool, F32, ScalarType, U32, ValueType } from "../../../kernel/types.ts";
import { bitsOf, type Floats } from "./floats.ts";
import { Long } from "./long.ts";

/** One part or, for a u64, two words with the low one first. A u8 or u16 is a u32 with zeros on top. */
export type Lane = readonly Expr<ScalarType>[];
export type Word = Expr<U32>;

/** The type of a lane's parts. A pointer is an offset. */
export function partTypeOf({ kind }: ScalarType): ScalarType {
  return { float: f32, signed: i32, unsigned: u32, bool, pointer: i32 }[kind];
}

export class Scalars {
  constructor(
    private readonly k: Builder,
    private readonly floats: Floats,
  ) {}

  constant(scalar: ScalarType, literal: Literal): Lane {
    if (typeof literal === "number") return [this.floats.constant(literal)];
    const parts = scalar === u64 ? [literal, literal >> 32n] : [literal];
    return parts.map((part) => this.k.constant(partTypeOf(scalar), part));
  }

  /** One lane of a value that is computed lane by lane, from that lane of its arguments. */
  compute(value: Value, [a, b, c]: readonly Lane[]): Lane {
    const { scalar } = value.args[0].type;
    const [x, y] = [a[0], b?.[0]] as Expr<F32>[];
    switch (value.kind) {
      case "unary":
        if (scalar === f32) return [this.floats.unary(value.operator, x)];
        if (scalar === u64) return partsOf(this.#long(a)[value.operator as "neg"]());
        return [wrapped(x[value.operator](), scalar)];
      case "binary": {
        const { operator } = value;
        if (scalar === f32) return [this.floats.binary(operator, x, y)];
        if (scalar !== u64) return [wrapped(x[operator as "add"](y), scalar)];
        const isShift = operator === "shl" || operator === "shr";
        const long = this.#long(a);
        return partsOf(isShift ? long[operator](b[0] as Word) : long[operator](this.#long(b)));
      }
      case "compare":
        if (scalar === f32) return [this.floats.compare(value.operator, x, y)];
        if (scalar === u64) return [this.#long(a)[value.operator](this.#long(b))];
        return [x[value.operator](y)];
      case "select":
        return b.map((part, i) => (a[0] as Expr<Bool>).select(part, c[i]));
      case "convert":
        return converted(a, scalar, value.type.scalar);
      default:
        throw new KernelError(`WGSL has no ${value.kind}`);
    }
  }

  #long([low, high]: Lane): Long {
    return new Long(this.k, low as Word, high as Word);
  }
}

/** The bytes of some lanes, as words. Fewer than four lie at the bottom of one. */
export function wordsOf(lanes: readonly Lane[], { bytes }: ScalarType): Word[] {
  const parts = lanes.flat().map(bitsOf);
  const perWord = Math.max(1, 4 / bytes);
  return tabulate(ceilDiv(parts.length, perWord), (word) =>
    parts
      .slice(word * perWord, (word + 1) * perWord)
      .reduce((sum, part, i) => sum.or(part.shl(8 * bytes * i))),
  );
}

/** The inverse of `wordsOf`. It ignores any bytes that are left over. */
export function lanesOf(words: readonly Word[], { scalar, lanes }: ValueType): Lane[] {
  return tabulate(lanes, (lane) => {
    if (scalar === u64) return words.slice(2 * lane, 2 * lane + 2);
    const start = lane * scalar.bytes;
    const bits = words[start >> 2].shr(8 * (start % 4));
    return [wrapped(bits, scalar).bitcast(partTypeOf(scalar))];
  });
}

function converted([part]: Lane, from: ScalarType, to: ScalarType): Lane {
  if ([from, to].includes(u64) && [from, to].includes(f32)) {
    throw new KernelError("WGSL has no conversion between u64 and f32");
  }
  if (to !== u64) return [wrapped(part.to(partTypeOf(to)), to)];
  const low = part.to(u32);
  return [low, from.kind === "signed" ? part.shr(31).to(u32) : low.constant(0)];
}

/** Drops what a u8 or a u16 cannot hold. */
function wrapped<T extends ScalarType>(part: Expr<T>, { kind, bytes }: ScalarType): Expr<T> {
  return kind === "unsigned" && bytes < 4 ? part.and(2 ** (8 * bytes) - 1) : part;
}

function partsOf({ low, high }: Long): Lane {
  return [low, high];
}
