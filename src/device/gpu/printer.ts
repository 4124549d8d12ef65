import { tabulate } from "../../array/arithmetic.ts";
import { instructionsOf, isValue, KernelError } from "../../kernel/ir.ts";
import type { Statement, Value } from "../../kernel/ir.ts";
import { bool, index, localPointer, u8, type ValueType } from "../../kernel/types.ts";
import { CPrinter } from "../c/printer.ts";

export type Builtin = Extract<Value, { kind: "builtin" }>["name"];

/** The one block of local memory, which a launch sizes and the kernel cuts into its regions. */
export const localMemory = "local_memory";

/** The symbol of a kernel. It holds the kernel's name, for profilers. */
export function entryName({ name }: { name: string }): string {
  return `manycore_${name.replace(/\W/g, "_")}`;
}

/**
 * What CUDA C and OpenCL C have in common. A thread has no vector unit, so a vector is a record
 * with the fields s0, s1, …: it is loaded and stored whole, and computed on lane by lane.
 */
export abstract class GpuPrinter extends CPrinter {
  /** Stand-ins for single lanes, each with the text that refers to it. */
  readonly #laneNames = new Map<Value, string>();

  /** Type definitions and helpers. The scalar and vector types in use are given. */
  protected abstract prelude(types: readonly ValueType[]): string[];

  /** The function up to its body, and the declarations that make its parameters usable. */
  protected abstract opening(): string[];

  protected abstract vector(type: string, lanes: readonly string[]): string;

  protected abstract builtin(name: Builtin): string;

  protected abstract readonly atomicXor: string;

  protected abstract readonly barrier: string;

  /** The signed integer of 64 bits. */
  protected abstract readonly longType: string;

  print(): string {
    const { body, locals, parameters, indexBits } = this.procedure;
    const values = [...parameters, ...instructionsOf(body).filter(isValue)];
    const stored = values
      .map(({ type }) => storedAs(type))
      .filter(({ scalar }) => scalar.bytes > 0);
    const types = new Map(stored.map((type) => [this.type(type), type]));
    const bytes = this.pointerType(localPointer, "char");
    const regions = locals.map(
      ({ pointer, byteOffset }) =>
        `  ${bytes} ${this.name(pointer)} = (${bytes})${localMemory} + ${byteOffset};`,
    );
    const indices = parameters
      .filter(({ type }) => type.scalar === index)
      .map((value) => `  index_t ${this.name(value)} = (index_t)${this.name(value)}_given;`);
    const indexType = `typedef ${indexBits === 32 ? "int" : this.longType} index_t;`;
    const head = [indexType, ...this.prelude([...types.values()]), "", ...this.opening()];
    return [...head, ...indices, ...regions, ...this.indented(body), "}", ""].join("\n");
  }

  /** An index is given in 64 bits, so that one list of arguments serves both widths. */
  protected parameter(value: Value): string {
    const isIndex = value.type.scalar === index;
    const name = this.name(value);
    return isIndex ? `${this.longType} ${name}_given` : `${this.type(value.type)} ${name}`;
  }

  protected override type(type: ValueType): string {
    return super.type(storedAs(type));
  }

  protected override name(value: Value): string {
    return this.#laneNames.get(value) ?? super.name(value);
  }

  protected override expression(value: Value): string {
    const { type } = value;
    const isWhole = ["load", "bitcast", "variable", "get"].includes(value.kind);
    if (type.lanes === 1 || isWhole) return super.expression(value);
    const scalar = this.type({ ...type, lanes: 1 });
    const lanes = tabulate(type.lanes, (lane) => `(${scalar})(${this.#laneOf(value, lane)})`);
    return this.vector(this.type(type), lanes);
  }

  protected dialectExpression(value: Value): string {
    const [a, , c] = value.args;
    switch (value.kind) {
      case "builtin":
        return this.builtin(value.name);
      case "lane":
        return this.#field(a, value.position);
      case "any":
        return tabulate(a.type.lanes, (lane) => this.#field(a, lane)).join(" | ");
      case "atomicXor":
        return `${this.atomicXor}(${this.address(value, value.type.scalar)}, ${this.name(c)})`;
      default:
        throw new KernelError(`a GPU has no ${value.kind}`);
    }
  }

  protected dialectStatement({ kind }: Statement): string {
    if (kind === "barrier") return this.barrier;
    throw new KernelError(`a GPU has no ${kind}`);
  }

  /** The expression for one lane of a vector. */
  #laneOf(value: Value, lane: number): string {
    const [a, b] = value.args;
    switch (value.kind) {
      case "constant":
        return this.literal(value.lanes[lane], value.type.scalar);
      case "broadcast":
        return this.name(a);
      case "pack":
        return this.name(value.args[lane]);
      case "shuffle": {
        const pick = value.picks[lane];
        return pick < a.type.lanes ? this.#field(a, pick) : this.#field(b, pick - a.type.lanes);
      }
      default: {
        const args = value.args.map((arg) => this.#standIn(arg, lane));
        return super.expression({ ...value, type: laneType(value.type), args });
      }
    }
  }

  #standIn(value: Value, lane: number): Value {
    if (value.type.lanes === 1) return value;
    const standIn: Value = { kind: "bound", id: value.id, type: laneType(value.type), args: [] };
    this.#laneNames.set(standIn, this.#field(value, lane));
    return standIn;
  }

  #field(vector: Value, lane: number): string {
    return `${this.name(vector)}.${fieldName(lane)}`;
  }
}

export function fieldName(lane: number): string {
  return `s${lane.toString(16)}`;
}

function laneType({ scalar }: ValueType): ValueType {
  return { scalar: scalar.kind === "bool" ? bool : scalar, lanes: 1 };
}

/** A mask holds a byte of 0 or 1 for each lane. */
function storedAs(type: ValueType): ValueType {
  return type.scalar.kind === "bool" && type.scalar !== bool ? { ...type, scalar: u8 } : type;
}
