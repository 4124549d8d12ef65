/** What a formula computes with while it is traced. Each method records one node. */
import { checkFlag } from "../array/checks.ts";
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import { checkOptions } from "../call/index.ts";
import { maxOperations, type Node, type Reducer } from "./formula.ts";
import type { Operator } from "./operators.ts";

/** The options of `sum`, `max` and `min`. */
export interface ReduceOptions {
  /** The axes to reduce; all unless given. Negative ones count from the end. */
  axes?: readonly number[];
  /** Leaves those axes in the result, with length 1, so that it broadcasts against the input. */
  keepDims?: boolean;
}

/** The nodes of one formula, so far. */
export class Tape {
  readonly nodes: Node[] = [];
  readonly #positions = new Map<string, number>();

  /** Equal nodes are one. Literals never are, so that their values do not shape the kernel. */
  add(node: Node): number {
    const key = JSON.stringify(node);
    if (node.kind !== "literal" && this.#positions.has(key)) return this.#positions.get(key)!;
    if (this.nodes.length >= maxOperations) {
      throw new ArgumentError(`the formula has over ${maxOperations} operations; split it in two`);
    }
    this.#positions.set(key, this.nodes.length);
    return this.nodes.push(node) - 1;
  }

  /** The node of a value or a number that the user gave as `what`. */
  valueNode(given: unknown, what: string): number {
    if (typeof given === "number") return this.add({ kind: "literal", value: given, args: [] });
    if (given instanceof Value) return this.#own(given, what);
    const [found, advice] =
      given instanceof Condition
        ? ["a condition", "; select(1, 0) makes one of it"]
        : [describeValue(given), typeof given === "object" ? "; an array must be an operand" : ""];
    throw new ArgumentError(`${what} is ${found}; expected a formula's value or a number${advice}`);
  }

  conditionNode(given: unknown, what: string): number {
    if (given instanceof Condition) return this.#own(given, what);
    const found = given instanceof Value ? "a value" : describeValue(given);
    throw new ArgumentError(`${what} is ${found}; expected a condition, such as x.lt(0)`);
  }

  #own({ tape, node }: Traced, what: string): number {
    if (tape === this) return node;
    throw new ArgumentError(`${what} belongs to another formula; expected one of this formula`);
  }
}

/** A stand-in for an array, which has no numbers yet. */
export abstract class Traced {
  /** @internal */
  constructor(
    /** @internal */ readonly tape: Tape,
    /** @internal */ readonly node: number,
  ) {}

  /** @internal JavaScript tells only whether the operator is `+` or `==`, or some other. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return "[a formula's value]";
    const instead =
      hint === "default"
        ? "a.add(b) for a + b, and a.eq(b) for a == b"
        : "sub, mul, div, pow and neg for - * / ** and -a; lt, le, gt and ge for < <= > >=; " +
          "and a.sin() for Math.sin(a)";
    throw new ArgumentError(`a formula's values take no JavaScript operators; use ${instead}`);
  }

  /** @internal */
  protected record(operator: Operator, ...others: number[]): number {
    return this.tape.add({ kind: "apply", operator, args: [this.node, ...others] });
  }
}

/** Real or complex numbers in a formula. Each method does what NumPy's function does. */
export class Value extends Traced {
  add(other: Value | number): Value {
    return this.#apply("add", arguments, other);
  }

  sub(other: Value | number): Value {
    return this.#apply("sub", arguments, other);
  }

  mul(other: Value | number): Value {
    return this.#apply("mul", arguments, other);
  }

  div(other: Value | number): Value {
    return this.#apply("div", arguments, other);
  }

  /** A 2 that is written in the formula costs one product. */
  pow(exponent: Value | number): Value {
    checkCount(arguments, 1, "pow");
    return exponent === 2 ? this.mul(this) : this.#apply("pow", arguments, exponent);
  }

  /** The angle of the point (x, this). */
  atan2(x: Value | number): Value {
    return this.#apply("atan2", arguments, x);
  }

  /** NaN if either is. */
  minimum(other: Value | number): Value {
    return this.#apply("minimum", arguments, other);
  }

  /** NaN if either is. */
  maximum(other: Value | number): Value {
    return this.#apply("maximum", arguments, other);
  }

  neg(): Value {
    return this.#apply("neg", arguments);
  }

  abs(): Value {
    return this.#apply("abs", arguments);
  }

  /** The squared modulus. */
  abs2(): Value {
    return this.#apply("abs2", arguments);
  }

  /** NaN for a negative real number. */
  sqrt(): Value {
    return this.#apply("sqrt", arguments);
  }

  exp(): Value {
    return this.#apply("exp", arguments);
  }

  log(): Value {
    return this.#apply("log", arguments);
  }

