import { tabulate } from "../../array/arithmetic.ts";
import { instructionsOf, KernelError } from "../../kernel/ir.ts";
import type { Instruction, Procedure, Statement, Value } from "../../kernel/ir.ts";
import { bool, conditionType, f32, typeName } from "../../kernel/types.ts";
import type { ScalarType, ValueType } from "../../kernel/types.ts";
import { CPrinter, type MathFunction } from "../c/printer.ts";
import type { InstructionSet } from "./instruction-set.ts";

/** Every library exports one function, under this name. */
export const entryName = "manycore_entry";

const scalarTypes = [
  "typedef float f32; typedef double f64; typedef int i32; typedef long index_t;",
  "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;",
  "typedef unsigned long u64; typedef _Bool bool_t;",
  "typedef signed char m8; typedef short m16; typedef int m32; typedef long m64;",
];

/** C with the vector extensions of GCC and Clang. A workgroup is one thread. */
export class NativePrinter extends CPrinter {
  readonly #vectorTypes = new Map<string, ValueType>();

  constructor(
    procedure: Procedure,
    private readonly instructions: InstructionSet,
    /** GCC before 12 shuffles only to a vector of the same length. */
    private readonly hasShuffleVector: boolean,
  ) {
    super(procedure);
  }

  print(): string {
    const code = this.procedure.role === "kernel" ? this.#kernel() : this.#routine();
    const vectorTypes = [...this.#vectorTypes].flatMap(([name, { scalar, lanes }]) => [
      `typedef ${scalar.name} ${name} __attribute__((vector_size(${scalar.bytes * lanes})));`,
      `typedef ${name} unaligned_${name} __attribute__((aligned(1)));`,
    ]);
    const { prelude } = this.instructions;
    return [...prelude, ...scalarTypes, ...vectorTypes, "", ...code, ""].join("\n");
  }

  /** The dispatcher passes every argument as a double, the rest arguments too. */
  #kernel(): string[] {
    const { parameters, locals, body } = this.procedure;
    const signature = "(const f64* args, index_t group, index_t groups, char* local)";
    const declare = (value: Value, initial: string): string =>
      `  ${this.type(value.type)} ${this.name(value)} = ${initial};`;
    const lines = [
      ...parameters.map((parameter, position) => {
        const cast = parameter.type.scalar.kind === "pointer" ? "(char*)(index_t)" : "";
        return declare(parameter, `${cast}args[${position}]`);
      }),
      ...locals.map(({ pointer, byteOffset }) => declare(pointer, `local + ${byteOffset}`)),
      ...this.indented(body),
      ...(mayStream(this.procedure) ? [`  ${this.instructions.fence}`] : []),
    ];
    return [`void ${entryName}${signature} {`, ...lines, "}"];
  }

  #routine(): string[] {
    const { parameters, body } = this.procedure;
    const list = parameters.map((value) => `${this.type(value.type)} ${this.name(value)}`);
    return [`void ${entryName}(${list.join(", ")}) {`, ...this.indented(body), "}"];
  }

  protected override type(type: ValueType): string {
    if (type.lanes > 1) this.#vectorTypes.set(typeName(type), type);
    return super.type(type);
  }

  protected override memory(instruction: Instruction, type: ValueType): string {
    if (type.lanes === 1) return super.memory(instruction, type);
    return `*(unaligned_${this.type(type)}*)${this.address(instruction, type.scalar)}`;
  }

  protected mathFunction(name: MathFunction, scalar: ScalarType): string {
    const floatSuffix = scalar === f32 ? "f" : "";
    const integerSuffix = scalar.bytes === 8 ? "l" : "";
    if (name === "trailingZeros") return `__builtin_ctz${integerSuffix}`;
    return `__builtin_${name === "abs" ? "fabs" : name}${floatSuffix}`;
  }

  protected bitcast(text: string, from: ValueType, to: ValueType): string {
    if (from.lanes > 1 && to.lanes > 1) return `(${this.type(to)})${text}`;
    return `((union { ${this.type(from)} from; ${this.type(to)} to; }){ ${text} }).to`;
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind !== "store") return super.statement(statement);
    const special = this.#special(statement, statement.args[2].type);
    return special === undefined ? super.statement(statement) : [`${special};`];
  }

  protected override expression(value: Value): string {
    if (value.type.lanes === 1 && value.kind !== "any") return super.expression(value);
    return this.#special(value, value.type) ?? this.#vectorExpression(value);
  }

  #special(instruction: Instruction, type: ValueType): string | undefined {
    return this.instructions.special(instruction, {
      args: instruction.args.map((arg) => this.name(arg)),
      type,
      typeName: this.type(type),
      address: () => this.address(instruction, type.scalar),
    });
  }

  #vectorExpression(value: Value): string {
    const args = value.args.map((arg) => this.name(arg));
    const [a, b, c] = args;
    const { scalar, lanes } = value.type;
    const type = this.type(value.type);
    const list = (items: string[]): string => `(${type}){ ${items.join(", ")} }`;
    const laneByLane = (name: MathFunction): string => {
      const call = this.mathFunction(name, scalar);
      return list(tabulate(lanes, (i) => `${call}(${args.map((arg) => `${arg}[${i}]`).join()})`));
    };
    switch (value.kind) {
      case "constant":
        return list(value.lanes.map((lane) => this.#laneLiteral(lane, scalar)));
      case "broadcast":
        return list(tabulate(lanes, () => (scalar.kind === "bool" ? `-${a}` : a)));
      case "pack":
        return list(args);
      case "shuffle":
        return this.#shuffle(value);
      case "convert":
        return `__builtin_convertvector(${a}, ${type})`;
      case "compare":
        return `(${type})(${super.expression(value)})`;
      case "any":
        return tabulate(value.args[0].type.lanes, (lane) => `${a}[${lane}]`).join(" | ");
      case "select":
        if (value.args[0].type.scalar === bool) return super.expression(value);
        return this.#blend(a, b, c, value.type);
      case "fma":
        return laneByLane("fma");
      case "unary":
        if (value.operator === "sqrt") return laneByLane(value.operator);
        if (value.operator !== "abs") return super.expression(value);
        if (scalar.kind !== "float") return this.#blend(`${a} < 0`, `-${a}`, a, value.type);
        return `(${type})((${this.type(conditionType(value.type))})${a} & ${signless(scalar)})`;
      case "binary":
        if (value.operator === "min") return this.#blend(`${a} < ${b}`, a, b, value.type);
        if (value.operator === "max") return this.#blend(`${a} > ${b}`, a, b, value.type);
        if (value.operator === "shl") return `${a} << (${scalar.name})${b}`;
        if (value.operator === "shr") return `${a} >> (${scalar.name})${b}`;
        return super.expression(value);
      default:
        return super.expression(value);
    }
  }

  #laneLiteral(lane: number | bigint, scalar: ScalarType): string {
    return scalar.kind === "bool" ? `${-lane}` : this.literal(lane, scalar);
  }

  /** C has no `?:` on vectors. Both compilers turn this form into one blend. */
  #blend(condition: string, whenTrue: string, whenFalse: string, type: ValueType): string {
    const mask = this.type(conditionType(type));
    const [m, yes, no] = [condition, whenTrue, whenFalse].map((text) => `(${mask})(${text})`);
    return `(${this.type(type)})((${m} & ${yes}) | (~${m} & ${no}))`;
  }

  #shuffle({ args, picks, type }: Extract<Value, { kind: "shuffle" }>): string {
    const [a, b] = args.map((arg) => this.name(arg));
    const { lanes } = args[0].type;
    if (this.hasShuffleVector) return `__builtin_shufflevector(${a}, ${b}, ${picks.join(", ")})`;
    if (picks.length === lanes) {
      return `__builtin_shuffle(${a}, ${b}, (${this.type(conditionType(type))}){ ${picks.join()} })`;
    }
    const picked = picks.map((pick) => `${pick < lanes ? a : b}[${pick % lanes}]`);
    return `(${this.type(type)}){ ${picked.join(", ")} }`;
  }

  protected dialectExpression(value: Value): string {
    const [a, b, c] = value.args.map((arg) => this.name(arg));
    switch (value.kind) {
      case "builtin":
        return value.name;
      case "lane":
        return `${a}[${value.position}]`;
      case "rest":
        return `${a} < 0 ? ${b} : (char*)${this.#restArgument(a)}`;
      case "pageOffset":
        return `(index_t)${a} & 4095`;
      case "atomicXor":
        return `__atomic_fetch_xor(${this.address(value, value.type.scalar)}, ${c}, __ATOMIC_RELAXED)`;
      default:
        throw new KernelError(`${this.procedure.name}: the native device has no ${value.kind}`);
    }
  }

  protected dialectStatement(statement: Statement): string {
    if (statement.kind === "prefetch") {
      const hint = `0, ${4 - statement.level}`;
      return `__builtin_prefetch(${this.address(statement, statement.element)}, ${hint});`;
    }
    if (statement.kind !== "call") return "";
    const [position, ...given] = statement.args;
    const types = given.map(({ type }) => this.type(type)).join(", ");
    const args = given.map((arg) => this.name(arg)).join(", ");
    return `((void (*)(${types}))${this.#restArgument(this.name(position))})(${args});`;
  }

  #restArgument(position: string): string {
    return `(index_t)args[${this.procedure.parameters.length} + ${position}]`;
  }
}

/** The mask that clears a float's sign. */
function signless(scalar: ScalarType): string {
  return scalar === f32 ? "0x7fffffff" : "0x7fffffffffffffffl";
}

/** Any routine may stream too. */
function mayStream({ body }: Procedure): boolean {
  return instructionsOf(body).some(
    (each) => each.kind === "call" || (each.kind === "store" && each.streaming),
  );
}
