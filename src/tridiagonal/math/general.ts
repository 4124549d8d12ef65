/**
 * The sweeps that are stable for every matrix: partial pivoting for whole systems, and rotations
 * for blocks, where pivoting is not. Both scale each row first. On taking in row j, both leave
 * x[j−1] + near·x[j] + far·x[j+1] = value in its cell.
 */
import type { Bool, Lanes } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { boundOn, checkLastPivot, GrowthWatch } from "./growth.ts";
import { checkLopsided } from "./lopsided.ts";
import { Num, precisionOf, scaleFor, type Field, type Real } from "./numbers.ts";
import { angleOf, beforeSeam, rotate } from "./pairs.ts";
import type { Angle, SizedEnds, Ends, Equation, Pair, Reduced } from "./pairs.ts";
import {
  inRegisters,
  recordOf,
  rowNames,
  type Bundle,
  type Cell,
  type Row,
  type Strip,
} from "./strip.ts";

function sizeOf(row: Row): Real {
  return row.lower.size().max(row.upper.size()).max(row.diagonal.size());
}

/** The row, scaled exactly so that its largest coefficient is near 1. */
function equilibrated(row: Row): Row {
  const size = sizeOf(row);
  const scale = scaleFor(size);
  // An infinite diagonal would yield a plausible zero; 0·∞ turns the unknown into a NaN.
  const rhsScale = size.mulAdd(0, scale);
  return recordOf(rowNames, (name) => row[name].scale(name === "rhs" ? rhsScale : scale));
}

function substitute(
  strip: Strip,
  endsOf: (bundle: Bundle) => Pick<Ends, "last" | "after">,
  findings: Findings,
  rhsSizeOf?: (bundle: Bundle) => Num,
): void {
  const state = strip.carry((bundle) => {
    const { last, after } = endsOf(bundle);
    return { here: last, below: after };
  });
  const solveRow = (cell: Cell, bundle: Bundle): Num => {
    const { here, below } = state.get(bundle);
    const above = cell.get("value").subMul(cell.get("far"), below).subMul(cell.get("near"), here);
    state.set(bundle, { here: above, below: here });
    return here;
  };
  const boundOf =
    rhsSizeOf === undefined
      ? undefined
      : (bundle: Bundle): Real => boundOn(rhsSizeOf(bundle), "general");
  findings.watchUp(strip, solveRow, boundOf);
  strip.eachBundle((bundle) => {
    findings.report("notFinite", state.get(bundle).below.isFinite().not());
  });
}

/**
 * Rows swap only for a pivot this many times larger. A row that waits gathers the rounding errors
 * of all that pass it, each weighted by its multiplier, so a swap for little gain does harm.
 */
const swapGain = 2;

/**
 * Nor do they swap if the row's own diagonal outweighs what it would inherit. No scaling of rows or
 * columns changes that test, so a matrix that any scaling makes dominant keeps its order.
 */
function shouldSwap(waiting: Row, row: Row): Lanes<Bool> {
  const [pivot, rival] = [waiting.lower.size(), row.lower.size().mul(1 / swapGain)];
  const isSwamped = rival.mul(waiting.diagonal.size()).ge(pivot.mul(row.diagonal.size()));
  return rival.gt(pivot).and(isSwamped);
}

/** The pivots of scaled rows are never large, and seldom so small as to need the slow way. */
function reciprocalOfPivot(field: Field, pivot: Num): Num {
  if (field.parts === 1) return pivot.reciprocal();
  const isTiny = pivot.size().lt(1 / field.plainRange);
  return field.branch(
    isTiny.any(),
    () => pivot.reciprocal(),
    () => pivot.plainReciprocal(),
  );
}

/**
 * What taking in one row does to any right side. With f the row's own, times `scale`, and w that of
 * the row that waits, the cell's value is fromWaiting·w + fromOwn·f, and keep·w + take·f waits on.
 */
export const stepNames = [
  "scale",
  "fromWaiting",
  "fromOwn",
  "keep",
  "take",
  "near",
  "far",
] as const;
type PivotingStep = Record<(typeof stepNames)[number], Num>;

/** Steps in order: one for each row, and one more whose `keep` is the last pivot. */
export interface Journal {
  write(step: PivotingStep): void;
  read(): PivotingStep;
}

