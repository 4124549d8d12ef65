/** Records a kernel anew, lane by lane, with only what WGSL has. Loads and stores count cells. */
import { tabulate } from "../../../array/arithmetic.ts";
import { Buffer } from "../../../kernel/buffer.ts";
import { Builder } from "../../../kernel/builder.ts";
import { isValue, KernelError } from "../../../kernel/ir.ts";
import type { Block, Instruction, Procedure, Statement, Value } from "../../../kernel/ir.ts";
import { Lanes, type Expr, type Variable } from "../../../kernel/lanes.ts";
import { Recorder } from "../../../kernel/recorder.ts";
import { removeDeadValues } from "../../../kernel/rewrite.ts";
import type { Architecture } from "../../../kernel/target.ts";
import { globalPointer, i32, sizeOf, u32 } from "../../../kernel/types.ts";
import type { Bool, I32, ScalarType } from "../../../kernel/types.ts";
import type { Root, ShaderArray } from "./arrays.ts";
import { Floats } from "./floats.ts";
import { Pointer } from "./pointer.ts";
import { lanesOf, partTypeOf, Scalars, wordsOf, type Lane } from "./scalars.ts";

/** The first words of the uniform block. The parameters follow, a word each. */
export const launchWords = ["groups", "firstGroup", "zero"] as const;

export interface Lowered extends Pick<Procedure, "name" | "groupSize" | "body"> {
  /** The words of the uniform block. */
  readonly uniforms: readonly Value[];
  /** By the pointers that loads and stores name. */
  readonly arrays: ReadonlyMap<Value, ShaderArray>;
}

const wgsl: Architecture = {
  vectorBytes: 0,
  vectorRegisters: 0,
  maxGroupSize: Infinity,
  subgroupSize: 1,
  localBytes: Infinity,
  features: new Set(),
};

export function lower(procedure: Procedure, roots: ReadonlyMap<Value, Root>): Lowered {
  const { name, groupSize, parameters } = procedure;
  const recorder = new Recorder(wgsl);
  const k = new Builder(recorder, { role: "kernel", groupSize, locals: [], localBytes: 0 });
  const own = launchWords.map((word) => recorder.bound(word === "zero" ? u32 : i32, word));
  const given = parameters.map(({ type, label }) => recorder.bound(partTypeOf(type.scalar), label));
  const arrays = new Map<Value, ShaderArray>();
  const buffers = new Map<ShaderArray, Buffer<typeof u32>>();
  for (const array of new Set([...roots.values()].map((root) => root.array))) {
    const pointer = recorder.bound(globalPointer);
    arrays.set(pointer, array);
    buffers.set(array, new Buffer(recorder, pointer, u32));
  }

  const record = (): void => {
    const [groups, firstGroup, zero] = own.map((word) => new Lanes<never>(recorder, word));
    const scalars = new Scalars(k, new Floats(k, zero, procedure.allowsReassociation === true));
    const groupOfDispatch = { kind: "builtin", name: "group" } as const;
    const group = new Lanes<I32>(recorder, recorder.value(groupOfDispatch, own[0].type, []));
    const builtins = { groups, group: group.add(firstGroup), thread: k.thread };
    const lowering = new Lowering(k, recorder, scalars, builtins);
    const args = new Map(parameters.map((p, i) => [p, new Lanes(recorder, given[i])]));
    for (const [parameter, arg] of args) lowering.values.set(parameter, [[arg]]);
    for (const [pointer, { array, unitBytes }] of roots) {
      const cells = { buffer: buffers.get(array)!, cellWords: array.cellWords, unitBytes };
      const offset = args.get(pointer)?.to(i32) ?? k.constant(i32, 0);
      lowering.pointers.set(pointer, Pointer.into(cells, offset));
    }
    lowering.block(procedure.body);
  };
  const uniforms = [...own, ...given];
  const body = recorder.block(record, [...uniforms, ...arrays.keys()]);
  removeDeadValues(body);
  return { name, groupSize, uniforms, arrays, body };
}

class Lowering {
  /** What stands for each of the kernel's own values. */
  readonly values = new Map<Value, readonly Lane[]>();
  readonly pointers = new Map<Value, Pointer>();
  readonly #variables = new Map<Value, Variable<ScalarType>[][]>();

