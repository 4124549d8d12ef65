/**
 * Keeps arithmetic in the order written. TurboFan, the optimizing compiler of V8 before version 13,
 * keeps only memory accesses in order. It does all of a butterfly's loads first and its arithmetic
 * breadth first, and spills most of the values. But it cannot move a value past a branch that
 * needs it. So long blocks get fences: branches that are never taken, and would store their values.
 */
import { instructionsOf, isPure, isValue } from "../../kernel/ir.ts";
import type { Block, Instruction, Value } from "../../kernel/ir.ts";

/** Operations between two fences, and the fewest in a block that gets any. */
const spacing = 10;
const leastOperations = 40;

/** For each instruction that a fence follows, the values that must be known by then. */
export function fencesIn(block: Block): Map<Instruction, Value[]> {
  const fences = new Map<Instruction, Value[]>();
  if (block.filter(isOperation).length < leastOperations) return fences;
  const lastUse = new Map<Value, number>();
  block.forEach((outer, position) => {
    for (const { args } of instructionsOf([outer]))
      for (const arg of args) lastUse.set(arg, position);
  });
  let stretch: Value[] = [];
  block.forEach((instruction, position) => {
    if (isOperation(instruction)) stretch.push(instruction);
    if (stretch.length < spacing) return;
    const pending = stretch.filter((value) => lastUse.get(value)! > position);
    fences.set(instruction, pending);
    stretch = [];
  });
  return fences;
}

function isOperation(instruction: Instruction): instruction is Value {
  if (!isValue(instruction) || !isPure(instruction)) return false;
  return (
    instruction.type.lanes > 1 &&
    instruction.kind !== "constant" &&
    instruction.kind !== "broadcast"
  );
}
