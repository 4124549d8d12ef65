/**
 * Kernels that look at each equation by itself, on a CPU and in float64. Each may write a number for
 * the equation, and may measure it. The largest measure of each run of rows is noted.
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { isComplex } from "../../array/dtype.ts";
import { launch, type Launch, type Reference } from "../../device/index.ts";
import { buffer, defineKernel, f64, family, floatOf, index, u32 } from "../../kernel/index.ts";
import type { Bool, Expr, F64, Float, Index, U32 } from "../../kernel/index.ts";
import { threadsFor } from "../cpu/tiling.ts";
import { eachSystem, lineArguments, lineParameters, shareOfGroup } from "../groups.ts";
import { sumOfProducts } from "../math/compensated.ts";
import { balanceTolerance } from "../math/findings.ts";
import { couplingOf, partsOfRow } from "../math/lopsided.ts";
import { Field, modulusOf, Num, precisionOf, scaleFor, type Real } from "../math/numbers.ts";
import { countOf } from "../systems.ts";
import { blockEntryAt, diagonalNamesOf, rowInArrays } from "./systems.ts";
import type { BandKind, BandSystems } from "./systems.ts";

interface Equation {
  /** From the left. Those outside the matrix are zero. */
  readonly entries: readonly Num[];
  /** The place of the diagonal among them, where blocks are 1 × 1. */
  readonly middle: number;
  /** The precision in which the arrays hold them. */
  readonly stored: Float;
  /** Those of its system. */
  readonly rows: Expr<Index>;
  /** Differs between the equations of a system. */
  readonly number: Expr<U32>;
  /** The numbers of `rhs` that the entries multiply. */
  readonly unknowns: () => Num[];
  /** The equation's own number in an array. */
  readonly own: (name: "rhs" | "out") => Num;
}

interface Outcome {
  readonly written?: Num;
  readonly measure?: Real;
}

function total(sizes: readonly Real[]): Real {
  return sizes.reduce((sum, size) => sum.add(size));
}

function sizeOf(entries: readonly Num[]): Real {
  return entries.map((entry) => entry.size()).reduce((a, b) => a.max(b));
}

/** A power of two with which no sum over the entries overflows. */
function safeScale(entries: readonly Num[]): Real {
  return scaleFor(sizeOf(entries)).mul(2 ** -7);
}

/** In more than working precision. */
function productOf({ entries, stored, unknowns }: Equation): Num {
  const x = unknowns();
  if (stored !== f64) return entries.map((entry, i) => entry.mul(x[i])).reduce((a, b) => a.add(b));
  const scale = safeScale(entries);
  const scaled = entries.map((entry) => entry.scale(scale));
  return sumOfProducts(scaled, x).div(new Num(scale));
}

/** Infinite if either is not finite. */
function distance(one: Num, other: Num): Real {
  const gap = one.sub(other);
  return gap.isFinite().select(modulusOf(gap), Infinity);
}

function residualOf(equation: Equation): Real {
  return distance(productOf(equation), equation.own("out"));
}

function couplingIn({ entries, middle }: Equation): Real[] {
  const [own, ...sides] = partsOfRow(middle, entries).map(sizeOf);
  return couplingOf(own, sides);
}

/** At least (Σ |entry|)², with no root taken. */
function squaredSum(entries: readonly Num[]): Real {
  if (entries[0].im !== undefined)
    return total(entries.map((entry) => entry.squaredModulus())).mul(entries.length);
  const sum = total(entries.map((entry) => entry.size()));
  return sum.mul(sum);
}

/** Far beyond the rounding of either precision, and so beyond any chain of balanced rows. */
const dominanceMargin = 1 + 2 ** -16;
/** With squares within this of 1, no pivot of a dominant matrix leaves the range of either precision. */
const dominanceRange = 2 ** 200;

const surveys = {
  /** Writes A·x for x in `rhs`. Measures x, as infinite if the product is not finite. */
  product(equation: Equation): Outcome {
    const written = productOf(equation).to(equation.stored).to(f64);
    const size = modulusOf(equation.own("rhs"));
    return { written, measure: written.isFinite().select(size, Infinity) };
  },

  /** Measures how far `out` is from `rhs`. */
  gap: ({ own }: Equation): Outcome => ({ measure: distance(own("out"), own("rhs")) }),

  /** Measures how far A·x is from `out`, for x in `rhs`. */
  residual: (equation: Equation): Outcome => ({ measure: residualOf(equation) }),

  /** The same, with the equation scaled to size 1. */
  scaledResidual: (equation: Equation): Outcome => ({
    measure: residualOf(equation).div(sizeOf(equation.entries)),
  }),

  /** Measures the sum of the sizes of the terms of A·x, for x in `rhs`. */
  terms({ entries, unknowns }: Equation): Outcome {
    return { measure: total(unknowns().map((x, i) => x.size().mul(entries[i].size()))) };
  },

  /** These measure what `couplingOf` gives for a banded row. */
  coupling: (equation: Equation): Outcome => ({ measure: couplingIn(equation)[0] }),
  inverseCoupling: (equation: Equation): Outcome => ({ measure: couplingIn(equation)[1] }),

  /** Writes a right side with no pattern, about as large as the equation. */
  random({ entries, number }: Equation): Outcome {
    const mix = (x: Expr<U32>, factor: number): Expr<U32> => x.xor(x.shr(15)).mul(factor);
    const bits = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d].reduce(mix, number.add(1));
    return { written: new Num(sizeOf(entries).mul(bits.to(f64).mul(2 ** -32))) };
  },

  /** Measures 0 if the entries sum to zero but for their rounding, and otherwise infinity. */
  imbalance({ entries, stored }: Equation): Outcome {
    const scale = safeScale(entries);
    const scaled = entries.map((entry) => entry.scale(scale));
    const tolerance = (balanceTolerance / 2) * precisionOf(stored).roundoff;
    const slack = total(scaled.map((entry) => entry.modulus())).mul(tolerance);
    const sum = scaled.reduce((sofar, entry) => sofar.add(entry));
    return { measure: sum.modulus().le(slack).select(scale.constant(0), Infinity) };
  },

  /** Measures 0 if a banded row is clearly dominant, and otherwise infinity. */
  weakness({ entries, middle }: Equation): Outcome {
    const own = entries[middle].squaredModulus();
    const least = squaredSum(entries.toSpliced(middle, 1)).mulAdd(
      dominanceMargin,
      1 / dominanceRange,
    );
    const isDominant = own.gt(least).and(own.lt(dominanceRange));
    return { measure: isDominant.select(own.constant(0), Infinity) };
  },

  /** Measures the sum of the moduli in a banded row. In a ring of few rows, entries share a place and add up. */
  norm({ entries, rows }: Equation): Outcome {
    const zero = entries[0].constant(0);
    const isWholeLaps = (distance: number): Expr<Bool> => rows.constant(distance).rem(rows).eq(0);
    const sizes = entries.map((own, first) => {
      const place = entries
        .slice(first + 1)
        .reduce((sum, entry, gap) => sum.add(Num.select(isWholeLaps(gap + 1), entry, zero)), own);
      return rows.gt(first).select(modulusOf(place), 0);
    });
    return { measure: total(sizes) };
  },
};

