/**
 * x86-64, from SSE2 to AVX-512. `immintrin.h` takes longer to parse than most kernels take to
 * compile, so this uses the builtins that GCC and Clang name alike, and assembly for the rest.
 */
import type { Statement, Value } from "../../kernel/ir.ts";
import type { Feature } from "../../kernel/target.ts";
import { f32, f64, sizeOf } from "../../kernel/types.ts";
import type { Macros } from "./compiler.ts";
import type { InstructionSet, Spelling } from "./instruction-set.ts";

/** By element size: the C type that the builtins want, and GCC's name for its machine mode. */
const integerModes: Record<number, [type: string, mode: string]> = {
  1: ["char", "qi"],
  2: ["short", "hi"],
  4: ["int", "si"],
  8: ["long long", "di"],
};

export class X86 implements InstructionSet {
  readonly name: string;
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  readonly features: Feature[] = ["streamingStores"];
  readonly prelude: string[] = [];
  readonly fence = '__asm__ volatile("sfence" ::: "memory");';
  readonly #clangVersion: number;

  constructor(macros: Macros) {
    this.#clangVersion = Number(macros.get("__clang_major__") ?? 0);
    const has = (...names: string[]): boolean => names.every((name) => macros.has(`__${name}__`));
    const hasAvx512 = has("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ");
    [this.name, this.vectorBytes, this.vectorRegisters] = hasAvx512
      ? ["AVX-512", 64, 32]
      : has("AVX2")
        ? ["AVX2", 32, 16]
        : ["SSE2", 16, 16];
    if (hasAvx512) this.features.push("partialAccess");
    if (has("FMA")) this.features.push("fma");
    if (has("AVX2", "GFNI")) this.features.push("gfni");
  }

  special(instruction: Value | Statement, text: Spelling): string | undefined {
    const { args, type, typeName } = text;
    const [a, b, c] = args;
    const bytes = sizeOf(type);
    const suffix = type.scalar === f64 ? "pd" : "ps";
    switch (instruction.kind) {
      case "any":
        return anyLane(a, sizeOf(instruction.args[0].type));
      case "fma":
        // Clang 17 has a generic form, and later versions drop some of the x86 builtins.
        if (this.#clangVersion >= 17) return `__builtin_elementwise_fma(${a}, ${b}, ${c})`;
        return bytes < 16 ? undefined : fusedMultiplyAdd(suffix, bytes, `${a}, ${b}, ${c}`);
      case "unary":
      case "binary": {
        const isMissingFromC = ["sqrt", "min", "max"].includes(instruction.operator);
        if (!isMissingFromC || type.scalar.kind !== "float" || bytes < 16) return undefined;
        return this.#assembly(instruction.operator + suffix, text);
      }
      case "shuffle":
        if (this.vectorBytes !== 32 || type.scalar !== f32) return undefined;
        return instruction.args[0].type.lanes === 8
          ? everyOther(a, b, instruction.picks)
          : undefined;
      case "affineBytes": {
        const [x, matrices] = args.map((arg) => `(${vectorOf("char", bytes)})${arg}`);
        return `(${typeName})__builtin_ia32_vgf2p8affineqb_v${bytes}qi(${x}, ${matrices}, 0)`;
      }
      case "load":
        return args.length > 2 ? partialAccess("load", `(${typeName}){0}`, c, text) : undefined;
      case "store": {
        if (args.length > 3) return partialAccess("store", c, args[3], text);
        if (!instruction.streaming || bytes < 16) return undefined;
        const name = this.vectorBytes > 16 ? "vmovntps" : "movntps";
        return `__asm__("${name} %1, %0" : "=m"(*(${typeName}*)${text.address()}) : "v"(${c}))`;
      }
      default:
        return undefined;
    }
  }

  /** An instruction on registers, in its three-operand form where AVX has one. */
  #assembly(name: string, { args, typeName }: Spelling): string {
    const [a, b] = args;
    const body =
      this.vectorBytes === 16
        ? `"${name} %2, %0" : "=x"(r) : "0"(${a}), "x"(${b ?? a})`
        : args.length === 1
          ? `"v${name} %1, %0" : "=v"(r) : "v"(${a})`
          : `"v${name} %2, %1, %0" : "=v"(r) : "v"(${a}), "v"(${b})`;
    return `({ ${typeName} r; __asm__(${body}); r; })`;
  }
}

function vectorOf(element: string, bytes: number): string {
  return `${element} __attribute__((vector_size(${bytes})))`;
}

function fusedMultiplyAdd(suffix: string, bytes: number, args: string): string {
  return bytes === 64
    ? `__builtin_ia32_vfmadd${suffix}512_mask(${args}, -1, 4)`
    : `__builtin_ia32_vfmadd${suffix}${bytes === 32 ? "256" : ""}(${args})`;
}

/** The even or the odd floats of two AVX vectors. GCC permutes each whole, which AMD's cores do slowly. */
function everyOther(a: string, b: string, picks: readonly number[]): string | undefined {
  const [first] = picks;
  if (picks.length !== 8 || picks.some((pick, lane) => pick !== first + 2 * lane)) return undefined;
  const halves = [0x20, 0x31].map(
    (which) => `__builtin_ia32_vperm2f128_ps256(${a}, ${b}, ${which})`,
  );
  return `__builtin_ia32_shufps256(${halves.join(", ")}, ${first === 0 ? 0x88 : 0xdd})`;
}

function anyLane(mask: string, bytes: number): string | undefined {
  if (bytes < 16) return undefined;
  const builtin = bytes === 64 ? "cvtb2mask512" : `pmovmskb${8 * bytes}`;
  return `__builtin_ia32_${builtin}((${vectorOf("char", bytes)})${mask}) != 0`;
}

function partialAccess(
  kind: "load" | "store",
  data: string,
  count: string,
  text: Spelling,
): string {
  const { scalar, lanes } = text.type;
  const [element, mode] = integerModes[scalar.bytes];
  const bytes = scalar.bytes * lanes;
  const mask = `${count} <= 0 ? 0 : ${count} >= ${lanes} ? ~0ul : (1ul << ${count}) - 1`;
  const args = `(void*)${text.address()}, (${vectorOf(element, bytes)})${data}, ${mask}`;
  const call = `__builtin_ia32_${kind}dqu${mode}${8 * bytes}_mask(${args})`;
  return kind === "load" ? `(${text.typeName})${call}` : call;
}
