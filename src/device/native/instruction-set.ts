import type { Statement, Value } from "../../kernel/ir.ts";
import type { Feature } from "../../kernel/target.ts";
import type { ValueType } from "../../kernel/types.ts";

/** What C's vector extensions leave to each family of processors. */
export interface InstructionSet {
  readonly name: string;
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  readonly features: readonly Feature[];
  readonly prelude: readonly string[];
  /** The statement that publishes streaming stores. */
  readonly fence: string;
  /** A faster form of a vector instruction, or the only form of a capability. */
  special(instruction: Value | Statement, text: Spelling): string | undefined;
}

/** The printer's spelling of an instruction's parts. */
export interface Spelling {
  readonly args: readonly string[];
  /** The type of the result, or of the value stored. */
  readonly type: ValueType;
  readonly typeName: string;
  /** For a load or a store: a pointer to the first element. */
  address(): string;
}

/** Any processor that GCC or Clang knows: 16-byte vectors, as the compiler sees fit. */
export const portable: InstructionSet = {
  name: "128-bit vectors",
  vectorBytes: 16,
  vectorRegisters: 16,
  features: [],
  prelude: [],
  fence: "",
  special: () => undefined,
};

/** 64-bit Arm. Every such processor has NEON and a fused multiply-add. */
export const arm: InstructionSet = {
  ...portable,
  name: "NEON",
  vectorRegisters: 32,
  features: ["fma"],
  prelude: ["#include <arm_neon.h>"],
  special(instruction, { args, type, typeName }) {
    const { scalar, lanes } = type;
    if (scalar.kind !== "float" || scalar.bytes * lanes !== 16) return undefined;
    const [a, b, c] = args.map((arg) => `(float${8 * scalar.bytes}x${lanes}_t)${arg}`);
    if (instruction.kind === "fma") return `(${typeName})vfmaq_${scalar.name}(${c}, ${a}, ${b})`;
    const isRoot = instruction.kind === "unary" && instruction.operator === "sqrt";
    return isRoot ? `(${typeName})vsqrtq_${scalar.name}(${a})` : undefined;
  },
};