/** Solves whole systems that are not periodic. */
export function solveByPivoting(strip: Strip, findings: Findings, journal?: Journal): void {
  const [zero, one] = [0, 1].map((value) => strip.field.constant(value));
  const watchChains = findings.watchChains(strip);
  const growth = new GrowthWatch(strip, findings);
  const state = strip.carry(() => ({ lower: one, diagonal: zero, rhs: zero }));
  strip.down((given, cell, bundle, around) => {
    watchChains(given, bundle, around);
    const [waiting, row] = [{ ...state.get(bundle), upper: zero }, equilibrated(given)];
    const swaps = shouldSwap(waiting, row);
    const pivot = recordOf(rowNames, (name) => Num.select(swaps, row[name], waiting[name]));
    const other = recordOf(rowNames, (name) => Num.select(swaps, waiting[name], row[name]));
    const inverse = reciprocalOfPivot(strip.field, pivot.lower);
    growth.note(bundle, row.rhs.size(), inverse.size());
    // A true quotient and an unfused product, so that proportional real rows tend to cancel exactly.
    const multiplier =
      strip.field.parts === 1 ? other.lower.div(pivot.lower) : other.lower.mul(inverse);
    state.set(bundle, {
      lower: other.diagonal.sub(multiplier.mul(pivot.diagonal)),
      diagonal: other.upper.subMul(multiplier, pivot.upper),
      rhs: other.rhs.subMul(multiplier, pivot.rhs),
    });
    const [near, far] = [pivot.diagonal.mul(inverse), pivot.upper.mul(inverse)];
    cell.set("near", near);
    cell.set("far", far);
    cell.set("value", pivot.rhs.mul(inverse));
    journal?.write({
      scale: new Num(scaleFor(sizeOf(given))),
      near,
      far,
      fromWaiting: Num.select(swaps, zero, inverse),
      fromOwn: Num.select(swaps, inverse, zero),
      keep: Num.select(swaps, one, multiplier.neg()),
      take: Num.select(swaps, multiplier.neg(), one),
    });
  });
  growth.checkPivots();
  const endsOf = (bundle: Bundle): Pick<Ends, "last" | "after"> => {
    const { lower, rhs } = state.get(bundle);
    journal?.write(recordOf(stepNames, () => lower));
    checkLastPivot(findings, lower.size(), strip.locate(bundle), strip.rows);
    return { last: rhs.div(lower), after: zero };
  };
  substitute(strip, endsOf, findings, (bundle) => growth.rhsSizeOf(bundle));
}

/** Solves one bundle of systems by the steps that `solveByPivoting` wrote for their matrix. */
export function repeatPivoting(strip: Strip, findings: Findings, journal: Journal): void {
  const zero = strip.field.constant(0);
  const state = strip.carry(() => ({ waiting: zero }));
  strip.down((row, cell, bundle) => {
    const [step, { waiting }] = [journal.read(), state.get(bundle)];
    const own = row.rhs.scale(step.scale.re);
    state.set(bundle, { waiting: own.mul(step.take).subMul(step.keep.neg(), waiting) });
    cell.set("near", step.near);
    cell.set("far", step.far);
    cell.set("value", own.mul(step.fromOwn).subMul(step.fromWaiting.neg(), waiting));
  });
  const endsOf = (bundle: Bundle): Pick<Ends, "last" | "after"> => {
    return { last: state.get(bundle).waiting.div(journal.read().keep), after: zero };
  };
  substitute(strip, endsOf, findings);
}

/**
 * The two angles that gather p, q and then r in one place. None is large, since rows are scaled.
 * Unless p and q are both tiny, nothing needs scaling again, and neither root waits for the other.
 */
