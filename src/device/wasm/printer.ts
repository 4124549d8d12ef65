import { identifierOf, instructionsOf, isValue, KernelError } from "../../kernel/ir.ts";
import type { Block, Instruction, Procedure, Statement, Value } from "../../kernel/ir.ts";
import { bool, sizeOf, type ValueType } from "../../kernel/types.ts";
import { Addresses } from "./addresses.ts";
import { fencesIn } from "./fences.ts";
import * as scalars from "./scalars.ts";
import { machineType } from "./scalars.ts";
import * as vectors from "./vectors.ts";

/** Each argument of a kernel has this many bytes, and lies at their start in its own type. */
export const argumentBytes = 8;

/** The parameters of every kernel's entry. */
export const entryParameters =
  "(param $args i32) (param $group i32) (param $groups i32) (param $local i32)";

/**
 * A kernel or a routine as the text of a module that exports one function, `entry`. It imports the
 * memory as `memoryImport` says, and the dispatcher's table if it calls routines.
 */
export function printModule(
  procedure: Procedure,
  memoryImport: string,
  needsFences: boolean,
): string {
  const calls = instructionsOf(procedure.body).some(({ kind }) => kind === "call");
  const table = calls ? '(import "device" "entries" (table 0 funcref))' : "";
  const code = new FunctionPrinter(procedure, needsFences).print();
  return `(module\n${memoryImport} ${table}\n${code})`;
}

/**
 * Each value has a local of its own. Blocks are printed last instruction first, so that a value is
 * known to be needed before its turn comes: most positions and pointers dissolve into addresses.
 */
class FunctionPrinter {
  readonly #used = new Set<Value>();
  readonly #addresses: Addresses;
  #loopDepth = 0;

  constructor(
    private readonly procedure: Procedure,
    private readonly needsFences: boolean,
  ) {
    this.#addresses = new Addresses(procedure.body, (value) => this.#use(value));
  }

  print(): string {
    const { role, parameters } = this.procedure;
    const body = this.#block(this.procedure.body);
    const isKernel = role === "kernel";
    const prologue = isKernel ? this.#kernelPrologue() : [];
    const locals = [...this.#used].filter((value) => isKernel || !parameters.includes(value));
    const declare = (keyword: string, values: readonly Value[]): string =>
      values.map((value) => `(${keyword} ${nameOf(value)} ${machineType(value.type)})`).join(" ");
    return [
      `(func (export "entry") ${isKernel ? entryParameters : declare("param", parameters)}`,
      declare("local", locals),
      // Address 0 holds zero, which the engine cannot know.
      "(local $never i32) (local.set $never (i32.load (i32.const 0)))",
      ...prologue,
      `${body})`,
    ].join("\n");
  }

  #kernelPrologue(): string[] {
    const { parameters, locals } = this.procedure;
    return [
      ...parameters.map((parameter, position) => {
        const place = `offset=${argumentBytes * position} (local.get $args)`;
        return this.#set(parameter, `(${machineType(parameter.type)}.load ${place})`);
      }),
      ...locals.map(({ pointer, byteOffset }) =>
        this.#set(pointer, `(i32.add (local.get $local) (i32.const ${byteOffset}))`),
      ),
    ];
  }

