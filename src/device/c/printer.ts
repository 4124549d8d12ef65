import { identifierOf, isValue } from "../../kernel/ir.ts";
import type { BinaryOperator, Block, Instruction, Literal, Procedure } from "../../kernel/ir.ts";
import type { Statement, UnaryOperator, Value } from "../../kernel/ir.ts";
import { float32Bits } from "../../kernel/literals.ts";
import { bool, f32, typeName, u32, type ScalarType, type ValueType } from "../../kernel/types.ts";

export const infix: Record<Exclude<BinaryOperator, "min" | "max">, string> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  rem: "%",
  and: "&",
  or: "|",
  xor: "^",
  shl: "<<",
  shr: ">>",
};

export const comparisons = { eq: "==", ne: "!=", lt: "<", le: "<=" };

export type MathFunction = Exclude<UnaryOperator, "neg" | "not"> | "fma";

/**
 * Prints the body of a procedure as scalar C. A dialect adds its prelude, which defines each type
 * by its IR name (`f64`, `u32x4`), the function around the body, and what C itself does not say.
 */
export abstract class CPrinter {
  constructor(protected readonly procedure: Procedure) {}

  /** The whole translation unit. */
  abstract print(): string;

  protected abstract mathFunction(name: MathFunction, scalar: ScalarType): string;

  /** The bits of the expression `text`, of type `from`, as type `to`. */
  protected abstract bitcast(text: string, from: ValueType, to: ValueType): string;

  /** Builtins, atomics, vector forms and capabilities. */
  protected abstract dialectExpression(value: Value): string;

  /** Barriers, calls and prefetches. */
  protected abstract dialectStatement(statement: Statement): string;

  /** The type of a pointer to `pointee` in the memory that `space` points to. */
  protected pointerType(_space: ScalarType, pointee: string): string {
    return `${pointee}*`;
  }

  protected type(type: ValueType): string {
    if (type.scalar.kind === "pointer") return this.pointerType(type.scalar, "char");
    // `bool` is taken in the GPU dialects, and `index` in the C library.
    return type.scalar.bytes === 0 ? `${type.scalar.name}_t` : typeName(type);
  }

  /** How to refer to a value. Scalar constants are written in place. */
  protected name(value: Value): string {
    return isInlined(value) ? this.literal(value.lanes[0], value.type.scalar) : identifierOf(value);
  }

  protected literal(literal: Literal, scalar: ScalarType): string {
    const type = { scalar, lanes: 1 };
    if (typeof literal === "bigint") {
      if (scalar.kind === "unsigned") return `${literal}${scalar.bytes === 8 ? "ul" : "u"}`;
      const isShort = literal >= 0n && literal < 2n ** 31n;
      return isShort ? `${literal}` : `((${this.type(type)})${literal})`;
    }
    if (!Number.isFinite(literal)) {
      const bits = float32Bits(literal);
      const single = this.bitcast(`${bits}u`, { scalar: u32, lanes: 1 }, { scalar: f32, lanes: 1 });
      return `((${this.type(type)})${single})`;
    }
    const digits = Math.abs(literal).toExponential() + (scalar === f32 ? "f" : "");
    return literal < 0 || Object.is(literal, -0) ? `(-${digits})` : digits;
  }

  /** A pointer to the element that the instruction's first two arguments name. */
  protected address({ args: [pointer, position] }: Instruction, element: ScalarType): string {
    const cast = this.pointerType(pointer.type.scalar, element.name);
    return `((${cast})${this.name(pointer)} + ${this.name(position)})`;
  }

  /** The memory that a load or a store of `type` touches. */
  protected memory(instruction: Instruction, type: ValueType): string {
    const address = this.address(instruction, type.scalar);
    if (type.lanes === 1) return `*${address}`;
    return `*(${this.pointerType(instruction.args[0].type.scalar, this.type(type))})${address}`;
  }

  protected lines(block: Block): string[] {
    return block.flatMap((instruction) =>
      isValue(instruction) ? this.definition(instruction) : this.statement(instruction),
    );
  }

  protected indented(block: Block): string[] {
    return this.lines(block).map((line) => `  ${line}`);
  }

  protected definition(value: Value): string[] {
    if (isInlined(value)) return [];
    return [`${this.type(value.type)} ${this.name(value)} = ${this.expression(value)};`];
  }

  protected statement(statement: Statement): string[] {
    const [a, b, c] = statement.args.map((arg) => this.name(arg));
    switch (statement.kind) {
      case "store":
        return [`${this.memory(statement, statement.args[2].type)} = ${c};`];
      case "set":
        return [`${a} = ${b};`];
      case "for": {
        const [type, i] = [this.type(statement.counter.type), this.name(statement.counter)];
        const head = `for (${type} ${i} = ${a}; ${i} < ${b}; ${i} += ${c}) {`;
        return [head, ...this.indented(statement.body), "}"];
      }
      case "forever":
        return ["for (;;) {", ...this.indented(statement.body), "}"];
      case "break":
        return ["break;"];
      case "when": {
        const otherwise = this.indented(statement.otherwise);
        const tail = otherwise.length === 0 ? [] : ["} else {", ...otherwise];
        return [`if (${a}) {`, ...this.indented(statement.then), ...tail, "}"];
      }
      case "barrier":
      case "call":
      case "prefetch":
        return [this.dialectStatement(statement)];
    }
  }

  protected expression(value: Value): string {
    const [a, b, c] = value.args.map((arg) => this.name(arg));
    const { scalar } = value.type;
    switch (value.kind) {
      case "unary":
        if (value.operator === "neg") return `-${a}`;
        if (value.operator === "not") return scalar === bool ? `!${a}` : `~${a}`;
        if (value.operator === "abs" && scalar.kind === "signed") return `${a} < 0 ? -${a} : ${a}`;
        return `${this.mathFunction(value.operator, scalar)}(${a})`;
      case "binary": {
        if (value.operator === "min") return `${a} < ${b} ? ${a} : ${b}`;
        if (value.operator === "max") return `${a} > ${b} ? ${a} : ${b}`;
        // A bare literal is an int, too narrow to shift as an index.
        const left = value.operator === "shl" ? `(${this.type(value.type)})${a}` : a;
        return `${left} ${infix[value.operator]} ${b}`;
      }
      case "compare":
        return `${a} ${comparisons[value.operator]} ${b}`;
      case "fma":
        return `${this.mathFunction("fma", scalar)}(${a}, ${b}, ${c})`;
      case "select":
        return `${a} ? ${b} : ${c}`;
      case "convert":
        return `(${this.type(value.type)})${a}`;
      case "bitcast":
        return this.bitcast(a, value.args[0].type, value.type);
      case "advance":
        return `(${this.type(value.type)})${this.address(value, value.element)}`;
      case "load":
        return this.memory(value, value.type);
      case "variable":
      case "get":
        return a;
      default:
        return this.dialectExpression(value);
    }
  }
}

function isInlined(value: Value): value is Extract<Value, { kind: "constant" }> {
  return value.kind === "constant" && value.type.lanes === 1;
}
