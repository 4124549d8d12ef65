/**
 * Vector operations as folded WebAssembly text. The lanes above a short vector hold anything. What
 * WebAssembly has no instruction for is done lane by lane.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { writeLanes } from "../../kernel/literals.ts";
import type { BinaryOperator, Comparison, Literal, UnaryOperator } from "../../kernel/ir.ts";
import type { ScalarType, ValueType } from "../../kernel/types.ts";
import * as scalars from "./scalars.ts";

export const vectorBytes = 16;

/** Conversions that are one instruction, by source and result. */
const conversions: Partial<Record<string, string>> = {
  "f32 f64": "f64x2.promote_low_f32x4",
  "f64 f32": "f32x4.demote_f64x2_zero",
  "i32 f32": "f32x4.convert_i32x4_s",
  "u32 f32": "f32x4.convert_i32x4_u",
  "i32 f64": "f64x2.convert_low_i32x4_s",
  "u32 f64": "f64x2.convert_low_i32x4_u",
  "f32 i32": "i32x4.trunc_sat_f32x4_s",
  "f64 i32": "i32x4.trunc_sat_f64x2_s_zero",
  "u8 u16": "i16x8.extend_low_i8x16_u",
  "u16 u32": "i32x4.extend_low_i16x8_u",
  "u32 u64": "i64x2.extend_low_i32x4_u",
};

function shapeOf({ kind, bytes }: ScalarType): string {
  return `${kind === "float" ? "f" : "i"}${8 * bytes}x${vectorBytes / bytes}`;
}

export function constant(scalar: ScalarType, lanes: readonly Literal[]): string {
  const words = new Int32Array(vectorBytes / 4);
  const bits = scalar.kind === "bool" ? lanes.map((lane) => -lane) : lanes;
  writeLanes(new DataView(words.buffer), 0, scalar, bits);
  return `(v128.const i32x4 ${words.join(" ")})`;
}

export function broadcast(scalar: ScalarType, a: string): string {
  return `(${shapeOf(scalar)}.splat ${a})`;
}

export function lane(scalar: ScalarType, position: number, a: string): string {
  return `(${shapeOf(scalar)}.extract_lane${scalars.isShort(scalar) ? "_u" : ""} ${position} ${a})`;
}

export function pack(scalar: ScalarType, [first, ...rest]: readonly string[]): string {
  return rest.reduce(
    (vector, next, i) => `(${shapeOf(scalar)}.replace_lane ${i + 1} ${vector} ${next})`,
    broadcast(scalar, first),
  );
}

export function shuffle(source: ValueType, picks: readonly number[], a: string, b: string): string {
  const { scalar, lanes } = source;
  const starts = picks.map(
    (pick) => (pick % lanes) * scalar.bytes + (pick < lanes ? 0 : vectorBytes),
  );
  // A short result repeats, which keeps to the patterns that engines do in one instruction.
  const bytes = tabulate(
    vectorBytes,
    (byte) => starts[Math.floor(byte / scalar.bytes) % picks.length] + (byte % scalar.bytes),
  );
  return `(i8x16.shuffle ${bytes.join(" ")} ${a} ${b})`;
}

export function any({ scalar, lanes }: ValueType, mask: string): string {
  if (lanes * scalar.bytes === vectorBytes) return `(v128.any_true ${mask})`;
  const bits = `(i32.and (${shapeOf(scalar)}.bitmask ${mask}) (i32.const ${2 ** lanes - 1}))`;
  return `(i32.ne ${bits} (i32.const 0))`;
}

export function unary(operator: UnaryOperator, { scalar }: ValueType, a: string): string {
  return `(${operator === "not" ? "v128" : shapeOf(scalar)}.${operator} ${a})`;
}

export function binary(operator: BinaryOperator, type: ValueType, a: string, b: string): string {
  const { scalar } = type;
  const [shape, sign] = [shapeOf(scalar), scalars.signOf(scalar)];
  const isFloat = scalar.kind === "float";
  switch (operator) {
    case "and":
    case "or":
    case "xor":
      return `(v128.${operator} ${a} ${b})`;
    case "shr":
      return `(${shape}.shr${sign} ${a} ${b})`;
    case "min":
    case "max":
      // With its arguments swapped, the pseudo-minimum is the language's `a < b ? a : b`.
      if (isFloat) return `(${shape}.p${operator} ${b} ${a})`;
      if (scalar.bytes < 8) return `(${shape}.${operator}${sign} ${a} ${b})`;
      break;
    case "mul":
      if (scalar.bytes > 1) return `(${shape}.mul ${a} ${b})`;
      break;
    case "div":
    case "rem":
      if (isFloat) return `(${shape}.div ${a} ${b})`;
      break;
    default:
      return `(${shape}.${operator} ${a} ${b})`;
  }
  return laneByLane(type, (i) =>
    scalars.binary(operator, scalar, lane(scalar, i, a), lane(scalar, i, b)),
  );
}

export function compare(operator: Comparison, type: ValueType, a: string, b: string): string {
  const { scalar, lanes } = type;
  const sign = operator === "lt" || operator === "le" ? scalars.signOf(scalar) : "";
  if (sign !== "_u" || scalar.bytes < 8) return `(${shapeOf(scalar)}.${operator}${sign} ${a} ${b})`;
  // 64-bit lanes compare only as signed, and flipping the top bits turns one order into the other.
  const top = constant(scalar, Array<bigint>(lanes).fill(2n ** 63n));
  return `(i64x2.${operator}_s (v128.xor ${a} ${top}) (v128.xor ${b} ${top}))`;
}

export function convert(from: ScalarType, to: ValueType, a: string): string {
  const isSameRegister = scalars.registerOf(from) === scalars.registerOf(to.scalar);
  if (isSameRegister && from.bytes === to.scalar.bytes) return a;
  const instruction = conversions[`${from.name} ${to.scalar.name}`];
  if (instruction !== undefined) return `(${instruction} ${a})`;
  return laneByLane(to, (i) => scalars.convert(from, to.scalar, lane(from, i, a)));
}

/** At least one side is a vector. */
export function bitcast(from: ValueType, to: ValueType, a: string): string {
  if (from.lanes === 1) return broadcast(from.scalar, a);
  return to.lanes === 1 ? lane(to.scalar, 0, a) : a;
}

function laneByLane({ scalar, lanes }: ValueType, item: (position: number) => string): string {
  return pack(scalar, tabulate(lanes, item));
}
