/**
 * Makes address arithmetic cheap. Engines share equal values and hoist them out of loops, but they
 * do not reassociate, and WebAssembly has no scaled index. So an address is expanded into a sum of
 * terms, which wraps as the original does, and regrouped by the loop in which each term changes:
 *
 *     x[i + 3·stride + 2]   becomes   ((x + 24·stride) + 8·i), offset=16
 */
import { blocksOf, isPure, isValue, type Block, type Value } from "../../kernel/ir.ts";
import { uniformLiteral } from "../../kernel/rewrite.ts";
import { isShort, machineType } from "./scalars.ts";

/**
 * No data lies below this address. An instruction's own offset is added without wrapping, so a
 * constant may go there only if the rest of the sum cannot be negative: if it is below this.
 */
export const lowestAddress = 2 ** 20;

/** Longer sums are computed as written, so that the text stays in proportion to the kernel. */
const maxTerms = 6;

/** constant + Σ coefficient·value, modulo 2³². */
interface Sum {
  readonly constant: number;
  readonly terms: ReadonlyMap<Value, number>;
}

export interface Address {
  /** An i32 expression. */
  readonly base: string;
  readonly offset: number;
}

export class Addresses {
  /** How many loops surround the innermost one in which a value changes. */
  readonly #depths = new Map<Value, number>();
  readonly #sums = new Map<Value, Sum>();

  constructor(
    body: Block,
    private readonly use: (value: Value) => string,
  ) {
    this.#survey(body, 0);
  }

  /** The address of element `position` behind `pointer`. */
  of(pointer: Value, position: Value, elementBytes: number): Address {
    const { constant, terms } = combine(this.#sumOf(pointer), this.#sumOf(position), elementBytes);
    const levels: string[][] = [];
    for (const [value, coefficient] of [...terms].sort(([a], [b]) => a.id - b.id)) {
      const name = this.use(value);
      const term = coefficient === 1 ? name : `(i32.mul ${name} (i32.const ${coefficient}))`;
      (levels[this.#depthOf(value)] ??= []).push(term);
    }
    const offset = constant >= 0 && constant < lowestAddress ? constant : 0;
    if (offset !== constant) (levels[0] ??= []).push(`(i32.const ${constant})`);
    return { base: total(levels.map(total)), offset };
  }

  #survey(block: Block, depth: number): void {
    for (const instruction of block) {
      if (isValue(instruction)) {
        const argumentDepths = instruction.args.map((arg) => this.#depthOf(arg));
        this.#depths.set(instruction, isPure(instruction) ? Math.max(0, ...argumentDepths) : depth);
      }
      if (instruction.kind === "for") this.#depths.set(instruction.counter, depth + 1);
      for (const inner of blocksOf(instruction)) {
        this.#survey(inner, instruction.kind === "when" ? depth : depth + 1);
      }
    }
  }

  #depthOf(value: Value): number {
    return this.#depths.get(value) ?? 0;
  }

  #sumOf(value: Value): Sum {
    let sum = this.#sums.get(value);
    if (sum === undefined) {
      sum = this.#expand(value);
      if (sum === undefined || sum.terms.size > maxTerms) {
        sum = { constant: 0, terms: new Map([[value, 1]]) };
      }
      this.#sums.set(value, sum);
    }
    return sum;
  }

  #expand(value: Value): Sum | undefined {
    const [a, b] = value.args;
    const linear = (first: Sum, second: Value, factor: number): Sum =>
      combine(first, this.#sumOf(second), factor);
    if (value.kind === "constant") return { ...zero, constant: wordOf(value)! };
    if (value.kind === "advance") return linear(this.#sumOf(a), b, value.element.bytes);
    if (value.kind === "convert") {
      return machineType(a.type) === "i32" && !isShort(a.type.scalar) ? this.#sumOf(a) : undefined;
    }
    if (value.kind !== "binary") return undefined;
    if (value.operator === "add") return linear(this.#sumOf(a), b, 1);
    if (value.operator === "sub") return linear(this.#sumOf(a), b, -1);
    const [left, right] = [wordOf(a), wordOf(b)];
    if (value.operator === "shl" && right !== undefined) return linear(zero, a, 1 << right);
    if (value.operator !== "mul") return undefined;
    if (right !== undefined) return linear(zero, a, right);
    return left === undefined ? undefined : linear(zero, b, left);
  }
}

const zero: Sum = { constant: 0, terms: new Map() };

/** first + factor·second. */
function combine(first: Sum, second: Sum, factor: number): Sum {
  const terms = new Map(first.terms);
  for (const [value, coefficient] of second.terms) {
    terms.set(value, ((terms.get(value) ?? 0) + Math.imul(coefficient, factor)) | 0);
  }
  return { constant: (first.constant + Math.imul(second.constant, factor)) | 0, terms };
}

function wordOf(value: Value): number | undefined {
  const literal = uniformLiteral(value);
  return literal === undefined ? undefined : Number(BigInt.asIntN(32, BigInt(literal)));
}

function total(terms: readonly string[]): string {
  return terms.reduce((sum, term) => `(i32.add ${sum} ${term})`);
}
