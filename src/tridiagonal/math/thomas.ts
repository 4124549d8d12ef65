/**
 * Elimination without pivoting, which turns row j into x[j] + near·x[j+1] = value. It is stable
 * while the multipliers stay small, so each sweep watches them and says whether it may be trusted.
 */
import type { Bool, Expr, Float, Variable } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { precisionOf, type Field, type Num, type Real } from "./numbers.ts";
import type { Pair } from "./pairs.ts";
import type { Bundle, Row, RowVisitor, Strip } from "./strip.ts";

interface Eliminated {
  readonly near: Num;
  readonly value: Num;
}

interface Step extends Eliminated {
  readonly pivot: Num;
  /** The share of the row above that this one inherits, negated. */
  readonly carry: Num;
}

function eliminate(above: Eliminated, { lower, diagonal, upper, rhs }: Row): Step {
  const pivot = diagonal.subMul(lower, above.near);
  const inverse = pivot.reciprocal();
  const value = rhs.subMul(lower, above.value).mul(inverse);
  return { near: upper.mul(inverse), value, pivot, carry: lower.mul(inverse) };
}

/** Whether growth has stayed within a limit, and the pivots far from overflow and underflow. */
class Stability {
  readonly #growth: Variable<Float>;
  readonly #largest: Variable<Float>;
  readonly #smallest: Variable<Float>;

  constructor(
    private readonly field: Field,
    private readonly limit: Real | number,
  ) {
    this.#growth = field.k.variable(field.real(0));
    this.#largest = field.k.variable(field.real(1));
    this.#smallest = field.k.variable(field.real(1));
  }

  /** A NaN passes, and reaches the solution. */
  note({ pivot }: Step, growth: Real): void {
    this.#growth.update((most) => growth.max(most));
    this.#largest.update((most) => pivot.size().max(most));
    this.#smallest.update((least) => pivot.size().min(least));
  }

  isLost(): Expr<Bool> {
    const huge = 2 ** (precisionOf(this.field.type).maxExponent - 26);
    const isExtreme = this.#largest
      .get()
      .gt(huge)
      .or(this.#smallest.get().lt(1 / huge));
    return this.#growth.get().gt(this.limit).or(isExtreme).any();
  }
}

/**
 * The way down lines that start after a zero. Returns whether every row passed on at most `limit`
 * of its neighbours' influence, in either direction.
 */
export function tryThomas(strip: Strip, limit: Real): Expr<Bool> {
  const stability = new Stability(strip.field, limit.mul(limit));
  const watch = (step: Step): void =>
    stability.note(step, step.near.squaredModulus().max(step.carry.squaredModulus()));
  sweepDown(
    strip,
    () => strip.field.constant(0),
    watch,
    () => stability.isLost(),
  );
  return stability.isLost().not();
}

/** The way down lines that start after the known value `before`. */
export function sweepDown(
  strip: Strip,
  before: (bundle: Bundle) => Num,
  watch?: (step: Step) => void,
  isFutile?: () => Expr<Bool>,
): void {
  const state = strip.carry((bundle) => ({ near: strip.field.constant(0), value: before(bundle) }));
  strip.down((row, cell, bundle) => {
    const step = eliminate(state.get(bundle), row);
    state.set(bundle, step);
    cell.set("near", step.near);
    cell.set("value", step.value);
    watch?.(step);
  }, isFutile);
}

/** The way back, from the known value `after`. */
export function sweepUp(strip: Strip, after: (bundle: Bundle) => Num, findings: Findings): void {
  const state = strip.carry((bundle) => ({ x: after(bundle) }));
  strip.up((cell, bundle) => {
    const x = cell.get("value").subMul(cell.get("near"), state.get(bundle).x);
    state.set(bundle, { x });
    return x;
  });
  // Whatever is not finite spreads to every row above it.
  strip.eachBundle((bundle) => findings.report("notFinite", state.get(bundle).x.isFinite().not()));
}

/** Weak dominance gives growth 1. The rest allows for rounding, and is harmless over one block. */
const splitGrowthLimit = 1 + 2 ** -10;

/**
 * The Thomas split: reduces each line to a pair, if it is stable to. Two equations go down:
 *
 *     x[j] + near·x[j+1] + spike·x[s−1] = value
 *     x[s] + reach·x[j+1] + echo·x[s−1] = start
 */
export function trySplit(
  strip: Strip,
  findings: Findings,
): { isStable: Expr<Bool>; pairOf: (bundle: Bundle) => Pair } {
  // Just over 1. A margin of dominance too small to survive rounding would otherwise leave the
  // pairs of a nonsingular matrix exactly singular.
  const unit = 1 + 2 * precisionOf(strip.field.type).roundoff;
  const [zero, one, minusOne] = [0, unit, -1].map((value) => strip.field.constant(value));
  const stability = new Stability(strip.field, splitGrowthLimit);
  const watchChains = findings.watchChains(strip);
  const state = strip.carry(() => ({
    ...{ near: zero, spike: minusOne, value: zero },
    ...{ reach: minusOne, echo: zero, start: zero },
  }));
  const visit: RowVisitor = (row, _, bundle, around) => {
    const above = state.get(bundle);
    const step = eliminate(above, row);
    const spike = above.spike.mul(step.carry).neg().flushed();
    state.set(bundle, {
      ...step,
      spike,
      reach: above.reach.mul(step.near).neg().flushed(),
      echo: above.echo.subMul(above.reach, spike),
      start: above.start.subMul(above.reach, step.value),
    });
    stability.note(step, step.near.modulus().add(spike.modulus()));
    watchChains(row, bundle, around);
  };
  strip.down(visit, () => stability.isLost());
  const pairOf = (bundle: Bundle): Pair => {
    const { near, spike, value, reach, echo, start } = state.get(bundle);
    return [
      { before: echo, first: one, after: reach, value: start },
      { before: spike, last: one, after: near, value },
    ];
  };
  return { isStable: stability.isLost().not(), pairOf };
}
