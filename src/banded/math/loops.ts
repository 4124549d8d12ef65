/**
 * Loops over the rows and columns of a small matrix, which are either unrolled as the kernel is
 * generated or left to run in it. So one elimination serves a narrow band from registers, and a
 * wide one from a few lines of code.
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import type { Count } from "../../tridiagonal/any-band/systems.ts";
import { Num, type Field, type Real } from "../../tridiagonal/math/numbers.ts";

export type { Count };

export function plus(a: Count, b: Count): Count {
  if (typeof a !== "number") return a.add(b);
  return typeof b === "number" ? a + b : b.add(a);
}

export function times(a: Count, factor: number): Count {
  return typeof a === "number" ? a * factor : a.mul(factor);
}

export function minus(a: Count, b: Count): Count {
  return plus(a, typeof b === "number" ? -b : b.neg());
}

/** The i-th position, not counting `gap`. */
export function skipping(i: Count, gap: number): Count {
  if (typeof i === "number") return i < gap ? i : i + 1;
  return gap === 0 ? i.add(1) : i.lt(gap).select(i, i.add(1));
}

export interface Vector {
  get(position: Count): Num;
  set(position: Count, value: Num): void;
}

const termsPerSum = 4;

/** Counts up from 0. */
export class Loop {
  constructor(
    private readonly field: Field,
    readonly isRolled: boolean,
  ) {}

  each(count: Count, body: (i: Count) => void): void {
    if (this.#unrolls(count)) tabulate(count, body);
    else this.field.k.loop(0, count, body);
  }

  /** The result has the parts that `initial` has. */
  fold(count: Count, initial: Num, step: (sofar: Num, i: Count) => Num): Num {
    if (this.#unrolls(count)) return tabulate(count, Number).reduce(step, initial);
    const { k } = this.field;
    const [re, im] = [k.variable(initial.re), initial.im && k.variable(initial.im)];
    const get = (): Num => new Num(re.get(), im?.get());
    k.loop(0, count, (i) => {
      const next = step(get(), i);
      re.set(next.re);
      im?.set(next.im!);
    });
    return get();
  }

  foldReal(count: Count, initial: Real, step: (sofar: Real, i: Count) => Real): Real {
    return this.fold(count, new Num(initial), ({ re }, i) => new Num(step(re, i))).re;
  }

  /** Σ a·b. Unrolled, it is a few short sums, which need not wait for each other. */
  dot(count: Count, factors: (i: Count) => readonly [a: Num, b: Num]): Num {
    const addTerm = (sum: Num | undefined, i: Count): Num => {
      const [a, b] = factors(i);
      return sum?.subMul(a.neg(), b) ?? a.mul(b);
    };
    if (!this.#unrolls(count) || count === 0)
      return this.fold(
        count,
        this.field.make(() => this.field.real(0)),
        addTerm,
      );
    const sums = new Array<Num>(Math.min(ceilDiv(count, termsPerSum), 3));
    for (let i = 0; i < count; i++) sums[i % sums.length] = addTerm(sums[i % sums.length], i);
    return sums.reduce((total, sum) => total.add(sum));
  }

  /** Computes the items now. A rolled loop keeps them in `spare`, or else computes them at each use. */
  hold(count: Count, item: (i: Count) => Num, spare?: Vector): (i: Count) => Num {
    if (this.#unrolls(count)) {
      const items = tabulate(count, item);
      return (i) => items[i as number];
    }
    if (spare === undefined) return item;
    this.each(count, (i) => spare.set(i, item(i)));
    return (i) => spare.get(i);
  }

  #unrolls(count: Count): count is number {
    return typeof count === "number" && (!this.isRolled || count <= 1);
  }
}

export interface Loops {
  readonly field: Field;
  /** Over equations, and over pivots. Rolled only if `columns` is. */
  readonly rows: Loop;
  readonly columns: Loop;
}

/** The most floats that straight-line code updates. Past this it compiles slowly, and runs no faster. */
const maxUnrolled = 160;

/** For work that is done too seldom to be worth its code. */
export function rolledLoops(field: Field): Loops {
  const loop = new Loop(field, true);
  return { field, rows: loop, columns: loop };
}

/** For work that is small in any band. */
export function unrolledLoops(field: Field): Loops {
  const loop = new Loop(field, false);
  return { field, rows: loop, columns: loop };
}

/** For the elimination of `pivots` unknowns from a matrix of about this size. */
export function loopsFor(
  field: Field,
  { pivots, rows, columns }: Record<"pivots" | "rows" | "columns", number>,
): Loops {
  const perColumn = pivots * rows * field.parts;
  return {
    field,
    rows: new Loop(field, perColumn > maxUnrolled),
    columns: new Loop(field, perColumn * columns > maxUnrolled),
  };
}
