import { tabulate } from "../array/arithmetic.ts";
import { KernelError } from "./ir.ts";
import type { BinaryOperator, Comparison, Computation, Literal } from "./ir.ts";
import type { UnaryOperator, Value } from "./ir.ts";
import type { Recorder } from "./recorder.ts";
import { bool, conditionType, u32 } from "./types.ts";
import type { Bool, Integer, ScalarType, ValueType } from "./types.ts";

/** A staged value, or a plain number that becomes a constant of the type at hand. */
export type LanesOrLiteral<T extends ScalarType> = Lanes<T> | Literal;

/** A staged value with one lane. Branches, loop bounds and positions take these. */
export type Expr<T extends ScalarType> = Lanes<T>;

/**
 * A value computed in the kernel: a vector on a CPU, usually one thread's scalar on a GPU. Each
 * method records one instruction. A scalar that meets a vector is broadcast.
 */
export class Lanes<T extends ScalarType> {
  constructor(
    readonly recorder: Recorder,
    readonly value: Value,
  ) {}

  get type(): T {
    return this.value.type.scalar as T;
  }

  get lanes(): number {
    return this.value.type.lanes;
  }

  /** Signed sums and products must not overflow; unsigned ones wrap. */
  add(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("add", other);
  }

  sub(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("sub", other);
  }

  mul(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("mul", other);
  }

  /** Integer quotients round toward zero. */
  div(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("div", other);
  }

  /** An integer quotient, rounded up. Neither number is negative. */
  ceilDiv(other: Lanes<T> | number): Lanes<T> {
    return (typeof other === "number" ? this.add(other - 1) : this.add(other).sub(1)).div(other);
  }

  rem(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("rem", other);
  }

  /** `this < other ? this : other`, so a NaN on either side yields `other`. */
  min(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("min", other);
  }

  /** `this > other ? this : other`, so a NaN on either side yields `other`. */
  max(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("max", other);
  }

  /** this·factor + addend, fused where the target can. No other operation is ever fused. */
  mulAdd(factor: LanesOrLiteral<T>, addend: LanesOrLiteral<T>): Lanes<T> {
    if (this.type.kind !== "float" || !this.recorder.has("fma")) {
      return this.mul(factor).add(addend);
    }
    const args = this.#unify(factor, addend);
    return this.#make({ kind: "fma" }, args[0].type, args);
  }

  /** this − a·b. */
  subMul(a: Lanes<T>, b: LanesOrLiteral<T>): Lanes<T> {
    return this.recorder.has("fma") ? a.neg().mulAdd(b, this) : this.sub(a.mul(b));
  }

  neg(): Lanes<T> {
    return this.#unary("neg");
  }

  abs(): Lanes<T> {
    return this.#unary("abs");
  }

  sqrt(): Lanes<T> {
    return this.#unary("sqrt");
  }

  reciprocal(): Lanes<T> {
    return this.constant(1).div(this);
  }

  and(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("and", other);
  }

  or(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("or", other);
  }

  xor(other: LanesOrLiteral<T>): Lanes<T> {
    return this.#binary("xor", other);
  }

  not(): Lanes<T> {
    return this.#unary("not");
  }

  /** Shifts every lane by one count, which must be less than the lane's width. */
  shl(count: LanesOrLiteral<Integer>): Lanes<T> {
    return this.#shift("shl", count);
  }

  /** Arithmetic for signed types, logical for unsigned ones. */
  shr(count: LanesOrLiteral<Integer>): Lanes<T> {
    return this.#shift("shr", count);
  }

  /** For a scalar u32 or u64 that is not zero. */
  trailingZeros(): Lanes<T> {
    return this.#unary("trailingZeros");
  }

