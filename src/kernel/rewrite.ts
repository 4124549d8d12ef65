/** Simplifications, tried as each value is built. Every rule keeps IEEE results to the bit. */
import { applyBinary } from "./literals.ts";
import type { Block, Computation, Instruction, Literal, Value } from "./ir.ts";
import { blocksOf, isValue } from "./ir.ts";
import { isInteger, sameType, type ValueType } from "./types.ts";

interface Rewriter {
  value(computation: Computation, type: ValueType, args: readonly Value[]): Value;
  constant(type: ValueType, literal: Literal): Value;
}

type Rule = (proposal: Value, build: Rewriter) => Value | undefined;

/** The literal in every lane of a constant, if they all hold the same. */
export function uniformLiteral(value: Value): Literal | undefined {
  if (value.kind !== "constant") return undefined;
  const [first] = value.lanes;
  return value.lanes.every((lane) => Object.is(lane, first)) ? first : undefined;
}

function negated(value: Value): Value | undefined {
  return value.kind === "unary" && value.operator === "neg" ? value.args[0] : undefined;
}

export const rules = {
  "integer constants fold"(proposal, build) {
    if (proposal.kind !== "binary") return undefined;
    const [a, b] = proposal.args.map(uniformLiteral);
    if (typeof a !== "bigint" || typeof b !== "bigint" || b === 0n) return undefined;
    return build.constant(proposal.type, applyBinary(proposal.operator, a, b));
  },

  "integer zero is neutral, and absorbs a product"(proposal) {
    if (proposal.kind !== "binary" || !isInteger(proposal.type.scalar)) return undefined;
    const { operator, args } = proposal;
    const zero = args.findLastIndex((arg) => uniformLiteral(arg) === 0n);
    if (zero < 0) return undefined;
    if (operator === "mul" || operator === "and") return args[zero];
    if (["add", "or", "xor"].includes(operator)) return args[1 - zero];
    return zero === 1 && ["sub", "shl", "shr"].includes(operator) ? args[0] : undefined;
  },

  "x·1 and x/1 are x"(proposal) {
    if (proposal.kind !== "binary") return undefined;
    const one = proposal.args.findLastIndex((arg) => Number(uniformLiteral(arg)) === 1);
    if (proposal.operator === "mul" && one >= 0) return proposal.args[1 - one];
    return proposal.operator === "div" && one === 1 ? proposal.args[0] : undefined;
  },

  "−(−x) is x"(proposal) {
    const isNegation = proposal.kind === "unary" && proposal.operator === "neg";
    return isNegation ? negated(proposal.args[0]) : undefined;
  },

  "a sum absorbs a negation"(proposal, build) {
    if (proposal.kind !== "binary") return undefined;
    const { operator, type } = proposal;
    if (operator !== "add" && operator !== "sub") return undefined;
    const [a, b] = proposal.args;
    const [minusA, minusB] = [negated(a), negated(b)];
    const opposite = { kind: "binary", operator: operator === "add" ? "sub" : "add" } as const;
    if (minusB !== undefined) return build.value(opposite, type, [a, minusB]);
    if (minusA !== undefined && operator === "add") return build.value(opposite, type, [b, minusA]);
    return undefined;
  },

  "a cast to the same type is nothing"({ kind, type, args }) {
    const isCast = kind === "convert" || kind === "bitcast" || kind === "broadcast";
    return isCast && sameType(type, args[0].type) ? args[0] : undefined;
  },

  "a broadcast constant is a constant"({ kind, type, args }, build) {
    const literal = kind === "broadcast" ? uniformLiteral(args[0]) : undefined;
    return literal === undefined ? undefined : build.constant(type, literal);
  },

  "a shuffle that keeps one argument whole is that argument"(proposal) {
    if (proposal.kind !== "shuffle") return undefined;
    const { picks, args } = proposal;
    return args.find(
      ({ type }, side) =>
        type.lanes === picks.length && picks.every((pick, i) => pick === side * type.lanes + i),
    );
  },

  "a lane of a packed vector is its argument"(proposal) {
    if (proposal.kind !== "lane") return undefined;
    const [vector] = proposal.args;
    if (vector.kind === "broadcast") return vector.args[0];
    return vector.kind === "pack" ? vector.args[proposal.position] : undefined;
  },

  "a pointer advanced by zero stays"({ kind, args }) {
    return kind === "advance" && uniformLiteral(args[1]) === 0n ? args[0] : undefined;
  },
} satisfies Record<string, Rule>;

const ruleList: Rule[] = Object.values(rules);

export function simplify(proposal: Value, build: Rewriter): Value | undefined {
  for (const rule of ruleList) {
    const simpler = rule(proposal, build);
    if (simpler !== undefined) return simpler;
  }
  return undefined;
}

/** Removes, in place, the values that no effect depends on. */
export function removeDeadValues(block: Block, used = new Set<Instruction>()): void {
  let kept = block.length;
  for (let position = block.length - 1; position >= 0; position--) {
    const instruction = block[position];
    if (isValue(instruction) && instruction.kind !== "atomicXor" && !used.has(instruction))
      continue;
    for (const inner of blocksOf(instruction)) removeDeadValues(inner, used);
    for (const arg of instruction.args) used.add(arg);
    block[--kept] = instruction;
  }
  block.splice(0, kept);
}