export type EquationSurvey = keyof typeof surveys;

const rowsPerRun = 4096;

/** The notes of one system. */
export function runsOf(rows: number): number {
  return ceilDiv(rows, rowsPerRun);
}

const surveyKernel = family("survey of equations", (survey: EquationSurvey, kind: BandKind) => {
  const { dtype, band } = kind;
  const names = diagonalNamesOf(band);
  const own = { notes: buffer(f64), beyond: buffer(floatOf(dtype)), runs: index, seed: u32 };
  const parameters = { ...lineParameters(dtype, names), ...own, systems: index };
  return defineKernel({ name: `equations_${survey}`, parameters }, (k, given) => {
    const stored = new Field(k, dtype);
    const wide = new Field(k, isComplex(dtype) ? "complex128" : "float64");
    const system = k.group.div(given.runs);
    const share = shareOfGroup(k, given, system, names);
    const [start, line] = [k.group.rem(given.runs).mul(rowsPerRun), k.constant(index, 0)];
    const eachEntry = (get: (which: number, j: number) => Num): Num[] =>
      names.flatMap((_, which) => tabulate(band.block, (j) => get(which, j).to(f64)));
    const unknownAt = (row: Expr<Index>, by: number, j: number): Num => {
      const at = row.add(by);
      const inside = (): Num => stored.load(blockEntryAt(share, "rhs", { row: at, line }, [0, j]));
      const outside = (): Num => {
        const place = (by < 0 ? at : at.sub(share.rows)).add(band.lower);
        const element = place.mulAdd(given.systems, system).mulAdd(band.block, j);
        return stored.load(given.beyond.at(element.mul(stored.parts)));
      };
      if (by === 0) return inside();
      return stored.branch(by < 0 ? at.ge(0) : at.lt(share.rows), inside, outside);
    };
    const largest = k.variable(wide.real(0));
    /** Returns whether it wrote. */
    const visit = (row: Expr<Index>, i: Expr<Index> | number): boolean => {
      const stated = rowInArrays(stored, band, share, { row, line });
      const placeIn = (name: "rhs" | "out"): typeof given.beyond =>
        blockEntryAt(share, name, { row, line }, [0, i]);
      const { written, measure }: Outcome = surveys[survey]({
        entries: eachEntry((which, j) => stated.entry(which, i, j)),
        middle: band.lower,
        stored: stored.type,
        rows: share.rows,
        number: row.mulAdd(band.block, i).to(u32).add(given.seed.shl(20)),
        unknowns: () => eachEntry((which, j) => unknownAt(row, which - band.lower, j)),
        own: (name) => stored.load(placeIn(name)).to(f64),
      });
      if (written !== undefined) stored.store(placeIn("out"), written.to(stored.type));
      if (measure !== undefined) largest.update((most) => measure.max(most));
      return written !== undefined;
    };
    k.loop(start, start.add(rowsPerRun).min(share.rows), (row) => {
      let writes = false;
      if (band.block === 1) writes = visit(row, 0);
      else k.loop(0, band.block, (i) => void (writes = visit(row, i)));
      if (!writes) k.when(largest.get().eq(Infinity), () => k.break());
    });
    given.notes.store(k.group, largest.get() as Expr<F64>);
  });
});

export interface SurveyPlaces {
  /** `runsOf(rows)` numbers for each system. */
  readonly notes: Reference;
  /** The unknowns before the first row and after the last: by row, then system, then place in a block. */
  readonly beyond: Reference;
}

export function surveyLaunch(
  survey: EquationSurvey,
  systems: BandSystems,
  own: SurveyPlaces & { seed: number },
  threads: number,
): Launch {
  const { dtype, band, rows, batch, places } = systems;
  const [runs, count] = [runsOf(rows.length), countOf(batch)];
  const grid = {
    groups: count * runs,
    threads: threadsFor(dtype, count * rows.length * band.block ** 2, threads),
  };
  const args = { ...lineArguments(eachSystem(systems), places), ...own, runs, systems: count };
  return launch(surveyKernel(survey, { dtype, band }), grid, args);
}
