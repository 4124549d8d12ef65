/**
 * A front: the few equations that take part while unknowns are eliminated in order. Every sweep and
 * every merge is this one step, repeated.
 *
 *                  sides   spikes   window
 *     carried    [ f      | a a a | a a a a ]
 *     pivot      [ f      | a a a | p a a a ]
 *     others     [ f      | a a a | a a a a ]
 *
 * The sides are right sides. The spikes are the coefficients of unknowns that stay to the end, and
 * the window those of the unknowns that go, the first one first. A step takes out the pivot's row and
 * column, and closes the gaps. So the next pivot is in the same place, and carried rows never are.
 */
import type { Bool, Lanes } from "../../kernel/index.ts";
import { Num, precisionOf, scaleFor, type Real } from "../../tridiagonal/math/numbers.ts";
import { minus, plus, skipping, type Count, type Loops, type Vector } from "./loops.ts";
import type { Matrix } from "./matrix.ts";

/** The columns of a front, and of the pivot rows that it leaves. */
export interface Columns {
  readonly sides: number;
  readonly spikes: number;
  /** The columns of the window in which the first pivot's row may have entries. */
  readonly reach: number;
}

/** The sizes are those before the first step. */
export interface Front extends Columns {
  readonly loops: Loops;
  readonly matrix: Matrix;
  readonly rows: number;
  readonly carried: number;
  readonly window: number;
  /** Room for one column. */
  readonly spare: Vector;
}

/**
 * Takes the step after `done` others. `pivotRow` gets the pivot's row over the pivot, without the
 * pivot itself, one column at a time.
 */
type Elimination<F extends Front> = (
  front: F,
  done: Count,
  pivotRow?: (column: Count, entry: Num) => void,
) => Outcome;

export interface Outcome {
  /** How near the step came to failing. Each method has its own measure. */
  readonly strain: Real;
  /** The determinant of the equations before the step, over that of those after it. */
  readonly factor: Num;
}

/**
 * A reflection onto an equation whose entry is this many times smaller than another's would drown it
 * in the other's rounding errors. That harms no residual, but loses badly scaled unknowns.
 */
const swapGain = 128;

/** Swaps equations until the pivot's is not far too small, which seldom takes any. Returns ±1. */
function promote(front: Front, done: Count, largest: Real): Real {
  const { matrix, carried, loops } = front;
  const { field, columns } = loops;
  const first = front.sides + front.spikes;
  const isOutweighedBy = (size: Real): Lanes<Bool> =>
    matrix.get(carried, first).size().mul(swapGain).lt(size);
  const sign = field.k.variable(field.real(1));
  const offer = (i: Count): void => {
    const row = skipping(i, carried);
    const swaps = isOutweighedBy(matrix.get(row, first).size());
    sign.update((old) => swaps.select(old.neg(), old));
    columns.each(minus(first + front.window, done), (column) => {
      const [top, other] = [carried, row].map((each) => matrix.get(each, column));
      matrix.set(carried, column, Num.select(swaps, other, top));
      matrix.set(row, column, Num.select(swaps, top, other));
    });
  };
  field.k.when(isOutweighedBy(largest).any(), () =>
    columns.each(minus(front.rows - 1, done), offer),
  );
  return sign.get();
}

/** By a Householder reflection, which is stable for every matrix. Its strain is 1/|pivot|. */
export const reflect: Elimination<Front> = (front, done, pivotRow) => {
  const { matrix, carried, loops } = front;
  const { rows, columns } = loops;
  const [first, others] = [front.sides + front.spikes, minus(front.rows - 1, done)];
  const other = (i: Count, column: Count): Num => matrix.get(skipping(i, carried), column);

  const own = matrix.get(carried, first).size();
  const size = rows.foldReal(others, own, (most, i) => other(i, first).size().max(most));
  const [scale, sign] = [scaleFor(size), promote(front, done, size)];
  const head = matrix.get(carried, first).scale(scale);
  const rest = rows.hold(others, (i) => other(i, first).scale(scale), front.spare);
  const square = rows
    .dot(others, (i) => [rest(i).conjugate(), rest(i)])
    .re.add(head.squaredModulus());
  const root = square.sqrt();
  // The column becomes −length times the pivot's unit vector. With this sign, `lead` cannot cancel.
  const length = head.re.lt(0).select(root.neg(), root);
  const lead = head.add(new Num(length));
  const gain = lead.scale(length).plainReciprocal();
  const inversePivot = scale.neg().div(length);

  columns.each(minus(first + front.window - 1, done), (column) => {
    const source = skipping(column, first);
    const top = matrix.get(carried, source);
    // Signs and conjugates go with the entries that change from column to column, and so cost nothing.
    const below = rows.dot(others, (i) => [other(i, source).conjugate(), rest(i)]).conjugate();
    const share = below.subMul(top.neg(), lead.conjugate()).mul(gain);
    rows.each(others, (i) => matrix.set(i, column, other(i, source).subMul(share, rest(i))));
    pivotRow?.(column, top.subMul(share, lead).scale(inversePivot));
  });
  // The reflection's own determinant is −conj(lead)/lead.
  const phase = lead.mul(lead.conjugate().plainReciprocal());
  return { strain: inversePivot.abs(), factor: phase.scale(length.div(scale).mul(sign)) };
};

