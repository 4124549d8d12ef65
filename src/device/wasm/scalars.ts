/** Scalar operations as folded WebAssembly text. Each takes and returns expressions. */
import type { BinaryOperator, Comparison, Literal, UnaryOperator } from "../../kernel/ir.ts";
import type { ScalarType, ValueType } from "../../kernel/types.ts";

export type MachineType = "i32" | "i64" | "f32" | "f64" | "v128";

/** A short vector fills the low lanes of a v128, and a short integer the low bits of an i32. */
export function machineType({ scalar, lanes }: ValueType): MachineType {
  return lanes > 1 ? "v128" : registerOf(scalar);
}

export function registerOf({ kind, bytes }: ScalarType): MachineType {
  if (kind === "float") return bytes === 8 ? "f64" : "f32";
  return bytes === 8 ? "i64" : "i32";
}

/** The suffix of the instructions that come in a signed and an unsigned form. */
export function signOf({ kind }: ScalarType): "" | "_s" | "_u" {
  if (kind === "float") return "";
  return kind === "signed" ? "_s" : "_u";
}

export function isShort({ bytes }: ScalarType): boolean {
  return bytes === 1 || bytes === 2;
}

export function constant(scalar: ScalarType, literal: Literal): string {
  const register = registerOf(scalar);
  if (typeof literal === "bigint") {
    return `(${register}.const ${BigInt.asIntN(register === "i64" ? 64 : 32, literal)})`;
  }
  const digits = Object.is(literal, -0) ? "-0" : `${literal}`;
  return `(${register}.const ${digits.replace("Infinity", "inf").replace("NaN", "nan")})`;
}

export function unary(operator: UnaryOperator, scalar: ScalarType, a: string): string {
  const register = registerOf(scalar);
  if (scalar.kind === "float") return `(${register}.${operator} ${a})`;
  if (scalar.kind === "bool") return `(i32.eqz ${a})`;
  const zero = constant(scalar, 0n);
  switch (operator) {
    case "neg":
      return binary("sub", scalar, zero, a);
    case "abs":
      return `(select ${unary("neg", scalar, a)} ${a} ${compare("lt", scalar, a, zero)})`;
    case "not":
      return wrapped(scalar, `(${register}.xor ${a} ${constant(scalar, -1n)})`);
    default:
      return `(${register}.ctz ${a})`;
  }
}

export function binary(operator: BinaryOperator, scalar: ScalarType, a: string, b: string): string {
  const register = registerOf(scalar);
  const count = register === "i64" ? `(i64.extend_i32_u ${b})` : b;
  switch (operator) {
    case "min":
      return `(select ${a} ${b} ${compare("lt", scalar, a, b)})`;
    case "max":
      return `(select ${a} ${b} ${compare("lt", scalar, b, a)})`;
    case "div":
    case "rem":
      return `(${register}.${operator}${signOf(scalar)} ${a} ${b})`;
    case "shl":
      return wrapped(scalar, `(${register}.shl ${a} ${count})`);
    case "shr":
      return `(${register}.shr${signOf(scalar)} ${a} ${count})`;
    default:
      return wrapped(scalar, `(${register}.${operator} ${a} ${b})`);
  }
}

export function compare(operator: Comparison, scalar: ScalarType, a: string, b: string): string {
  const sign = operator === "lt" || operator === "le" ? signOf(scalar) : "";
  return `(${registerOf(scalar)}.${operator}${sign} ${a} ${b})`;
}

export function convert(from: ScalarType, to: ScalarType, a: string): string {
  const [source, target] = [registerOf(from), registerOf(to)];
  if (source === target) return wrapped(to, a);
  if (from.kind === "float" && to.kind === "float") {
    return `(${target}.${target === "f64" ? "promote" : "demote"}_${source} ${a})`;
  }
  if (to.kind === "float") return `(${target}.convert_${source}${signOf(from)} ${a})`;
  if (from.kind === "float")
    return wrapped(to, `(${target}.trunc_sat_${source}${signOf(to)} ${a})`);
  if (target === "i64") return `(i64.extend_i32${signOf(from)} ${a})`;
  return wrapped(to, `(i32.wrap_i64 ${a})`);
}

export function bitcast(from: ScalarType, to: ScalarType, a: string): string {
  const [source, target] = [registerOf(from), registerOf(to)];
  return source === target ? a : `(${target}.reinterpret_${source} ${a})`;
}

/** Keeps the bits above a short integer at zero. */
function wrapped(scalar: ScalarType, a: string): string {
  return isShort(scalar) ? `(i32.and ${a} (i32.const ${2 ** (8 * scalar.bytes) - 1}))` : a;
}
