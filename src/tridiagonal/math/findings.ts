/** What kernels tell the host about a solve. Each finding is one word, which they set to 1. */
import { hasThreadGroups, i32, u32, u64 } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, I32, Lanes, U32, U64 } from "../../kernel/index.ts";
import { Num, precisionOf, scaleFor, type Real } from "./numbers.ts";
import type { Bundle, Cell, Locator, Row, Side, Strip, Surroundings } from "./strip.ts";

export const finding = {
  /** Some unknown is not finite. Zero pivots and non-finite inputs all end that way. */
  notFinite: 0,
  /** Some row could be the first of a singular chain; see `singular.ts`. */
  opensChain: 1,
  /** Some row could be the last of one. */
  closesChain: 2,
  /** The matrix is not dominant enough for the method tried, and the output is incomplete. */
  declined: 3,
  /** Some unknown exceeds `largeSize`. That is no failure, but what is made of it may overflow. */
  large: 4,
  /** Some unknown is so much larger than the right side that it may be all rounding error. */
  growth: 5,
  /** Some matrix may be singular to working precision, whatever its right side. */
  smallPivot: 6,
  /** Some row is lopsided, so that scaling it may have cost digits; see `lopsided.ts`. */
  lopsided: 7,
  /** From here on, a bit for every `rowsPerMark` positions says where growth or a small pivot was found. */
  marks: 8,
} as const;
export const findingCount = Object.keys(finding).length;
export const rowsPerMark = 256;

/** So far under the largest float32 that no transform of smaller numbers can overflow. */
export const largeSize = 2 ** 64;

/** A row is balanced when |diagonal| = |lower| + |upper| to within this many units of roundoff. */
export const balanceTolerance = 4;

/** Whoever clears a bit that was set goes round again, so it ends up set. */
export function setAtomically(k: Builder, word: Buffer<I32>, bit: Expr<I32>): void {
  const hasCleared = (): Expr<Bool> => word.atomicXor(0, bit).and(bit).ne(0);
  k.while(hasCleared, () => {});
}

export class Findings {
  /** Whoever shifts the diagonal answers for singular matrices, and needs no `watchesMatrix`. */
  constructor(
    readonly k: Builder,
    private readonly words: Buffer<I32>,
    readonly watchesMatrix = true,
  ) {}

  report(what: keyof typeof finding, where: Lanes<Bool>): void {
    // Cores that only read a word can all keep it in their caches.
    this.k.when(where.any(), () => this.unless(what, () => this.words.store(finding[what], 1)));
  }

  /** Reports, and marks the position of each lane in which it holds. */
  doubt(what: "growth" | "smallPivot", where: Lanes<Bool>, locate: Locator): void {
    const { k, words } = this;
    if (!this.watchesMatrix) return;
    k.when(where.any(), () => {
      this.report(what, where);
      const one = k.constant<U32 | U64>(where.type.bytes === 8 ? u64 : u32, 1, where.lanes);
      const flags = where.select(one, 0).unpack();
      const lanes = flags.map((flag, lane) => flag.to(i32).shl(lane)).reduce((a, b) => a.or(b));
      k.loop(0, where.lanes, (lane) => {
        const mark = locate(lane).div(rowsPerMark);
        const word = words.at(mark.shr(5).add(finding.marks));
        const bit = lanes.shr(lane.to(i32)).and(1).shl(mark.and(31).to(i32));
        k.when(word.load(0).and(bit).ne(bit), () => setAtomically(k, word, bit));
      });
    });
  }

  has(what: keyof typeof finding): Expr<Bool> {
    return this.words.load(finding[what]).ne(0);
  }

  /** Spares work that a finding makes futile. On a GPU, looking would race with its report. */
  unless(what: keyof typeof finding, work: () => void): void {
    if (hasThreadGroups(this.k.target)) work();
    else this.k.when(this.has(what).not(), work);
  }

  suspectChain(where: Lanes<Bool>): void {
    this.report("opensChain", where);
    this.report("closesChain", where);
  }

  /** A ring of balanced rows has no first or last, but a singular one ends in a small pivot. */
  checkRing(lastPivot: Real): void {
    this.suspectChain(lastPivot.lt(precisionOf(lastPivot.type).roundoff ** 0.3));
  }

