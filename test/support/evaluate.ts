/** The meaning of every pure instruction, on plain numbers. Each device must agree with it. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { KernelError } from "../../src/kernel/ir.ts";
import type { Comparison, Literal, UnaryOperator, Value } from "../../src/kernel/ir.ts";
import { applyBinary, normalize, writeLanes, type Vector } from "../../src/kernel/literals.ts";
import { f32, type ValueType } from "../../src/kernel/types.ts";

const unary: Record<UnaryOperator, (a: Literal) => Literal> = {
  neg: (a) => -a,
  abs: (a) => (typeof a === "number" ? Math.abs(a) : a < 0n ? -a : a),
  sqrt: (a) => Math.sqrt(Number(a)),
  not: (a) => ~a,
  trailingZeros: (a) => /0*$/.exec(a.toString(2))![0].length,
};

const comparisons: Record<Comparison, (a: Literal, b: Literal) => boolean> = {
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
};

export function evaluate(value: Value, args: readonly Vector[]): Vector {
  const { scalar, lanes } = value.type;
  const [a, b, c] = args;
  const each = (lane: (i: number) => Literal): Vector =>
    tabulate(lanes, (i) => normalize(scalar, lane(i)));
  switch (value.kind) {
    case "constant":
      return value.lanes;
    case "unary":
      return each((i) => unary[value.operator](a[i]));
    case "binary":
      return each((i) => applyBinary(value.operator, a[i], b[i % b.length]));
    case "compare":
      return each((i) => Number(comparisons[value.operator](a[i], b[i])));
    case "fma":
      return each((i) => fusedMultiplyAdd(Number(a[i]), Number(b[i]), Number(c[i])));
    case "select":
      return each((i) => (a[i % a.length] === 1n ? b[i] : c[i]));
    case "any":
      return each(() => Number(a.includes(1n)));
    case "convert": {
      const truncates = scalar.kind !== "float" && typeof a[0] === "number";
      return each((i) => (truncates ? Math.trunc(Number(a[i])) : a[i]));
    }
    case "bitcast": {
      const bytes = new DataView(new ArrayBuffer(scalar.bytes * lanes));
      writeLanes(bytes, 0, value.args[0].type.scalar, a);
      return readLanes(bytes, 0, value.type);
    }
    case "broadcast":
      return each(() => a[0]);
    case "pack":
      return args.flat();
    case "lane":
      return [a[value.position]];
    case "shuffle":
      return value.picks.map((pick) => (pick < a.length ? a[pick] : b[pick - a.length]));
    case "affineBytes":
      return each((i) => affineBytes(BigInt(a[i]), BigInt(b[i])));
    default:
      throw new KernelError(`${value.kind} depends on more than its arguments`);
  }
}

export function readLanes(bytes: DataView, at: number, { scalar, lanes }: ValueType): Literal[] {
  return tabulate(lanes, (lane) => {
    const start = at + lane * scalar.bytes;
    if (scalar.kind === "float") {
      return scalar === f32 ? bytes.getFloat32(start, true) : bytes.getFloat64(start, true);
    }
    let whole = 0n;
    for (let i = scalar.bytes; i-- > 0;) whole = (whole << 8n) | BigInt(bytes.getUint8(start + i));
    return normalize(scalar, whole);
  });
}

/** By Dekker's exact product and Knuth's exact sum; it differs from hardware only in rare ties. */
function fusedMultiplyAdd(a: number, b: number, c: number): number {
  const halves = (x: number): [number, number] => {
    const spread = (2 ** 27 + 1) * x;
    const high = spread - (spread - x);
    return [high, x - high];
  };
  const [[aHigh, aLow], [bHigh, bLow]] = [halves(a), halves(b)];
  const product = a * b;
  const productError = aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
  const sum = product + c;
  const cPart = sum - product;
  const error = product - (sum - cPart) + (c - cPart) + productError;
  return Number.isFinite(error) && error !== 0 ? sum + error : sum;
}

function affineBytes(bytes: bigint, matrix: bigint): bigint {
  let result = 0n;
  for (let bit = 0n; bit < 64n; bit++) {
    const terms = (bytes >> (bit & ~7n)) & (matrix >> (8n * (7n - (bit & 7n)))) & 0xffn;
    const ones = terms.toString(2).replaceAll("0", "").length;
    result |= BigInt(ones % 2) << bit;
  }
  return result;
}
