/** What WGSL asks of barriers beyond what the IR does. */
import { blocksOf, hasBarrier, hasBreak, instructionsOf, isValue } from "../../../kernel/ir.ts";
import type { Block, Instruction, Statement } from "../../../kernel/ir.ts";
import type { ShaderArray } from "./arrays.ts";
import type { Lowered } from "./lower.ts";

/**
 * The IR promises that all threads come to each barrier. WGSL wants a proof: whatever steers them
 * there must depend neither on the thread's number nor on writable memory. These are the statements
 * for which its analysis may find none, and whose condition one thread therefore hands to the rest.
 */
export function unprovenStatements({ body, arrays }: Lowered): Set<Statement> {
  const unproven = new Set<Statement>();
  /** Values that may differ among threads, and loops that some may leave before others. */
  const divergent = new Set<Instruction>();
  const visit = (block: Block, isDivergent: boolean, loop?: Statement): void => {
    for (const instruction of block) {
      const { kind, args } = instruction;
      const differs = args.some((arg) => divergent.has(arg));
      if (isValue(instruction)) {
        const isOwn =
          (instruction.kind === "builtin" && instruction.name === "thread") ||
          arrays.get(args[0])?.isWritten === true;
        if (isOwn || differs || isDivergent) divergent.add(instruction);
      } else if (kind === "set") {
        if (differs || isDivergent) divergent.add(args[0]);
      } else if (kind === "break") {
        if (isDivergent) divergent.add(loop!);
      } else if (blocksOf(instruction).length > 0) {
        const leavesLoop = loop !== undefined && hasBarrier(loop) && hasBreak(instruction);
        const isCollective = leavesLoop || hasBarrier(instruction);
        if (differs) (isCollective ? unproven : divergent).add(instruction);
        const isInsideDivergent = isDivergent || divergent.has(instruction);
        if (instruction.kind === "for" && (differs || isInsideDivergent)) {
          divergent.add(instruction.counter);
        }
        for (const inner of blocksOf(instruction)) {
          visit(inner, isInsideDivergent, kind === "when" ? loop : instruction);
        }
      }
    }
  };
  for (let known = -1; known < divergent.size;) {
    known = divergent.size;
    visit(body, false);
  }
  return unproven;
}

/**
 * WGSL orders the accesses to buffers with a barrier of their own. A barrier needs that one too if a
 * writable buffer is touched since the last that had it, and again later, and one of the two is no load.
 */
export function storageBarriers({ body, arrays }: Lowered): Set<Instruction> {
  const needed = new Set<Instruction>();
  const accessesIn = (block: Block): { array: ShaderArray; writes: boolean }[] =>
    instructionsOf(block).flatMap(({ kind, args }) => {
      const array = arrays.get(args[0]);
      return array?.isWritten === true && "binding" in array.place
        ? { array, writes: kind !== "load" }
        : [];
    });
  let start = 0;
  body.forEach((instruction, position) => {
    if (!hasBarrier(instruction)) return;
    // A loop or a branch counts as both before and after the barriers inside it.
    const before = accessesIn(body.slice(start, position + 1));
    const after = accessesIn(body.slice(position));
    const conflicts = before.some(({ array, writes }) =>
      after.some((later) => later.array === array && (writes || later.writes)),
    );
    if (!conflicts) return;
    for (const each of instructionsOf([instruction])) if (each.kind === "barrier") needed.add(each);
    if (instruction.kind === "barrier") start = position;
  });
  return needed;
}
