/**
 * Random matrices shaped like those of the number field sieve. A relation holds the ideal of rank j
 * a Poisson number of times with mean
 *
 *     L(j) = A / (j + j₀)^α + (B / C)·(1 − j / C)^γ,
 *
 * which fits the RSA-100 matrix of C ideals, and has a 1 there when that number is odd.
 */
import { tabulate } from "../array/arithmetic.ts";
import { checkInteger } from "../array/checks.ts";
import { checkOptions } from "../call/index.ts";
import { BitMatrix } from "./bit-matrix.ts";
import { ListsBuilder, maxDimension, RepeatCanceller, type IndexLists } from "./index-lists.ts";
import { Random } from "./random.ts";

const head = { weight: 41.7, offset: 15.5, exponent: 1.14 };
const tail = { weight: 90.4, exponent: 1.16 };
/** Rows differ in weight by a log-normal factor of this deviation, and grow along the file. */
const spread = 0.65;
const drift = 0.6;
/** Filtering merges no further than this, and msieve refuses rows of over 1,000 entries. */
const largestFactor = 8;
/** Filtering leaves no ideal in fewer than three relations, so the lightest get three more. */
const lightest = { from: 0.75, multipliers: [1, 7919, 104_729] };
/** Ideals are drawn from this many equally likely ranges, and uniformly within each. */
const rangeBits = 11;

export interface SieveLikeOptions {
  rows: number;
  /** By default 200 fewer than the rows, or a fifth fewer in a small matrix. */
  columns?: number;
  /** The mean number of ones in a row; 100 by default, and at most a quarter of the columns. */
  weight?: number;
  seed?: number;
}

/** How likely each rank of ideal is in one draw. */
class IdealLaw {
  /** Where each range starts, and its length. */
  readonly #ranges = new Float64Array(2 << rangeBits);
  /** The integral of the first term at both ends, up to a factor, and that term's share of all. */
  readonly #headPowers: number[];
  readonly #headShare: number;

  constructor(private readonly columns: number) {
    const [first, last] = (this.#headPowers = [0, columns].map(headPower));
    const headMass = (head.weight * (first - last)) / (head.exponent - 1);
    const count = 2 ** rangeBits;
    const inHead = Math.round((count * headMass) / (headMass + tail.weight / (tail.exponent + 1)));
    this.#headShare = inHead / count;
    // By the inverse of each term's distribution.
    const headRank = (u: number): number =>
      root(first + (last - first) * u, 1 - head.exponent) - head.offset;
    const tailRank = (u: number): number => columns * (1 - root(1 - u, tail.exponent + 1));
    this.#cut(0, inHead, headRank);
    this.#cut(inHead, count - inHead, tailRank);
  }

  draw(random: Random): number {
    const range = 2 * (random.word() >>> (32 - rangeBits));
    const rank = this.#ranges[range] + this.#ranges[range + 1] * random.fraction();
    return Math.min(this.columns - 1, rank | 0);
  }

  /** The chance of a rank from `rank` on. */
  beyond(rank: number): number {
    const [first, last] = this.#headPowers;
    const ofHead = (headPower(rank) - last) / (first - last);
    const ofTail = (1 - rank / this.columns) ** (tail.exponent + 1);
    return this.#headShare * ofHead + (1 - this.#headShare) * ofTail;
  }

  #cut(first: number, count: number, rankAt: (share: number) => number): void {
    for (let i = 0, start = 0; i < count; i++) {
      const end = rankAt((i + 1) / count);
      this.#ranges[2 * (first + i)] = start;
      this.#ranges[2 * (first + i) + 1] = end - start;
      start = end;
    }
  }
}

function headPower(rank: number): number {
  return (rank + head.offset) ** (1 - head.exponent);
}

/** Faster than a power. */
function root(value: number, degree: number): number {
  return Math.exp(Math.log(value) / degree);
}

function rowFactor(normal: number): number {
  return Math.exp(spread * normal - spread ** 2 / 2);
}

