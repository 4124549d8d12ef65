/** Where lingen stops halving, and how much work it then has. */
import type { Target } from "../../kernel/index.ts";

/** Up to these orders, working term by term is cheaper than halving. */
export interface BaseOrders {
  readonly withAllColumns: number;
  /** Leaving q out of the basis halves the cost of each term. */
  readonly withoutQ: number;
}

/** What Karatsuba's sums cost beside its products of terms, which GFNI makes several times quicker. */
export function karatsubaOverhead({ features }: Target): number {
  return features.has("gfni") ? 2 : 1.25;
}

export function baseOrdersOf({ features }: Target): BaseOrders {
  return features.has("gfni")
    ? { withAllColumns: 192, withoutQ: 768 }
    : { withAllColumns: 96, withoutQ: 192 };
}

export function isBase(orders: BaseOrders, length: number, hasAllColumns: boolean): boolean {
  return length <= (hasAllColumns ? orders.withAllColumns : orders.withoutQ);
}

/** Bit operations, in the bases that are built term by term and in the products that join them. */
export interface Work {
  readonly bases: number;
  readonly products: number;
}

/** Roughly what the generator of `length` terms of m × n bits takes. */
export function lingenWork(target: Target, m: number, n: number, length: number): Work {
  const [orders, size] = [baseOrdersOf(target), m + n];
  const workOf = (order: number, columns: number, rows: number): Work => {
    if (isBase(orders, order, columns > n)) {
      return { bases: n * m * columns * order ** 2 * (m / size), products: 0 };
    }
    const [first, second] = [workOf(order / 2, columns, size), workOf(order / 2, size, rows)];
    const degree = (order / 2) * (m / size) + 2;
    const points = karatsubaOverhead(target) * degree ** Math.log2(3);
    const residual = points * (order / 2 / degree) * size * columns * m;
    return {
      bases: first.bases + second.bases,
      products: first.products + second.products + residual + points * rows * size * columns,
    };
  };
  return workOf(length, n, n);
}
