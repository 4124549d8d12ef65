/**
 * Thread coarsening, for a driver that gives a kernel fewer threads than its workgroup has. Each
 * thread takes turns as several of the kernel's, from one barrier to the next, and holds a copy for
 * each turn of every value that outlives the stretch. The results are the same, bit for bit.
 *
 *     a; barrier; b;     →     for (turn…) { a }  barrier;  for (turn…) { b }
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { hasBarrier, hasBreak, instructionsOf, isValue } from "../../kernel/ir.ts";
import type { Block, Instruction, Procedure, Statement, Value } from "../../kernel/ir.ts";
import type { Builtin } from "../gpu/printer.ts";
import { OpenClPrinter } from "./printer.ts";

export class CoarsePrinter extends OpenClPrinter {
  readonly #turns: number;
  readonly #groupSize: number;
  /** How many times each value is an argument. */
  readonly #uses: Map<Value, number>;
  readonly #perTurn = new Set<Value>();
  #isInTurn = false;

  constructor(procedure: Procedure, threads: number) {
    super({ ...procedure, groupSize: threads });
    this.#groupSize = procedure.groupSize;
    this.#turns = ceilDiv(procedure.groupSize, threads);
    this.#uses = usesIn(procedure.body);
  }

  /** What steers a collective statement is equal in all threads, so the first turn's copy serves. */
  protected override opening(): string[] {
    return [...super.opening(), "  const uint turn = 0;"];
  }

  protected override builtin(name: Builtin): string {
    return name === "thread" ? "thread" : super.builtin(name);
  }

  protected override name(value: Value): string {
    return super.name(value) + (this.#perTurn.has(value) ? "[turn]" : "");
  }

  protected override definition(value: Value): string[] {
    if (!this.#perTurn.has(value)) return super.definition(value);
    return [`${this.name(value)} = ${this.expression(value)};`];
  }

  protected override lines(block: Block): string[] {
    if (this.#isInTurn) return super.lines(block);
    const end = block.findIndex(isCollective);
    if (end < 0) return this.#inTurns(block);
    return [
      ...this.#inTurns(block.slice(0, end)),
      ...this.statement(block[end] as Statement),
      ...this.lines(block.slice(end + 1)),
    ];
  }

  #inTurns(stretch: Block): string[] {
    if (stretch.length === 0) return [];
    const ownUses = usesIn(stretch);
    const lasting = stretch
      .filter(isValue)
      .filter((value) => ownUses.get(value) !== this.#uses.get(value))
      .filter((value) => value.kind !== "constant" || value.type.lanes > 1);
    const copies = lasting.map(
      (value) => `${this.type(value.type)} ${this.name(value)}[${this.#turns}];`,
    );
    for (const value of lasting) this.#perTurn.add(value);
    this.#isInTurn = true;
    const body = this.indented(stretch);
    this.#isInTurn = false;
    return [
      ...copies,
      `for (uint turn = 0; turn < ${this.#turns}; turn++) {`,
      `  const uint thread = turn * ${this.procedure.groupSize} + ${super.builtin("thread")};`,
      `  if (thread >= ${this.#groupSize}) continue;`,
      ...body,
      "}",
    ];
  }
}

/** Whether all threads must take the statement together. */
function isCollective(instruction: Instruction): boolean {
  return hasBarrier(instruction) || hasBreak(instruction);
}

function usesIn(block: Block): Map<Value, number> {
  const uses = new Map<Value, number>();
  for (const { args } of instructionsOf(block)) {
    for (const arg of args) uses.set(arg, (uses.get(arg) ?? 0) + 1);
  }
  return uses;
}
