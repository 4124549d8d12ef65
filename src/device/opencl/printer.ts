import type { Value } from "../../kernel/ir.ts";
import { f64, localPointer, type ScalarType, type ValueType } from "../../kernel/types.ts";
import type { MathFunction } from "../c/printer.ts";
import { entryName, GpuPrinter, localMemory, type Builtin } from "../gpu/printer.ts";

const scalarNames: Record<string, string> = {
  f32: "float",
  i32: "int",
  u8: "uchar",
  u16: "ushort",
  u32: "uint",
  u64: "ulong",
  f64: "double",
};

const builtins: Record<Builtin, string> = {
  group: "get_group_id(0)",
  groups: "get_num_groups(0)",
  thread: "get_local_id(0)",
};

const mathFunctions: Partial<Record<MathFunction, string>> = {
  abs: "fabs",
  trailingZeros: "trailing_zeros",
};

/** OpenCL C 1.2. A buffer is two parameters, its start and an offset; local memory comes last. */
export class OpenClPrinter extends GpuPrinter {
  protected readonly atomicXor = "atomic_xor";
  protected readonly longType = "long";
  protected readonly barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

  protected prelude(types: readonly ValueType[]): string[] {
    const usesDouble = types.some(({ scalar }) => scalar === f64);
    const scalars = Object.entries(scalarNames).filter(([name]) => usesDouble || name !== "f64");
    const vectors = types.filter(({ lanes }) => lanes > 1);
    return [
      ...(usesDouble ? ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] : []),
      "#pragma OPENCL FP_CONTRACT OFF",
      "#define trailing_zeros(x) popcount(~(x) & ((x) - 1))",
      "typedef bool bool_t;",
      // A kernel may read memory as another type than it wrote.
      ...scalars.map(([name, own]) => `typedef ${own} __attribute__((may_alias)) ${name};`),
      ...vectors.map((type) => `typedef ${ownName(type)} ${this.type(type)};`),
    ];
  }

  protected opening(): string[] {
    const { parameters, groupSize } = this.procedure;
    const isBuffer = (value: Value): boolean => value.type.scalar.kind === "pointer";
    const list = parameters.map(
      (value) =>
        this.parameter(value) + (isBuffer(value) ? `, long ${this.name(value)}_offset` : ""),
    );
    const buffers = parameters.filter(isBuffer).map((value) => this.name(value));
    return [
      `__kernel __attribute__((reqd_work_group_size(${groupSize}, 1, 1)))`,
      `void ${entryName(this.procedure)}(${[...list, `__local uint4* ${localMemory}`].join(", ")}) {`,
      ...buffers.map((name) => `  ${name} += ${name}_offset;`),
    ];
  }

  protected override pointerType(space: ScalarType, pointee: string): string {
    return `${space === localPointer ? "__local" : "__global"} ${pointee}*`;
  }

  protected vector(type: string, lanes: readonly string[]): string {
    return `(${type})(${lanes.join(", ")})`;
  }

  protected builtin(name: Builtin): string {
    return builtins[name];
  }

  protected mathFunction(name: MathFunction): string {
    return mathFunctions[name] ?? name;
  }

  protected bitcast(text: string, from: ValueType, to: ValueType): string {
    return `as_${ownName(to)}((${ownName(from)})${text})`;
  }
}

function ownName({ scalar, lanes }: ValueType): string {
  return `${scalarNames[scalar.name]}${lanes === 1 ? "" : lanes}`;
}