/**
 * The most that elimination without pivoting may add to an equation, in all, whose diagonal entry was
 * scaled to about 1. That is its row sum of |L|·|U|, which bounds the backward error in roundoffs.
 */
export const maxLoad = 16;

/** `norm` is that of its row over the pivot. It is infinite for a pivot that may be mostly rounding error. */
export function strainOfPivot(pivot: Num, norm: Real): Real {
  const isTiny = pivot.size().lt(Math.sqrt(precisionOf(norm.type).roundoff));
  return isTiny.select(Infinity, pivot.size().mul(norm));
}

/**
 * By Gauss's elimination without pivoting. `loads` has what was added to each equation so far, and
 * the strain is the largest of them.
 */
export const eliminate: Elimination<Front & { readonly loads: Vector }> = (
  front,
  done,
  pivotRow,
) => {
  const { matrix, carried, loads, sides } = front;
  const { field, rows, columns } = front.loops;
  const [first, others] = [sides + front.spikes, minus(front.rows - 1, done)];
  const other = (i: Count, column: Count): Num => matrix.get(skipping(i, carried), column);

  const pivot = matrix.get(carried, first);
  const inverse = pivot.plainReciprocal();
  const multiplier = rows.hold(others, (i) => other(i, first), front.spare);
  const reached = minus(first + front.reach - 1, done);
  const norm = columns.foldReal(reached, field.real(1), (sum, column) => {
    const source = skipping(column, first);
    const entry = matrix.get(carried, source).mul(inverse);
    rows.each(others, (i) => matrix.set(i, column, other(i, source).subMul(entry, multiplier(i))));
    pivotRow?.(column, entry);
    const more = sum.add(entry.size());
    if (typeof column === "number") return column < sides ? sum : more;
    return column.lt(sides).select(sum, more);
  });
  columns.each(front.window - front.reach, (beyond) => {
    const column = plus(reached, beyond);
    rows.each(others, (i) => matrix.set(i, column, other(i, plus(column, 1))));
  });

  const strain = rows.foldReal(others, strainOfPivot(pivot, norm), (most, i) => {
    const load = multiplier(i)
      .size()
      .mulAdd(norm, loads.get(skipping(i, carried)).re);
    loads.set(i, new Num(load));
    return load.max(most);
  });
  return { strain, factor: pivot };
};

export const steps = { elimination: eliminate, reflections: reflect };
export type Method = keyof typeof steps;

/** The rows that `count` steps left, in the order of the steps. */
export interface PivotRows extends Columns {
  readonly count: number;
  readonly matrix: Pick<Matrix, "get">;
}

/**
 * The way back. It fills in the first `count` unknowns of `window` from the later ones and from those
 * of the spikes. Without a `side`, the right side is zero.
 */
export function substitute(
  { field, rows, columns }: Loops,
  { count, matrix, sides, spikes, reach }: PivotRows,
  { side, window, known }: { side?: number; window: Vector; known?: Vector },
): void {
  rows.each(count, (back) => {
    const row = minus(count - 1, back);
    const value = side === undefined ? field.make(() => field.real(0)) : matrix.get(row, side);
    const rest = columns.fold(spikes, value, (sum, i) =>
      sum.subMul(matrix.get(row, plus(sides, i)), known!.get(i)),
    );
    // The unknown that was found last comes last, so that the rest need not wait for it.
    const later = minus(reach - 1, row);
    const x = columns.fold(later, rest, (sum, i) => {
      const entry = matrix.get(row, minus(plus(later, sides + spikes - 1), i));
      return sum.subMul(entry, window.get(minus(reach - 1, i)));
    });
    window.set(row, x);
  });
}

/** Numbers of about one size and with no pattern, for the unknowns or the right side of a probe. */
export function probeEntry({ field }: Loops, i: Count): Num {
  const position = typeof i === "number" ? field.real(i) : i.to(field.type).broadcast(field.lanes);
  return new Num(position.add(Math.E).sqrt().reciprocal().add(Math.LN2));
}