export class SieveLaw {
  readonly rows: number;
  readonly columns: number;
  readonly #weight: number;
  readonly #seed: number;
  readonly #ideals: IdealLaw;
  readonly #repeats: RepeatCanceller;
  /** Draws for a row of the mean weight. Some cancel. */
  readonly #draws: number;

  constructor(options: SieveLikeOptions) {
    const rows = (this.rows = checkInteger(options.rows, "rows", 8, maxDimension));
    const { columns = rows - Math.min(200, Math.ceil(rows / 5)), seed = 1 } = options;
    this.columns = checkInteger(columns, "columns", 4, maxDimension);
    const heaviest = Math.min(Math.floor(columns / 4), 10_000);
    const { weight = Math.min(100, heaviest) } = options;
    this.#weight = checkInteger(weight, "weight", 1, heaviest);
    this.#seed = checkInteger(seed, "seed");
    this.#ideals = new IdealLaw(columns);
    this.#repeats = new RepeatCanceller(columns);
    const lightIdeals = Math.max(0, Math.min(columns, rows) - lightest.from * columns);
    this.#draws = this.#drawsFor(weight - (lightest.multipliers.length * lightIdeals) / rows);
  }

  /** The rows from `first` up to `end`, or every `step`-th of them. Each depends on no other. */
  lists(first = 0, end = this.rows, step = 1): IndexLists {
    const builder = new ListsBuilder((1.1 * this.#weight * (end - first)) / step);
    for (let row = first; row < end; row += step) this.#addRow(builder, row);
    return builder.finish(this.columns);
  }

  #addRow(builder: ListsBuilder, row: number): void {
    const { columns, rows } = this;
    const random = new Random(this.#seed, row);
    const normal =
      Math.sqrt(-2 * Math.log(random.fraction())) * Math.cos(2 * Math.PI * random.fraction());
    const factor = Math.min(rowFactor(normal) * (1 + drift * (row / rows - 0.5)), largestFactor);
    const draws = Math.floor(this.#draws * factor + random.fraction());
    for (let i = 0; i < draws; i++) builder.add(this.#ideals.draw(random));
    for (const multiplier of lightest.multipliers) {
      const ideal = (row * multiplier + multiplier) % rows;
      if (ideal < columns && ideal > lightest.from * columns) builder.add(ideal);
    }
    builder.endList(this.#repeats);
  }

  /** Scales the draws until the ideals that come up an odd number of times make the mean weight. */
  #drawsFor(weight: number): number {
    const bands: { ideals: number; decay: number }[] = [];
    for (let start = 0, end = 1; start < this.columns; start = end, end = Math.ceil(1.5 * end)) {
      const ideals = Math.min(end, this.columns) - start;
      const chance = (this.#ideals.beyond(start) - this.#ideals.beyond(start + ideals)) / ideals;
      bands.push({ ideals, decay: Math.log(Math.max(1e-9, 1 - 2 * chance)) });
    }
    const kinds = tabulate(9, (i) => i - 4).map((normal) => ({
      factor: Math.min(rowFactor(normal), largestFactor),
      share: Math.exp(-(normal ** 2) / 2) / Math.sqrt(2 * Math.PI),
    }));
    let draws = weight;
    for (let round = 0; round < 8; round++) {
      let mean = 0;
      for (const { factor, share } of kinds) {
        for (const { ideals, decay } of bands) {
          mean -= (share * ideals * Math.expm1(draws * factor * decay)) / 2;
        }
      }
      draws *= weight / mean;
    }
    return draws;
  }
}

/** A random matrix with the shape of a sieve's: a row for each relation, and its left kernel wanted. */
export function sieveLikeMatrix(options: SieveLikeOptions): BitMatrix {
  const checked = checkOptions(options, { rows: true, columns: true, weight: true, seed: true });
  return new BitMatrix(new SieveLaw(checked).lists(), "rows", "left");
}
