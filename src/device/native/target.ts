/** From a compiler's macros to what kernels may use, and to the C that it is given. */
import type { Procedure } from "../../kernel/ir.ts";
import type { Target } from "../../kernel/target.ts";
import type { Macros } from "./compiler.ts";
import { arm, portable, type InstructionSet } from "./instruction-set.ts";
import { NativePrinter } from "./printer.ts";
import { X86 } from "./x86.ts";

export function instructionSetOf(macros: Macros): InstructionSet {
  if (macros.has("__x86_64__")) return new X86(macros);
  return macros.has("__aarch64__") ? arm : portable;
}

export function nativeTarget(
  { vectorBytes, vectorRegisters, features }: InstructionSet,
  host: Pick<Target, "processors" | "cacheBytes">,
): Target {
  return {
    ...host,
    vectorBytes,
    vectorRegisters,
    maxGroupSize: 1,
    subgroupSize: 1,
    localBytes: 2 ** 32,
    features: new Set(["float64", "prefetch", ...features]),
  };
}

export function printNative(procedure: Procedure, macros: Macros): string {
  const hasShuffleVector = macros.has("__clang__") || Number(macros.get("__GNUC__")) >= 12;
  return new NativePrinter(procedure, instructionSetOf(macros), hasShuffleVector).print();
}