  constructor(
    private readonly k: Builder,
    private readonly recorder: Recorder,
    private readonly scalars: Scalars,
    private readonly builtins: Record<"group" | "groups" | "thread", Expr<I32>>,
  ) {}

  block(block: Block): void {
    for (const instruction of block) {
      if (isValue(instruction)) this.#define(instruction);
      else this.#statement(instruction);
    }
  }

  #define(value: Value): void {
    if (value.kind === "advance") {
      this.pointers.set(value, this.#address(value, value.element));
    } else if (value.kind === "variable") {
      const initial = this.#lanes(value.args[0]);
      const variables = initial.map((lane) => lane.map((part) => this.k.variable(part)));
      this.#variables.set(value, variables);
    } else {
      const lanes = this.#evaluate(value);
      if (value.label !== undefined) for (const part of lanes.flat()) part.named(value.label);
      this.values.set(value, lanes);
    }
  }

  #evaluate(value: Value): readonly Lane[] {
    const { type, args } = value;
    const [a, b, c] = args.map((arg) => this.#lanes(arg));
    switch (value.kind) {
      case "builtin":
        return [[this.builtins[value.name]]];
      case "constant":
        return value.lanes.map((literal) => this.scalars.constant(type.scalar, literal));
      case "broadcast":
        return tabulate(type.lanes, () => a[0]);
      case "pack":
        return args.flatMap((arg) => this.#lanes(arg));
      case "lane":
        return [a[value.position]];
      case "shuffle":
        return value.picks.map((pick) => [...a, ...b][pick]);
      case "any":
        return [[a.flat().reduce((some, lane) => some.or(lane))]];
      case "bitcast":
        return lanesOf(wordsOf(a, args[0].type.scalar), type);
      case "load":
        return lanesOf(this.#address(value, type.scalar).load(sizeOf(type)), type);
      case "atomicXor": {
        const [operand] = wordsOf(c, type.scalar);
        return lanesOf([this.#address(value, type.scalar).atomicXor(operand)], type);
      }
      case "get":
        return this.#variables.get(args[0])!.map((lane) => lane.map((part) => part.get()));
      default: {
        // A shift's count and a select's condition may be one for all lanes.
        const laneOf = (arg: Value, lane: number): Lane => this.#lanes(arg)[lane % arg.type.lanes];
        const argsOf = (lane: number): Lane[] => args.map((arg) => laneOf(arg, lane));
        return tabulate(type.lanes, (lane) => this.scalars.compute(value, argsOf(lane)));
      }
    }
  }

  #statement(statement: Statement): void {
    const { k, recorder } = this;
    const [a, b, c] = statement.args;
    switch (statement.kind) {
      case "store": {
        const words = wordsOf(this.#lanes(c), c.type.scalar);
        return this.#address(statement, c.type.scalar).store(words, sizeOf(c.type));
      }
      case "set": {
        const [variables, parts] = [this.#variables.get(a)!.flat(), this.#lanes(b).flat()];
        return variables.forEach((variable, i) => variable.set(parts[i]));
      }
      case "for": {
        const [start, end, step] = statement.args.map((arg) => this.#scalar<I32>(arg));
        const round = (counter: Expr<I32>): void => {
          this.values.set(statement.counter, [[counter]]);
          this.block(statement.body);
        };
        return k.loop(start, end, round, { step });
      }
      case "forever":
        return recorder.effect({ ...statement, body: recorder.block(this.#later(statement.body)) });
      case "when":
        return k.when(
          this.#scalar<Bool>(a),
          this.#later(statement.then),
          this.#later(statement.otherwise),
        );
      case "break":
      case "barrier":
        return recorder.effect(statement);
      default:
        throw new KernelError(`WGSL has no ${statement.kind}`);
    }
  }

  #later(block: Block): () => void {
    return () => this.block(block);
  }

  #address({ args: [pointer, position] }: Instruction, element: ScalarType): Pointer {
    return this.pointers.get(pointer)!.at(this.#scalar(position), element);
  }

  #lanes(value: Value): readonly Lane[] {
    return this.values.get(value)!;
  }

  #scalar<T extends ScalarType>(value: Value): Expr<T> {
    return this.#lanes(value)[0][0] as Expr<T>;
  }
}
