/** The typing rules of the IR. Each instruction is checked as it is built. */
import { isPowerOfTwo } from "../array/arithmetic.ts";
import { isValue, KernelError } from "./ir.ts";
import type { BinaryOperator, Instruction, Statement, UnaryOperator, Value } from "./ir.ts";
import { checkHasFloat64, maxVectorBytes, type Architecture } from "./target.ts";
import {
  bool,
  conditionType,
  f64,
  isInteger,
  sameType,
  sizeOf,
  typeName,
  u32,
  u64,
} from "./types.ts";
import type { ScalarKind, ValueType } from "./types.ts";

const floats: ScalarKind[] = ["float"];
const integers: ScalarKind[] = ["signed", "unsigned"];
const numbers = [...floats, ...integers];
const bits: ScalarKind[] = [...integers, "bool"];

const operandKinds: Record<UnaryOperator | BinaryOperator, ScalarKind[]> = {
  neg: numbers,
  abs: ["float", "signed"],
  sqrt: floats,
  not: bits,
  trailingZeros: ["unsigned"],
  add: numbers,
  sub: numbers,
  mul: numbers,
  div: numbers,
  rem: integers,
  min: numbers,
  max: numbers,
  and: bits,
  or: bits,
  xor: bits,
  shl: integers,
  shr: integers,
};

export function checkInstruction(instruction: Instruction, target: Architecture): void {
  if (isValue(instruction)) checkType(instruction.type, target);
  if (isValue(instruction) ? isValidValue(instruction) : isValidStatement(instruction)) return;
  const name = "operator" in instruction ? instruction.operator : instruction.kind;
  const given = instruction.args.map(({ type }) => typeName(type)).join(", ");
  const result = isValue(instruction) ? ` → ${typeName(instruction.type)}` : "";
  throw new KernelError(`${name} is not defined for (${given})${result}`);
}

function checkType(type: ValueType, target: Architecture): void {
  const { scalar, lanes } = type;
  if (scalar === f64) checkHasFloat64(target);
  const fits = scalar.bytes > 0 && scalar.bytes * lanes <= maxVectorBytes(target);
  if (lanes !== 1 && !(fits && isPowerOfTwo(lanes))) {
    throw new KernelError(`the target has no vector ${typeName(type)}`);
  }
}

function isValidValue(value: Value): boolean {
  const { type } = value;
  const types = value.args.map((arg) => arg.type);
  const [a, b] = types;
  const allAre = (list: ValueType[]): boolean => list.every((other) => sameType(other, type));
  switch (value.kind) {
    case "bound":
    case "builtin":
      return true;
    case "constant":
      return value.lanes.length === type.lanes;
    case "unary": {
      const counts = value.operator === "trailingZeros";
      if (counts && (type.lanes > 1 || type.scalar.bytes < 4)) return false;
      return operandKinds[value.operator].includes(type.scalar.kind);
    }
    case "binary": {
      const isShift = value.operator === "shl" || value.operator === "shr";
      const matches = isShift ? b.scalar === u32 && b.lanes === 1 : allAre(types);
      return matches && operandKinds[value.operator].includes(type.scalar.kind);
    }
    case "compare":
      return sameType(a, b) && numbers.includes(a.scalar.kind);
    case "fma":
      return allAre(types) && type.scalar.kind === "float";
    case "select":
      return allAre(types.slice(1)) && (a.scalar === bool || sameType(a, conditionType(type)));
    case "any":
      return a.scalar.kind === "bool" && a.lanes > 1;
    case "convert":
      return [a, type].every(({ scalar }) => numbers.includes(scalar.kind));
    case "bitcast":
      return isStorable(a) && isStorable(type) && sizeOf(a) === sizeOf(type);
    case "broadcast":
      return a.lanes === 1 && a.scalar === type.scalar;
    case "pack":
      return isStorable(type) && types.every((t) => t.lanes === 1 && t.scalar === type.scalar);
    case "lane":
      return isStorable(a) && isBelow(value.position, a.lanes);
    case "shuffle":
      return sameType(a, b) && a.lanes > 1 && value.picks.every((p) => isBelow(p, 2 * a.lanes));
    case "affineBytes":
      return allAre(types) && type.scalar === u64 && type.lanes >= 2;
    case "advance":
      return isPosition(b);
    case "rest":
      return isPosition(a);
    case "pageOffset":
      return a.scalar.kind === "pointer";
    case "load":
      return isStorable(type) && types.slice(1).every(isPosition);
    case "variable":
    case "get":
      return allAre(types);
    case "atomicXor":
      return isPosition(b) && allAre(types.slice(2)) && isPosition(type) && type.scalar.bytes === 4;
  }
}

function isValidStatement(statement: Statement): boolean {
  const types = statement.args.map((arg) => arg.type);
  switch (statement.kind) {
    case "store":
      return isPosition(types[1]) && isStorable(types[2]) && types.slice(3).every(isPosition);
    case "set":
      return sameType(types[0], types[1]);
    case "prefetch":
      return isPosition(types[1]);
    case "for":
      return types.every((type) => isPosition(type) && sameType(type, statement.counter.type));
    case "when":
      return types[0].scalar === bool;
    case "call":
      return isPosition(types[0]) && types.every(({ lanes }) => lanes === 1);
    case "forever":
    case "break":
    case "barrier":
      return true;
  }
}

/** Positions in memory and loop counters are scalars of type index, i32 or u32. */
function isPosition({ scalar, lanes }: ValueType): boolean {
  return lanes === 1 && isInteger(scalar) && (scalar.bytes === 0 || scalar.bytes === 4);
}

function isStorable({ scalar }: ValueType): boolean {
  return scalar.bytes > 0 && scalar.kind !== "bool";
}

function isBelow(position: number, end: number): boolean {
  return Number.isInteger(position) && position >= 0 && position < end;
}