  sin(): Value {
    return this.#apply("sin", arguments);
  }

  cos(): Value {
    return this.#apply("cos", arguments);
  }

  tanh(): Value {
    return this.#apply("tanh", arguments);
  }

  floor(): Value {
    return this.#apply("floor", arguments);
  }

  conj(): Value {
    return this.#apply("conj", arguments);
  }

  re(): Value {
    return this.#apply("re", arguments);
  }

  im(): Value {
    return this.#apply("im", arguments);
  }

  /** The product with i, which makes a real value complex. */
  timesI(): Value {
    return this.#apply("timesI", arguments);
  }

  angle(): Value {
    return this.#apply("angle", arguments);
  }

  lt(other: Value | number): Condition {
    return this.#compare("lt", arguments, other);
  }

  le(other: Value | number): Condition {
    return this.#compare("le", arguments, other);
  }

  gt(other: Value | number): Condition {
    return this.#compare("gt", arguments, other);
  }

  ge(other: Value | number): Condition {
    return this.#compare("ge", arguments, other);
  }

  eq(other: Value | number): Condition {
    return this.#compare("eq", arguments, other);
  }

  /** Element i of the result is element i − shift, around the ends of the axis. */
  roll(shift: number, axis: number): Value {
    checkCount(arguments, 2, "roll");
    checkWhole(shift, "the shift of roll");
    checkWhole(axis, "the axis of roll");
    return new Value(this.tape, this.tape.add({ kind: "roll", shift, axis, args: [this.node] }));
  }

  /** Summed pairwise, to the same bits for any number of threads. */
  sum(options: ReduceOptions = {}): Value {
    return this.#reduce("sum", options);
  }

  /** NaN if any element is. */
  max(options: ReduceOptions = {}): Value {
    return this.#reduce("max", options);
  }

  /** NaN if any element is. */
  min(options: ReduceOptions = {}): Value {
    return this.#reduce("min", options);
  }

  #apply(operator: Operator, given: IArguments, ...others: unknown[]): Value {
    checkCount(given, others.length, operator);
    const args = others.map((other) => this.tape.valueNode(other, `the argument of ${operator}`));
    return new Value(this.tape, this.record(operator, ...args));
  }

  #compare(operator: Operator, given: IArguments, other: unknown): Condition {
    return new Condition(this.tape, this.#apply(operator, given, other).node);
  }

  #reduce(reducer: Reducer, options: ReduceOptions): Value {
    if (options instanceof Value || (typeof options === "number" && reducer !== "sum")) {
      const advice = "to compare two values, use maximum or minimum";
      throw new ArgumentError(`${reducer} takes options, such as { axes }; ${advice}`);
    }
    const { axes, keepDims = false } = checkOptions(options, { axes: true, keepDims: true });
    if (axes !== undefined && !(Array.isArray(axes) && axes.every(Number.isInteger))) {
      throw unexpected("axes", axes, "a list of whole numbers");
    }
    checkFlag(keepDims, "keepDims");
    const reduction = { reducer, axes: axes?.slice(), keepDims, args: [this.node] };
    return new Value(this.tape, this.tape.add({ kind: "reduce", ...reduction }));
  }
}

/** True or false for each element. JavaScript's `if`, `?:`, `&&` and `!` cannot see which. */
export class Condition extends Traced {
  /** Chooses for each element, as `np.where` does. */
  select(whenTrue: Value | number, whenFalse: Value | number): Value {
    checkCount(arguments, 2, "select");
    const args = [whenTrue, whenFalse].map((x) => this.tape.valueNode(x, "an argument of select"));
    return new Value(this.tape, this.record("select", ...args));
  }

  and(other: Condition): Condition {
    return this.#join("and", arguments, other);
  }

  or(other: Condition): Condition {
    return this.#join("or", arguments, other);
  }

  not(): Condition {
    return new Condition(this.tape, this.record("not"));
  }

  #join(operator: Operator, given: IArguments, other: unknown): Condition {
    checkCount(given, 1, operator);
    const node = this.tape.conditionNode(other, `the argument of ${operator}`);
    return new Condition(this.tape, this.record(operator, node));
  }
}

export function checkWhole(value: unknown, what: string): void {
  if (Number.isSafeInteger(value)) return;
  const found = value instanceof Traced ? "a formula's value" : describeValue(value);
  throw new ArgumentError(`${what} is ${found}; expected a plain whole number`);
}

/** JavaScript would drop the rest of `a.add(b, c)` or `x.log(10)`, and give a plausible result. */
function checkCount({ length }: IArguments, most: number, method: string): void {
  if (length <= most) return;
  throw new ArgumentError(`${method} is given too many arguments, ${length}; expected ${most}`);
}