  eq(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("eq", this.#unify(other));
  }

  /** The one comparison that is true of a NaN. */
  ne(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("ne", this.#unify(other));
  }

  lt(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("lt", this.#unify(other));
  }

  le(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("le", this.#unify(other));
  }

  gt(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("lt", this.#unify(other).reverse());
  }

  ge(other: LanesOrLiteral<T>): Lanes<Bool> {
    return this.#compare("le", this.#unify(other).reverse());
  }

  /** Chooses lane by lane. At least one choice is staged, which sets the type. */
  select<U extends ScalarType>(
    this: Lanes<Bool>,
    whenTrue: LanesOrLiteral<U>,
    whenFalse: LanesOrLiteral<U>,
  ): Lanes<U> {
    const staged = [whenTrue, whenFalse].filter((choice) => choice instanceof Lanes);
    if (staged.length === 0) throw new KernelError("select needs one staged choice for its type");
    const lanes = Math.max(this.lanes, ...staged.map((choice) => choice.lanes));
    const type = { scalar: staged[0].type, lanes };
    const choices = [whenTrue, whenFalse].map((choice) => stage(this.recorder, choice, type));
    return this.#make({ kind: "select" }, type, [this.value, ...choices]);
  }

  any(this: Lanes<Bool>): Expr<Bool> {
    if (this.lanes === 1) return this;
    return this.#make({ kind: "any" }, { scalar: bool, lanes: 1 }, [this.value]);
  }

  /** Converts each lane. A float that becomes an integer is truncated and must be in range. */
  to<U extends ScalarType>(scalar: U): Lanes<U> {
    return this.#make({ kind: "convert" }, { scalar, lanes: this.lanes }, [this.value]);
  }

  /** The same bits, as lanes of another type. */
  bitcast<U extends ScalarType>(scalar: U): Lanes<U> {
    const lanes = (this.lanes * this.type.bytes) / scalar.bytes;
    return this.#make({ kind: "bitcast" }, { scalar, lanes }, [this.value]);
  }

  broadcast(lanes: number): Lanes<T> {
    if (lanes === this.lanes) return this;
    return this.#make({ kind: "broadcast" }, { scalar: this.type, lanes }, [this.value]);
  }

  lane(position: number): Expr<T> {
    if (this.lanes === 1 && position === 0) return this;
    return this.#make({ kind: "lane", position }, { scalar: this.type, lanes: 1 }, [this.value]);
  }

  unpack(): Expr<T>[] {
    return tabulate(this.lanes, (position) => this.lane(position));
  }

  /** Picks lanes from this value followed by `other`. The result has one lane for each pick. */
  shuffle(picks: readonly number[], other: Lanes<T> = this): Lanes<T> {
    const picked = (pick: number): Expr<T> =>
      pick < this.lanes ? this.lane(pick) : other.lane(pick - this.lanes);
    if (this.lanes === 1 || picks.length === 1) return pack(picks.map(picked));
    const type = { scalar: this.type, lanes: picks.length };
    return this.#make({ kind: "shuffle", picks }, type, [this.value, other.value]);
  }

  /** A constant of this value's type and lane count. */
  constant(literals: Literal | readonly Literal[]): Lanes<T> {
    return new Lanes(this.recorder, this.recorder.constant(this.value.type, literals));
  }

  /** Names the value in generated code. */
  named(label: string): this {
    this.value.label ??= label;
    return this;
  }

  valueOf(): never {
    throw new KernelError("a staged value has no value yet; use its methods, such as add or lt");
  }

  #unify(...others: LanesOrLiteral<T>[]): Value[] {
    let lanes = this.lanes;
    for (const other of others) if (other instanceof Lanes) lanes = Math.max(lanes, other.lanes);
    const type = { scalar: this.type, lanes };
    return [this, ...others].map((operand) => stage(this.recorder, operand, type));
  }

  #unary(operator: UnaryOperator): Lanes<T> {
    return this.#make({ kind: "unary", operator }, this.value.type, [this.value]);
  }

  #binary(operator: BinaryOperator, other: LanesOrLiteral<T>): Lanes<T> {
    const args = this.#unify(other);
    return this.#make({ kind: "binary", operator }, args[0].type, args);
  }

  #shift(operator: "shl" | "shr", count: LanesOrLiteral<Integer>): Lanes<T> {
    const type = { scalar: u32, lanes: 1 };
    const staged = count instanceof Lanes ? count.to(u32).value : stage(this.recorder, count, type);
    return this.#make({ kind: "binary", operator }, this.value.type, [this.value, staged]);
  }

  #compare(operator: Comparison, args: Value[]): Lanes<Bool> {
    return this.#make({ kind: "compare", operator }, conditionType(args[0].type), args);
  }

  #make<U extends ScalarType>(computation: Computation, type: ValueType, args: Value[]): Lanes<U> {
    return new Lanes(this.recorder, this.recorder.value(computation, type, args));
  }
}

/** A vector of the given scalars. */
export function pack<T extends ScalarType>(scalars: readonly Expr<T>[]): Lanes<T> {
  const [{ recorder, type }] = scalars;
  if (scalars.length === 1) return scalars[0];
  const args = scalars.map(({ value }) => value);
  const packed = recorder.value({ kind: "pack" }, { scalar: type, lanes: args.length }, args);
  return new Lanes(recorder, packed);
}

/** An operand as an IR value with `type`'s lanes. A staged one keeps its own scalar type. */
export function stage(
  recorder: Recorder,
  operand: LanesOrLiteral<ScalarType>,
  type: ValueType,
): Value {
  if (operand instanceof Lanes) return operand.broadcast(type.lanes).value;
  return recorder.constant(type, operand);
}

/** The one kind of staged state that changes. */
export class Variable<T extends ScalarType> {
  readonly #recorder: Recorder;
  readonly #declaration: Value;

  constructor({ recorder, value }: Lanes<T>) {
    this.#recorder = recorder;
    this.#declaration = recorder.value({ kind: "variable" }, value.type, [value]);
  }

  /** The value now. A later `set` does not change it. */
  get(): Lanes<T> {
    const { type } = this.#declaration;
    const value = this.#recorder.value({ kind: "get" }, type, [this.#declaration]);
    return new Lanes(this.#recorder, value);
  }

  set(operand: LanesOrLiteral<T>): void {
    const value = stage(this.#recorder, operand, this.#declaration.type);
    this.#recorder.effect({ kind: "set" }, [this.#declaration, value]);
  }

  update(change: (current: Lanes<T>) => LanesOrLiteral<T>): void {
    this.set(change(this.get()));
  }

  named(label: string): this {
    this.#declaration.label = label;
    return this;
  }
}