function anglesOf(field: Field, p: Num, q: Num, r: Num): [Angle, Angle] {
  const names = ["cosine", "sine", "nextCosine", "nextSine", "inverseLength"] as const;
  const found = inRegisters(
    field,
    recordOf(names, () => field.constant(0)),
  );
  const keep = ({ cosine, sine }: Angle, next: Angle): void => {
    const inverseLength = new Num(next.inverseLength);
    found.set({ cosine, sine, nextCosine: next.cosine, nextSine: next.sine, inverseLength });
  };
  const square = p.squaredModulus().add(q.squaredModulus());
  const scaled = (): void => {
    const first = angleOf(p, q);
    keep(first, angleOf(rotate({ left: p }, { left: q }, "left", first).pivot.left!, r));
  };
  const plain = (): void => {
    const nextSquare = square.add(r.squaredModulus());
    const length = square.sqrt();
    // 1/√s as √s·(1/s), so that the division need not wait for the root.
    const inverse = length.mul(square.reciprocal());
    const next = nextSquare.sqrt().mul(nextSquare.reciprocal());
    keep(
      { cosine: p.scale(inverse), sine: q.scale(inverse), inverseLength: inverse },
      { cosine: new Num(length.mul(next)), sine: r.scale(next), inverseLength: next },
    );
  };
  const tiny = 2 ** (-0.75 * precisionOf(field.type).maxExponent);
  field.k.when(square.lt(tiny).any(), scaled, plain);
  const { cosine, sine, nextCosine, nextSine, inverseLength } = found.get();
  // Only the second pivot is ever divided by.
  return [
    { cosine, sine, inverseLength: field.real(NaN) },
    { cosine: new Num(nextCosine.re), sine: nextSine, inverseLength: inverseLength.re },
  ];
}

/** Takes an equilibrated row into a pair whose first equation has no `after`, and keeps that form. */
function rotateIn(
  field: Field,
  pair: Pair,
  scaled: Row,
): { pair: Pair; solved: Equation; inversePivot: Real } {
  const { lower, diagonal, upper, rhs } = scaled;
  const angles = anglesOf(field, pair[0].last!, pair[1].last!, lower);
  const old = rotate(beforeSeam(pair[0]), beforeSeam(pair[1]), "left", angles[0]);
  const row = { left: lower, right: diagonal, after: upper, value: rhs };
  const { rest, solved } = rotate(old.pivot, row, "left", angles[1]);
  const top = { ...old.rest, last: old.rest.right?.flushed() };
  const fill = { before: rest.before?.flushed(), first: rest.first?.flushed() };
  return {
    pair: [top, { ...rest, ...fill, last: rest.right }],
    solved,
    inversePivot: angles[1].inverseLength,
  };
}

/** Reduces each line to a pair. It starts from that of no rows: last = before, after = first. */
export function reduceByRotations(strip: Strip, findings: Findings): (bundle: Bundle) => Reduced {
  const [zero, one, minusOne] = [0, 1, -1].map((value) => strip.field.constant(value));
  const watchChains = findings.watchChains(strip);
  const growth = new GrowthWatch(strip, findings);
  const states = [
    strip.carry(() => ({ before: minusOne, first: zero, last: one, value: zero })),
    strip.carry(() => ({ before: zero, first: minusOne, last: zero, after: one, value: zero })),
  ] as const;
  const pairOf = (bundle: Bundle): Pair => [states[0].get(bundle), states[1].get(bundle)];
  strip.down((given, _, bundle, around) => {
    watchChains(given, bundle, around);
    checkLopsided(findings, given, around);
    const row = equilibrated(given);
    const { pair, inversePivot } = rotateIn(strip.field, pairOf(bundle), row);
    growth.note(bundle, row.rhs.size(), inversePivot);
    states.forEach((state, which) => state.set(bundle, pair[which]));
  });
  growth.checkPivots();
  return (bundle) => ({ pair: pairOf(bundle), rhsSize: growth.rhsSizeOf(bundle) });
}

/** Solves each line between its known ends, by the same rotations. */
export function expandByRotations(
  strip: Strip,
  endsOf: (bundle: Bundle) => SizedEnds,
  findings: Findings,
): void {
  const [zero, one] = [0, 1].map((value) => strip.field.constant(value));
  const states = [
    strip.carry((bundle) => ({ last: one, value: endsOf(bundle).before })),
    strip.carry((bundle) => ({ last: zero, after: one, value: endsOf(bundle).first })),
  ] as const;
  strip.down((row, cell, bundle) => {
    const { pair, solved } = rotateIn(
      strip.field,
      [states[0].get(bundle), states[1].get(bundle)],
      equilibrated(row),
    );
    states.forEach((state, which) => state.set(bundle, pair[which]));
    cell.set("near", solved.right!);
    cell.set("far", solved.after!);
    cell.set("value", solved.value!);
  });
  substitute(strip, endsOf, findings, (bundle) => endsOf(bundle).rhsSize);
}
