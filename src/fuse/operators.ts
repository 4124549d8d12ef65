/** What each method of a formula's values computes in a kernel. */
import { atan2, elementary, floor, maximum, minimum, Num } from "../kernel/index.ts";
import type { Bool, Float, Lanes, Real } from "../kernel/index.ts";

/** A condition in each lane. A mask's lanes are as wide as the floats that were compared. */
export class Mask {
  constructor(
    readonly lanes: Lanes<Bool>,
    private readonly compared: Real,
  ) {}

  with(lanes: Lanes<Bool>): Mask {
    return new Mask(lanes, this.compared);
  }

  to(type: Float): Mask {
    if (type === this.compared.type || this.lanes.lanes === 1) return this;
    const flags = this.lanes.select(this.compared.constant(1), 0).to(type);
    return new Mask(flags.ne(0), flags);
  }
}

interface Rule {
  /** Whether the result is complex: if any argument is, unless this says otherwise. */
  readonly gives?: "real" | "complex";
  readonly refusesComplex?: boolean;
  /** Roughly, in the time of one addition; 1 unless given. */
  readonly cost?: number;
  /** The arguments have one precision and one number of lanes. */
  readonly compute: (...args: never[]) => Num | Mask;
}

function costly(compute: Rule["compute"]): Rule {
  return { compute, cost: 32 };
}

function ofReals(compute: (...args: Real[]) => Real): Rule {
  return {
    refusesComplex: true,
    compute: (...args: Num[]) => new Num(compute(...args.map(({ re }) => re))),
  };
}

function ordering(name: "lt" | "le" | "gt" | "ge"): Rule {
  return { refusesComplex: true, compute: (a: Num, b: Num) => new Mask(a.re[name](b.re), a.re) };
}

function equal(a: Num, b: Num): Mask {
  const isReal = (a.im ?? b.im) === undefined;
  const same = a.re.eq(b.re);
  return new Mask(isReal ? same : same.and(a.toComplex().im.eq(b.toComplex().im)), a.re);
}

const rules = {
  add: { compute: elementary.add },
  sub: { compute: elementary.sub },
  mul: { compute: elementary.mul },
  div: { compute: elementary.div, cost: 8 },
  sqrt: { compute: elementary.sqrt, cost: 8 },
  pow: costly(elementary.pow),
  exp: costly(elementary.exp),
  log: costly(elementary.log),
  sin: costly(elementary.sin),
  cos: costly(elementary.cos),
  tanh: costly(elementary.tanh),
  atan2: { ...ofReals(atan2), cost: 32 },
  floor: ofReals(floor),
  minimum: ofReals(minimum),
  maximum: ofReals(maximum),
  neg: { compute: (z: Num) => z.neg() },
  conj: { compute: (z: Num) => z.conjugate() },
  timesI: { gives: "complex", compute: (z: Num) => z.timesI() },
  re: { gives: "real", compute: (z: Num) => new Num(z.re) },
  im: { gives: "real", compute: (z: Num) => new Num(z.toComplex().im) },
  abs: { gives: "real", compute: (z: Num) => new Num(elementary.abs(z)) },
  abs2: { gives: "real", compute: (z: Num) => new Num(z.squaredModulus()) },
  angle: { gives: "real", compute: (z: Num) => new Num(elementary.angle(z)), cost: 32 },
  lt: ordering("lt"),
  le: ordering("le"),
  gt: ordering("gt"),
  ge: ordering("ge"),
  eq: { gives: "real", compute: equal },
  and: { compute: (a: Mask, b: Mask) => a.with(a.lanes.and(b.lanes)) },
  or: { compute: (a: Mask, b: Mask) => a.with(a.lanes.or(b.lanes)) },
  not: { compute: (a: Mask) => a.with(a.lanes.not()) },
  select: { compute: (condition: Mask, a: Num, b: Num) => Num.select(condition.lanes, a, b) },
} satisfies Record<string, Rule>;

export type Operator = keyof typeof rules;
export const operators: Readonly<Record<Operator, Rule>> = rules;
