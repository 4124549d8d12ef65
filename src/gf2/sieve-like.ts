/**
 * Random matrices shaped like those of the number field sieve. A relation holds the ideal of rank j
 * a Poisson number of times with mean
 *
 *     L(j) = A / (j + j₀)^α + (B / C)·(1 − j / C)^γ,
 *
 * which fits the RSA-100 matrix of C ideals, and has a 1 there when that number is odd.
 */
import { checkInteger } from "../array/checks.ts";
import { BitMatrix } from "./bit-matrix.ts";
import { LinesBuilder, maxDimension } from "./lines.ts";
import { Random } from "./random.ts";

const head = { weight: 41.7, offset: 15.5, exponent: 1.14 };
const tail = { weight: 90.4, exponent: 1.16 };
/** Rows differ in weight by a log-normal factor of this deviation, and grow along the file. */
const spread = 0.65;
const drift = 0.6;
/** Filtering merges no further than this, and msieve refuses rows of over 1,000 entries. */
const largestFactor = 8;

export interface SieveLikeOptions {
  rows: number;
  /** By default 200 fewer than the rows, or a fifth fewer in a small matrix. */
  columns?: number;
  /** The mean number of ones in a row; 100 by default, and at most a quarter of the columns. */
  weight?: number;
  seed?: number;
}

export class SieveLaw {
  readonly rows: number;
  readonly columns: number;
  readonly #seed: number;
  /** The integral of the first term at both ends, up to a factor, and that term's share of all. */
  readonly #headPowers: number[];
  readonly #headShare: number;
  /** Draws for a row of the mean weight. Some cancel. */
  readonly #draws: number;

  constructor(options: SieveLikeOptions) {
    const rows = (this.rows = checkInteger(options.rows, "rows", 8, maxDimension));
    const { columns = rows - Math.min(200, Math.ceil(rows / 5)), seed = 1 } = options;
    this.columns = checkInteger(columns, "columns", 4, maxDimension);
    const heaviest = Math.min(Math.floor(columns / 4), 10_000);
    const { weight = Math.min(100, heaviest) } = options;
    checkInteger(weight, "weight", 1, heaviest);
    this.#seed = checkInteger(seed, "seed");
    this.#headPowers = [0, columns].map((rank) => (rank + head.offset) ** (1 - head.exponent));
    const headMass =
      (head.weight * (this.#headPowers[0] - this.#headPowers[1])) / (head.exponent - 1);
    this.#headShare = headMass / (headMass + tail.weight / (tail.exponent + 1));
    this.#draws = this.#drawsFor(weight);
  }

  /** Adds row `row` as the next line. It depends on no other row. */
  addRow(builder: LinesBuilder, row: number): void {
    this.#addRow(builder, row, this.#draws);
  }

  #addRow(builder: LinesBuilder, row: number, meanDraws: number): void {
    const random = new Random(this.#seed, row);
    const normal =
      Math.sqrt(-2 * Math.log(random.fraction())) * Math.cos(2 * Math.PI * random.fraction());
    const factor =
      Math.exp(spread * normal - spread ** 2 / 2) * (1 + drift * (row / this.rows - 0.5));
    const draws = Math.round(meanDraws * Math.min(factor, largestFactor));
    for (let i = 0; i < draws; i++) builder.add(this.#ideal(random));
    // Filtering leaves no ideal in fewer than three relations, so the lightest get three more.
    const { columns, rows } = this;
    for (const multiplier of [1, 7919, 104_729]) {
      const ideal = (row * multiplier + multiplier) % rows;
      if (ideal < columns && ideal > 0.75 * columns) builder.add(ideal);
    }
    builder.cancelRepeats();
    builder.endLine();
  }

  /** By the inverse of each term's distribution. */
  #ideal(random: Random): number {
    const { columns } = this;
    const [isHead, u] = [random.fraction() < this.#headShare, random.fraction()];
    const [first, last] = this.#headPowers;
    const rank = isHead
      ? root(first + (last - first) * u, 1 - head.exponent) - head.offset
      : columns * (1 - root(u, tail.exponent + 1));
    return Math.max(0, Math.min(columns - 1, Math.floor(rank)));
  }

  /** Scales the draws until a sample of rows has the right mean weight. */
  #drawsFor(weight: number): number {
    let draws = weight;
    for (let round = 0; round < 6; round++) {
      const sample = new LinesBuilder();
      const count = Math.min(this.rows, Math.ceil(200_000 / weight));
      for (let i = 0; i < count; i++)
        this.#addRow(sample, Math.floor((i * this.rows) / count), draws);
      draws *= (weight * count) / Math.max(1, sample.finish(this.columns).entries);
    }
    return draws;
  }
}

/** Faster than a power. */
function root(value: number, degree: number): number {
  return Math.exp(Math.log(value) / degree);
}

/** A random matrix with the shape of a sieve's: a row for each relation, and its left kernel wanted. */
export function sieveLikeMatrix(options: SieveLikeOptions): BitMatrix {
  const law = new SieveLaw(options);
  const builder = new LinesBuilder();
  for (let row = 0; row < law.rows; row++) law.addRow(builder, row);
  return new BitMatrix(builder.finish(law.columns), "rows", "left");
}
