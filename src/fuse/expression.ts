/**
 * A formula's arithmetic on one element, apart from where its numbers come from and go to. Any
 * kernel can evaluate one. It is plain data with no names, numbers or sizes in it, so it is its own
 * key in a `family`.
 */
import type { RealDType } from "../array/dtype.ts";
import { floatOf, Num, sinCos } from "../kernel/index.ts";
import { operators, type Mask, type Operator } from "./operators.ts";

/** `args` are the positions of earlier terms, which are first converted to `precision`. */
export type Term =
  | { readonly leaf: number }
  | {
      readonly operator: Operator;
      readonly args: readonly number[];
      readonly precision: RealDType;
    };

export interface Expression {
  readonly terms: readonly Term[];
  readonly results: readonly number[];
}

/** The terms of an expression that a kernel has computed so far. */
export class Evaluation {
  constructor(
    private readonly expression: Expression,
    private readonly known: readonly (Num | Mask | undefined)[] = [],
  ) {}

  /**
   * Computes all that these further leaves allow. Given those that a loop does not change, before
   * the loop, it keeps their terms out of it. All leaves have one number of lanes.
   */
  with(leaves: readonly (Num | undefined)[]): Evaluation {
    const { terms } = this.expression;
    const known = terms.map(
      (term, i) => this.known[i] ?? ("leaf" in term ? leaves[term.leaf] : undefined),
    );
    for (const [position, term] of terms.entries()) {
      if ("leaf" in term || known[position] !== undefined) continue;
      if (term.args.some((arg) => known[arg] === undefined)) continue;
      const args = term.args.map((arg) => known[arg]!.to(floatOf(term.precision)));
      const cosine = this.#twin(term, "cos");
      const sine = this.#twin(term, "sin");
      if (sine >= 0 && cosine >= 0 && (args[0] as Num).im === undefined) {
        const { sin, cos } = sinCos((args[0] as Num).re);
        [known[sine], known[cosine]] = [new Num(sin), new Num(cos)];
      } else {
        known[position] = operators[term.operator].compute(...(args as never[]));
      }
    }
    return new Evaluation(this.expression, known);
  }

  has(leaf: number): boolean {
    return this.expression.terms.some(
      (term, i) => "leaf" in term && term.leaf === leaf && this.known[i] !== undefined,
    );
  }

  /** Once every leaf has been given. */
  get results(): Num[] {
    return this.expression.results.map((term) => this.known[term] as Num);
  }

  /** The sine or cosine of the same angle as `term`, since the two share most of their work. */
  #twin(term: Extract<Term, { args: unknown }>, operator: "sin" | "cos"): number {
    if (term.operator !== "sin" && term.operator !== "cos") return -1;
    return this.expression.terms.findIndex(
      (other) => "args" in other && other.operator === operator && other.args[0] === term.args[0],
    );
  }
}

/** Roughly, in the time of one addition. */
export function costOf({ terms }: Expression): number {
  return terms.reduce(
    (sum, term) => sum + ("leaf" in term ? 0 : (operators[term.operator].cost ?? 1)),
    0,
  );
}