  /** Goes up a strip as `up` does, and reports an unknown that is too large at any row. */
  watchUp(
    strip: Strip,
    body: (cell: Cell, bundle: Bundle) => Num,
    boundOf?: (bundle: Bundle) => Real,
  ): void {
    const largest = this.k.variable(strip.field.real(0));
    const isBounded = this.watchesMatrix && boundOf !== undefined;
    const lines = isBounded ? strip.carry(() => ({ most: strip.field.constant(0) })) : undefined;
    strip.up((cell, bundle) => {
      const x = body(cell, bundle);
      largest.update((most) => x.size().max(most));
      lines?.set(bundle, { most: new Num(x.size().max(lines.get(bundle).most.re)) });
      return x;
    });
    if (isBounded) {
      strip.eachBundle((bundle) => {
        this.doubt("growth", lines!.get(bundle).most.re.gt(boundOf(bundle)), strip.locate(bundle));
      });
    }
    this.report("large", largest.get().gt(largeSize));
    this.report("notFinite", largest.get().eq(Infinity));
  }

  /** Returns the check, for each row on a strip's way down, for the ends of singular chains. */
  watchChains(strip: Strip): (row: Row, bundle: Bundle, around: () => Surroundings) => void {
    if (!this.watchesMatrix) return () => {};
    const [zero, one] = [0, 1].map((value) => strip.field.constant(value));
    const previous = strip.carry(() => ({ upper: strip.upperAbove ?? zero }));
    // Written only near a cut, so its `lower` is zero just when the row above has none.
    const lastChecked = strip.carry(() => ({ lower: one, diagonal: zero }));
    return (row, bundle, around) => {
      const above = { ...lastChecked.get(bundle), ...previous.get(bundle) };
      previous.set(bundle, row);
      const isNearCut = row.lower.size().min(row.upper.size()).min(above.lower.size()).eq(0);
      this.k.when(isNearCut.any(), () => {
        this.#checkCut(row, above);
        for (const side of ["lower", "upper"] as const) this.#checkColumn(row, side, around());
        lastChecked.set(bundle, row);
      });
    };
  }

  /** A zero `lower` may end a chain at the column before, and a zero `upper` start one after. */
  #checkColumn(row: Row, side: Side, around: Surroundings): void {
    const what = side === "lower" ? "closesChain" : "opensChain";
    const [opposite, step] = side === "lower" ? (["upper", -1] as const) : (["lower", 1] as const);
    const isCut = row[side].size().eq(0);
    const check = (): void => {
      const isBalanced = balances(around.entry("diagonal", step), around.entry(opposite, 2 * step));
      this.report(what, isCut.and(isBalanced));
    };
    // A column on another rank, or round the ring, is left to the host.
    const assume = (): void => this.report(what, around.isJoined(side));
    this.k.when(isCut.any().and(around.counts(side)), () => {
      this.k.when(around.reaches(side), check, assume);
    });
  }

  #checkCut({ lower, diagonal, upper }: Row, above: Omit<Row, "rhs">): void {
    const [isFirst, isLast] = [lower.size().eq(0), upper.size().eq(0)];
    const [startsRows, endsRows] = [
      isFirst.and(balances(diagonal, upper)),
      isLast.and(balances(diagonal, lower)),
    ];
    const startsColumns = above.lower.size().eq(0).and(balances(above.diagonal, lower));
    // A rank of one row cannot see the start of a chain of columns, so its end stands for both.
    const endsColumns = isLast.and(balances(diagonal, above.upper)).and(endsRows.not());
    this.report("opensChain", startsRows.or(startsColumns).or(endsColumns));
    this.report("closesChain", endsRows.or(endsColumns));
  }
}

/** Whether |diagonal| is the sum of the others' moduli, a little more leniently than on the host. */
export function balances(diagonal: Num, ...others: Num[]): Lanes<Bool> {
  const scale = scaleFor(diagonal.size());
  const modulus = diagonal.scale(scale).modulus();
  const slack = modulus.mul(2 * balanceTolerance * precisionOf(modulus.type).roundoff);
  const excess = others.reduce((left, entry) => left.sub(entry.scale(scale).modulus()), modulus);
  return excess.abs().le(slack);
}