  #use(value: Value): string {
    if (value.kind === "constant" && value.type.lanes === 1) {
      return scalars.constant(value.type.scalar, value.lanes[0]);
    }
    this.#used.add(value);
    return `(local.get ${nameOf(value)})`;
  }

  #set(value: Value, expression: string): string {
    this.#used.add(value);
    return `(local.set ${nameOf(value)} ${expression})`;
  }

  #block(block: Block): string {
    const lines: string[] = [];
    const fences = this.needsFences ? fencesIn(block) : undefined;
    for (const instruction of block.toReversed()) {
      const pending = fences?.get(instruction);
      if (pending !== undefined) lines.push(this.#fence(pending));
      if (!isValue(instruction)) lines.push(this.#statement(instruction));
      else if (instruction.kind === "atomicXor") lines.push(this.#atomicXor(instruction));
      else if (this.#used.has(instruction)) {
        lines.push(this.#set(instruction, this.#expression(instruction)));
      }
    }
    return lines.reverse().join("\n");
  }

  #fence(values: readonly Value[]): string {
    const stores = values.map((value) => `(v128.store (local.get $never) ${this.#use(value)})`);
    return `(if (local.get $never) (then ${stores.join(" ")}))`;
  }

  #statement(statement: Statement): string {
    const arg = (position: number): string => this.#use(statement.args[position]);
    switch (statement.kind) {
      case "store":
        return this.#store(statement);
      case "set":
        return this.#set(statement.args[0], arg(1));
      case "for": {
        const { counter, body } = statement;
        const { scalar } = counter.type;
        const goesOn = scalars.compare("lt", scalar, this.#use(counter), arg(1));
        const step = this.#set(counter, scalars.binary("add", scalar, this.#use(counter), arg(2)));
        const loop = this.#loop(body, `${step} (br_if 0 ${goesOn})`);
        return `${this.#set(counter, arg(0))}\n(if ${goesOn} (then ${loop}))`;
      }
      case "forever":
        return this.#loop(statement.body, "(br 0)");
      case "break":
        return `(br $exit${this.#loopDepth})`;
      case "when": {
        const [then, otherwise] = [this.#block(statement.then), this.#block(statement.otherwise)];
        return `(if ${arg(0)} (then\n${then})${otherwise === "" ? "" : ` (else\n${otherwise})`})`;
      }
      case "call": {
        const [position, ...args] = statement.args.map((each) => this.#use(each));
        const types = statement.args.slice(1).map(({ type }) => machineType(type));
        const entry = this.#restArgument(position);
        return `(call_indirect (param ${types.join(" ")}) ${args.join(" ")} ${entry})`;
      }
      case "barrier":
      case "prefetch":
        return "";
    }
  }

  #restArgument(position: string): string {
    const place = `(i32.add (local.get $args) (i32.mul ${position} (i32.const ${argumentBytes})))`;
    return `(i32.load offset=${argumentBytes * this.procedure.parameters.length} ${place})`;
  }

  #loop(body: Block, repeat: string): string {
    const exit = `$exit${++this.#loopDepth}`;
    const text = `(block ${exit} (loop\n${this.#block(body)}\n${repeat}))`;
    this.#loopDepth--;
    return text;
  }

  #expression(value: Value): string {
    if (value.kind === "load") return this.#load(value);
    const args = value.args.map((arg) => this.#use(arg));
    const [a, b, c] = args;
    const { type } = value;
    const { scalar } = type;
    const source = value.args[0]?.type;
    const isVector = type.lanes > 1;
    switch (value.kind) {
      case "builtin":
        return `(local.get $${value.name})`;
      case "variable":
      case "get":
        return a;
      case "rest":
        return `(select ${b} ${this.#restArgument(a)} (i32.lt_s ${a} (i32.const 0)))`;
      case "advance":
        return `(i32.add ${a} (i32.mul ${b} (i32.const ${value.element.bytes})))`;
      case "constant":
        return vectors.constant(scalar, value.lanes);
      case "unary":
        if (isVector) return vectors.unary(value.operator, type, a);
        return scalars.unary(value.operator, scalar, a);
      case "binary":
        if (isVector) return vectors.binary(value.operator, type, a, b);
        return scalars.binary(value.operator, scalar, a, b);
      case "compare":
        if (isVector) return vectors.compare(value.operator, source, a, b);
        return scalars.compare(value.operator, source.scalar, a, b);
      case "convert":
        if (isVector) return vectors.convert(source.scalar, type, a);
        return scalars.convert(source.scalar, scalar, a);
      case "bitcast":
        if (isVector || source.lanes > 1) return vectors.bitcast(source, type, a);
        return scalars.bitcast(source.scalar, scalar, a);
      case "select":
        return `(${source.scalar === bool ? "select" : "v128.bitselect"} ${b} ${c} ${a})`;
      case "any":
        return vectors.any(source, a);
      case "broadcast":
        return vectors.broadcast(scalar, a);
      case "pack":
        return vectors.pack(scalar, args);
      case "lane":
        return vectors.lane(scalar, value.position, a);
      case "shuffle":
        return vectors.shuffle(source, value.picks, a, b);
      default:
        throw new KernelError(`${this.procedure.name}: the wasm device has no ${value.kind}`);
    }
  }

  #load(load: Value): string {
    const { type } = load;
    const { offset, base } = this.#address(load, type);
    const bits = 8 * sizeOf(type);
    let form = "";
    if (type.lanes > 1 && bits < 128) form = `${bits}_splat`;
    else if (bits < 32) form = `${bits}_u`;
    return `(${machineType(type)}.load${form} ${offset} ${base})`;
  }

  #store(store: Statement): string {
    const { type } = store.args[2];
    const { offset, base } = this.#address(store, type);
    const stored = this.#use(store.args[2]);
    const bits = 8 * sizeOf(type);
    if (type.lanes > 1 && bits < 128)
      return `(v128.store${bits}_lane ${offset} 0 ${base} ${stored})`;
    return `(${machineType(type)}.store${bits < 32 ? bits : ""} ${offset} ${base} ${stored})`;
  }

  #atomicXor(atomic: Value): string {
    const { offset, base } = this.#address(atomic, atomic.type);
    return this.#set(atomic, `(i32.atomic.rmw.xor ${offset} ${base} ${this.#use(atomic.args[2])})`);
  }

  #address({ args }: Instruction, { scalar }: ValueType): { offset: string; base: string } {
    const { offset, base } = this.#addresses.of(args[0], args[1], scalar.bytes);
    return { offset: `offset=${offset}`, base };
  }
}

function nameOf(value: Value): string {
  return `$${identifierOf(value)}`;
}
