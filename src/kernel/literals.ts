/** Literals of the IR: their range, their arithmetic and their bytes. */
import { KernelError, type BinaryOperator, type Literal } from "./ir.ts";
import { f32, type ScalarType } from "./types.ts";

export type Vector = readonly Literal[];

/** Rounds or wraps a literal to its type. */
export function normalize(scalar: ScalarType, literal: Literal): Literal {
  if (scalar.kind === "float") {
    return scalar === f32 ? Math.fround(Number(literal)) : Number(literal);
  }
  if (typeof literal === "number" && !Number.isInteger(literal)) {
    throw new KernelError(`${literal} is not a value of type ${scalar.name}`);
  }
  const whole = BigInt(literal);
  if (scalar.kind === "bool") return whole & 1n;
  const bits = scalar.bytes === 0 ? 64 : 8 * scalar.bytes;
  return scalar.kind === "signed" ? BigInt.asIntN(bits, whole) : BigInt.asUintN(bits, whole);
}

// JavaScript's operators serve numbers and bigints alike; TypeScript has no type that says so.
const binary: Record<BinaryOperator, (a: bigint, b: bigint) => Literal> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b) => a << b,
  shr: (a, b) => a >> b,
};

export function applyBinary(operator: BinaryOperator, a: Literal, b: Literal): Literal {
  return binary[operator](a as bigint, b as bigint);
}

export function float32Bits(literal: number): number {
  return new Uint32Array(Float32Array.of(literal).buffer)[0];
}

export function writeLanes(bytes: DataView, at: number, scalar: ScalarType, lanes: Vector): void {
  lanes.forEach((literal, lane) => {
    const start = at + lane * scalar.bytes;
    if (typeof literal === "number") {
      return bytes[scalar === f32 ? "setFloat32" : "setFloat64"](start, literal, true);
    }
    for (let i = 0; i < scalar.bytes; i++) {
      bytes.setUint8(start + i, Number((literal >> BigInt(8 * i)) & 0xffn));
    }
  });
}
