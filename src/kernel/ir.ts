/**
 * The intermediate representation: structured blocks of instructions in single-assignment form.
 * Instructions run in the order written. `verify.ts` holds the typing rules, and the interpreter
 * in `test/support/` defines what each instruction means.
 */
import type { ScalarType, ValueType } from "./types.ts";

export type UnaryOperator = "neg" | "abs" | "sqrt" | "not" | "trailingZeros";
export type BinaryOperator =
  "add" | "sub" | "mul" | "div" | "rem" | "min" | "max" | "and" | "or" | "xor" | "shl" | "shr";
export type Comparison = "eq" | "ne" | "lt" | "le";

/** A lane of a constant: a number for floats, a bigint for integers and conditions. */
export type Literal = number | bigint;

/** What a value computes. The comments list its arguments. */
export type Computation =
  /** Bound from outside: a parameter, a region of local memory or a loop's counter. */
  | { kind: "bound" }
  | { kind: "builtin"; name: "group" | "groups" | "thread" }
  | { kind: "constant"; lanes: readonly Literal[] }
  | { kind: "unary"; operator: UnaryOperator }
  /** (a, b) of one type, but a shift's count is always one u32. */
  | { kind: "binary"; operator: BinaryOperator }
  | { kind: "compare"; operator: Comparison }
  /** (a, b, c): a·b + c, rounded once. */
  | { kind: "fma" }
  /** (condition, whenTrue, whenFalse). The condition is a scalar or a mask. */
  | { kind: "select" }
  /** (mask): whether any lane is true. */
  | { kind: "any" }
  | { kind: "convert" }
  | { kind: "bitcast" }
  | { kind: "broadcast" }
  /** (lane 0, lane 1, …). */
  | { kind: "pack" }
  | { kind: "lane"; position: number }
  /** (a, b): picks lanes from a followed by b. */
  | { kind: "shuffle"; picks: readonly number[] }
  /** (bytes, matrices), both of u64 lanes: see `affineBytes`. */
  | { kind: "affineBytes" }
  /** (pointer, position): the pointer moved by that many elements. */
  | { kind: "advance"; element: ScalarType }
  /** (position, pointer): the buffer among the rest arguments or, for a negative position, the pointer. */
  | { kind: "rest" }
  /** (pointer): its address modulo 4096. */
  | { kind: "pageOffset" }
  /** (pointer, position, count?): with a count, the lanes from there on are zero and not read. */
  | { kind: "load" }
  /** (initial value): declares a variable, which only `get` and `set` may name. */
  | { kind: "variable" }
  /** (variable). */
  | { kind: "get" }
  /** (pointer, position, operand): xors the element and yields what it held. */
  | { kind: "atomicXor" };

export type Value = Computation & {
  readonly id: number;
  readonly type: ValueType;
  readonly args: readonly Value[];
  /** Shown in generated code. */
  label?: string;
};

export type Effect =
  /** (pointer, position, value, count?): with a count, only that many lanes are written. */
  | { kind: "store"; streaming: boolean }
  /** (variable, value). */
  | { kind: "set" }
  /** (pointer, position). */
  | { kind: "prefetch"; element: ScalarType; level: 1 | 2 }
  /** (start, end, step): runs while counter < end. */
  | { kind: "for"; counter: Value; body: Block }
  | { kind: "forever"; body: Block }
  | { kind: "break" }
  /** (condition). */
  | { kind: "when"; then: Block; otherwise: Block }
  /** Orders the workgroup's accesses to local and global memory. */
  | { kind: "barrier" }
  /** (position, arguments…): calls the routine among the kernel's rest arguments. */
  | { kind: "call" };

export type Statement = Effect & { readonly args: readonly Value[] };
export type Instruction = Value | Statement;
export type Block = Instruction[];

/** A region of local memory, at a multiple of 64 bytes. */
export interface LocalRegion {
  readonly pointer: Value;
  readonly byteOffset: number;
}

/** A kernel or a routine, built for one target. */
export interface Procedure {
  readonly name: string;
  readonly role: "kernel" | "routine";
  /** Scalars and pointers, in the order declared. */
  readonly parameters: readonly Value[];
  /** Regions of fixed size, and the scratch region at `localBytes`, whose size a launch sets. */
  readonly locals: readonly LocalRegion[];
  readonly localBytes: number;
  readonly groupSize: number;
  /** Whether a compiler may reorder and fuse the float arithmetic. Most devices never let it. */
  readonly allowsReassociation?: boolean;
  /** The width of `index` on a GPU, whose runtime chooses it for each launch; 64 unless given. */
  readonly indexBits?: 32 | 64;
  readonly body: Block;
}

export function isValue(instruction: Instruction): instruction is Value {
  return "id" in instruction;
}

/** Whether a value depends on its arguments alone, so that equal ones can be shared. */
export function isPure({ kind }: Computation): boolean {
  return !["bound", "load", "variable", "get", "atomicXor"].includes(kind);
}

export function blocksOf(instruction: Instruction): Block[] {
  if (instruction.kind === "when") return [instruction.then, instruction.otherwise];
  return "body" in instruction ? [instruction.body] : [];
}

/** Every instruction of a block and of the blocks inside it, in order. */
export function instructionsOf(block: Block, found: Instruction[] = []): Instruction[] {
  for (const instruction of block) {
    found.push(instruction);
    for (const inner of blocksOf(instruction)) instructionsOf(inner, found);
  }
  return found;
}

export function hasBarrier(instruction: Instruction): boolean {
  return instruction.kind === "barrier" || blocksOf(instruction).some((b) => b.some(hasBarrier));
}

/** Whether it may leave the loop around it. */
export function hasBreak(instruction: Instruction): boolean {
  if (instruction.kind === "when") return blocksOf(instruction).flat().some(hasBreak);
  return instruction.kind === "break";
}

/** A value's name in generated code, whatever its label holds. */
export function identifierOf({ label = "v", id }: Value): string {
  return `${label.replace(/\W/g, "_")}_${id}`;
}

/** A mistake in a kernel's definition. */
export class KernelError extends Error {
  override name = "KernelError";
}
