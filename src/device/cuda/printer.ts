import { tabulate } from "../../array/arithmetic.ts";
import { f32, type ScalarType, type ValueType } from "../../kernel/types.ts";
import type { MathFunction } from "../c/printer.ts";
import { entryName, fieldName, GpuPrinter, localMemory, type Builtin } from "../gpu/printer.ts";

const scalarNames = {
  f32: "float",
  f64: "double",
  i32: "int",
  u8: "unsigned char",
  u16: "unsigned short",
  u32: "unsigned int",
  u64: "unsigned long long",
  bool_t: "bool",
};

const helpers = [
  "template <class To, class From> __device__ __forceinline__ To bit_cast(From from) {",
  "  To to;",
  "  memcpy(&to, &from, sizeof to);",
  "  return to;",
  "}",
  "#define trailing_zeros(x) (__ffs(x) - 1)",
  "#define trailing_zerosll(x) (__ffsll(x) - 1)",
];

const builtins: Record<Builtin, string> = {
  group: "blockIdx.x",
  groups: "gridDim.x",
  thread: "threadIdx.x",
};

/** CUDA C++ for NVRTC, which needs no header. Local memory is the block's dynamic shared memory. */
export class CudaPrinter extends GpuPrinter {
  protected readonly barrier = "__syncthreads();";
  protected readonly atomicXor = "atomicXor";
  protected readonly longType = "long long";

  protected prelude(types: readonly ValueType[]): string[] {
    // The alignment is what makes a vector move in one instruction.
    const vectors = types
      .filter(({ lanes }) => lanes > 1)
      .map((type) => {
        const { scalar, lanes } = type;
        const fields = `${scalar.name} ${tabulate(lanes, fieldName).join(", ")};`;
        return `struct __align__(${lanes * scalar.bytes}) ${this.type(type)} { ${fields} };`;
      });
    const scalars = Object.entries(scalarNames).map(([name, own]) => `typedef ${own} ${name};`);
    return [...scalars, ...vectors, ...helpers];
  }

  protected opening(): string[] {
    const { parameters, groupSize } = this.procedure;
    const list = parameters.map((value) => this.parameter(value));
    return [
      `extern "C" __global__ void __launch_bounds__(${groupSize})`,
      `${entryName(this.procedure)}(${list.join(", ")}) {`,
      `  extern __shared__ __align__(64) char ${localMemory}[];`,
      // Unless told, the compiler takes these for any int, and corrects each index for its sign.
      `  __builtin_assume(threadIdx.x < ${groupSize});`,
      "  __builtin_assume(blockIdx.x < 0x7fffffff);",
    ];
  }

  protected vector(type: string, lanes: readonly string[]): string {
    return `${type}{${lanes.join(", ")}}`;
  }

  protected builtin(name: Builtin): string {
    return builtins[name];
  }

  protected mathFunction(name: MathFunction, scalar: ScalarType): string {
    const width = scalar.bytes === 8 ? "ll" : "";
    if (name === "trailingZeros") return `trailing_zeros${width}`;
    return `${name === "abs" ? "fabs" : name}${scalar === f32 ? "f" : ""}`;
  }

  protected bitcast(text: string, from: ValueType, to: ValueType): string {
    return `bit_cast<${this.type(to)}, ${this.type(from)}>(${text})`;
  }
}
