/** Runs a user's function once, on stand-ins, to learn its formula. */
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import type { Formula, Node } from "./formula.ts";
import { checkWhole, Tape, Traced, Value } from "./value.ts";

/** A formula's operands, by name. */
export type Values<Name extends string = string> = Readonly<Record<Name, Value>>;

/** The second argument of a formula. Its axes are those of all the operands, broadcast together. */
export interface FormulaTools {
  /** Each element's position along an axis, from 0. */
  readonly index: (axis: number) => Value;
  /** The number of elements along an axis. */
  readonly length: (axis: number) => Value;
  /** A number as a value, for the left of a method: `constant(1).div(x)`. */
  readonly constant: (value: number) => Value;
}

export type Definition = (operands: Values, tools: FormulaTools) => Value | Values;

export function trace(definition: Definition): Formula {
  if (typeof definition !== "function")
    throw unexpected("the formula", definition, "a function, such as ({ x, y }) => x.add(y)");
  const tape = new Tape();
  const operandNames: string[] = [];
  const returned: unknown = definition(operandsOn(tape, operandNames), toolsOn(tape));
  const isNamed =
    typeof returned === "object" && returned !== null && !(returned instanceof Traced);
  const named = isNamed ? Object.entries(returned) : undefined;
  if (named?.length === 0 || Array.isArray(returned)) {
    const expected = "expected a value, or values by name, such as { p, q }";
    throw new ArgumentError(`the formula returns ${describeValue(returned)}; ${expected}`);
  }
  const inherited = named?.find(([name]) => name in Object.prototype)?.[0];
  if (inherited !== undefined) {
    throw new ArgumentError(`a result is named ${inherited}; expected a name that objects lack`);
  }
  const results = named?.map(([name, value]) => tape.valueNode(value, `the result ${name}`)) ?? [
    tape.valueNode(returned, "the formula's result"),
  ];
  return {
    ...needed(tape.nodes, results),
    operandNames,
    resultNames: named?.map(([name]) => name),
  };
}

/** Whatever name is read from this becomes an operand. */
function operandsOn(tape: Tape, names: string[]): Values {
  const get = (_: object, name: string | symbol): Value | undefined => {
    if (typeof name === "symbol") return undefined;
    if (!names.includes(name)) names.push(name);
    return new Value(tape, tape.add({ kind: "operand", position: names.indexOf(name), args: [] }));
  };
  const ownKeys = (): never => {
    throw new ArgumentError("a formula cannot list its operands; read each by name: ({ x, y }) =>");
  };
  return new Proxy({}, { get, ownKeys });
}

function toolsOn(tape: Tape): FormulaTools {
  const index = (axis: number): Value => {
    checkWhole(axis, "the axis of index or length");
    return new Value(tape, tape.add({ kind: "index", axis, args: [] }));
  };
  return {
    index,
    length: (axis) => new Value(tape, tape.add({ kind: "length", axis, args: [index(axis).node] })),
    constant: (value) => new Value(tape, tape.valueNode(value, "the argument of constant")),
  };
}

function needed(all: readonly Node[], results: number[]): Pick<Formula, "nodes" | "results"> {
  const live = new Set(results);
  for (const position of live) for (const arg of all[position].args) live.add(arg);
  const kept = [...live].sort((a, b) => a - b);
  const places = new Map(kept.map((old, position) => [old, position]));
  const moved = (old: number): number => places.get(old)!;
  return {
    nodes: kept.map((old) => ({ ...all[old], args: all[old].args.map(moved) })),
    results: results.map(moved),
  };
}
