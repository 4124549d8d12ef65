/** Sums, maxima and minima inside a kernel. The order of a sum depends on its length alone. */
import { ceilPowerOfTwo, tabulate } from "../array/arithmetic.ts";
import { i32, index, maximum, minimum } from "../kernel/index.ts";
import type { Builder, Expr, Float, Index, Real, Variable } from "../kernel/index.ts";
import type { Reducer } from "./formula.ts";

/** Terms that a lane adds one after another, as in NumPy. The sums of such blocks add in pairs. */
export const blockLength = 16;

const rules: Record<Reducer, { identity: number; combine: (a: Real, b: Real) => Real }> = {
  sum: { identity: 0, combine: (a, b) => a.add(b) },
  max: { identity: -Infinity, combine: maximum },
  min: { identity: Infinity, combine: minimum },
};

export interface Range {
  readonly start: Expr<Index>;
  readonly end: Expr<Index>;
  readonly step: number;
}

/** Reduces several real quantities side by side. A complex sum is two of them. */
export class Reducers {
  constructor(
    private readonly k: Builder,
    private readonly quantities: readonly { reducer: Reducer; type: Float }[],
    private readonly lanes: number,
  ) {}

  /**
   * Reduces `termsAt` over a range of fewer than 2^levels blocks, or of one if there are no levels.
   * Level l holds the sum of 2^l blocks, and a new block carries upward as in counting in binary.
   */
  over({ start, end, step }: Range, levels: number, termsAt: (i: Expr<Index>) => Real[]): Real[] {
    const { k } = this;
    const inTurn = (from: Expr<Index>, to: Expr<Index>): Real[] => {
      const totals = this.#variables();
      k.loop(from, to, (i) => assign(totals, this.#combine(read(totals), termsAt(i))), { step });
      return read(totals);
    };
    if (levels === 0) return inTurn(start, end);
    const partials = tabulate(levels, () => this.#variables());
    const blocks = k.variable(i32, 0);
    const carry = (level: number, sums: Real[]): void => {
      const keep = (): void => assign(partials[level], sums);
      if (level === levels - 1) return keep();
      k.when(
        blocks
          .get()
          .and(1 << level)
          .eq(0),
        keep,
        () => {
          const joined = this.#combine(read(partials[level]), sums);
          assign(partials[level], this.#identities());
          carry(level + 1, joined);
        },
      );
    };
    const addBlock = (from: Expr<Index>): void => {
      carry(0, inTurn(from, from.add(blockLength * step).min(end)));
      blocks.update((count) => count.add(1));
    };
    k.loop(start, end, addBlock, { step: blockLength * step });
    return partials.map(read).reduce((a, b) => this.#combine(a, b));
  }

  /** The terms, with those from lane `count` on replaced by values that change nothing. */
  masked(terms: readonly Real[], count: Expr<Index>): Real[] {
    const variables = terms.map((term) => this.k.variable(term));
    this.k.when(count.lt(this.lanes), () => {
      const masked = this.#identities().map((identity, i) => {
        const exists = identity.constant(tabulate(this.lanes, Number)).lt(count.to(identity.type));
        return exists.select(terms[i], identity);
      });
      assign(variables, masked);
    });
    return read(variables);
  }

  /** Reduces across the lanes and then the workgroup's threads. Thread 0 has the results. */
  together(values: readonly Real[]): Real[] {
    const { k } = this;
    const halve = (rows: Real[][]): Real[] =>
      rows.length === 1
        ? rows[0]
        : this.#combine(halve(rows.slice(0, rows.length / 2)), halve(rows.slice(rows.length / 2)));
    const own = halve(tabulate(this.lanes, (lane) => values.map((value) => value.lane(lane))));
    if (k.groupSize === 1) return own;
    const thread = k.thread.to(index);
    // One quantity at a time, so that any number of them fits in local memory.
    const shared = k.local(
      own.map(({ type }) => type).reduce((a, b) => (a.bytes > b.bytes ? a : b)),
      k.groupSize,
    );
    return own.map((value, i) => {
      const cells = shared.as(value.type);
      const { combine } = rules[this.quantities[i].reducer];
      k.barrier();
      cells.store(thread, value);
      for (let half = ceilPowerOfTwo(k.groupSize) / 2; half >= 1; half /= 2) {
        k.barrier();
        k.when(thread.lt(Math.min(half, k.groupSize - half)), () =>
          cells.store(thread, combine(cells.load(thread), cells.load(thread.add(half)))),
        );
      }
      return cells.load(thread);
    });
  }

  #identities(): Real[] {
    return this.quantities.map(({ reducer, type }) =>
      this.k.constant(type, rules[reducer].identity, this.lanes),
    );
  }

  #variables(): Variable<Float>[] {
    return this.#identities().map((identity) => this.k.variable(identity));
  }

  #combine(a: readonly Real[], b: readonly Real[]): Real[] {
    return this.quantities.map(({ reducer }, i) => rules[reducer].combine(a[i], b[i]));
  }
}

function read(variables: readonly Variable<Float>[]): Real[] {
  return variables.map((variable) => variable.get());
}

function assign(variables: readonly Variable<Float>[], values: readonly Real[]): void {
  variables.forEach((variable, i) => variable.set(values[i]));
}
