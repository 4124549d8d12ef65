/**
 * The dense product with GFNI, which multiplies 8 × 8 bit matrices, one to each word of a vector.
 * Operands are cut into such squares as they are loaded: a square is a word whose byte r is row r.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { affineBytes, concat, defineKernel, family, slice } from "../../kernel/index.ts";
import { transpose, u64, u8 } from "../../kernel/index.ts";
import type { Expr, Index, Lanes, U64 } from "../../kernel/index.ts";
import {
  multiplyParameters as parameters,
  tileOf,
  type Round,
  type TileShape,
} from "./multiply-tile.ts";

/** Byte b holds bit 7 − b. Multiplied by it, an upside-down square becomes a right-hand operand. */
const antidiagonal = 0x0102040810204080n;

/** Moves bytes between eight rows of `words` words and `words` · 8 / `lanes` vectors of squares. */
class Squares {
  readonly vectors: number;
  readonly #rowsPerVector: number;
  /** Byte shuffles within each vector, before and after the exchange between vectors. */
  readonly #before: number[];
  readonly #after: number[];

  constructor(
    private readonly words: number,
    lanes: number,
  ) {
    this.vectors = (8 * words) / lanes;
    const height = (this.#rowsPerVector = lanes / words);
    this.#before = tabulate(8 * lanes, (i) => (i % height) * 8 * words + Math.floor(i / height));
    this.#after = tabulate(8 * lanes, (i) => {
      const [square, row] = [Math.floor(i / 8), i % 8];
      return (Math.floor(row / height) * lanes + square) * height + (row % height);
    });
  }

  fromRows(rows: Lanes<U64>[]): Lanes<U64>[] {
    const height = this.#rowsPerVector;
    const joined = tabulate(this.vectors, (i) => concat(rows.slice(i * height, (i + 1) * height)));
    return shuffleBytes(transpose(shuffleBytes(joined, this.#before)), this.#after);
  }

  toRows(squares: Lanes<U64>[]): Lanes<U64>[] {
    const exchanged = transpose(shuffleBytes(squares, inverse(this.#after)));
    return shuffleBytes(exchanged, inverse(this.#before)).flatMap((joined) =>
      tabulate(this.#rowsPerVector, (row) => slice(joined, row * this.words, this.words)),
    );
  }
}

function shuffleBytes(vectors: Lanes<U64>[], picks: number[]): Lanes<U64>[] {
  return vectors.map((vector) => vector.bitcast(u8).shuffle(picks).bitcast(u64));
}

function inverse(permutation: number[]): number[] {
  return permutation.map((_, position) => permutation.indexOf(position));
}

export const multiplyByAffine = family("gf2 multiply by affine", (shape: TileShape) =>
  defineKernel({ name: "multiplyByAffine", parameters }, (k, p) => {
    const lanes = k.lanesOf(u64);
    const [squaresOfA, squaresOfB] = [new Squares(lanes, lanes), new Squares(shape.words, lanes)];
    const { vectors } = squaresOfB;
    // A strip is eight rows. The sums of a few strips fill half of the registers.
    const strips = Math.min(4, k.target.vectorRegisters / 2 / vectors);
    const [stripOfA, stripOfB] = [8 * lanes, 8 * shape.words];
    const left = k.local(u64, strips * stripOfA, "left");
    const right = k.local(u64, stripOfA * stripOfB, "right");
    const sums = k.local(u64, shape.rows * shape.words, "sums");
    const tile = tileOf(k, p, shape);

    /** Returns the bits that any of its vectors has. */
    const cutRight = (round: Round, strip: Expr<Index>): Lanes<U64> => {
      const rows = tabulate(8, (row) => round.rowOfB(strip.mul(8).add(7 - row)));
      for (const row of rows) row.prefetch(round.bAhead, { level: 2 });
      const loaded = rows.map((row) => row.load(0, shape.words));
      squaresOfB.fromRows(loaded).forEach((squares, vector) => {
        const operand = affineBytes(squares.constant(antidiagonal), squares);
        right.store(strip.mul(stripOfB).add(vector * lanes), operand);
      });
      return loaded.reduce((a, b) => a.or(b));
    };

    const cutLeft = (round: Round, firstRow: Expr<Index>): void => {
      k.loop(0, strips, (strip) => {
        const numbers = tabulate(8, (row) => firstRow.add(strip.mul(8)).add(row));
        const rows = numbers.map((row) => round.rowOfA(row));
        for (const row of rows) row.prefetch(round.aAhead, { level: 2 });
        if (shape.words === lanes)
          for (const row of numbers) tile.rowOfC(row).prefetch(0, { level: 2 });
        const loaded = rows.map((row) => row.load(0, lanes, { count: round.words }));
        squaresOfA.fromRows(loaded).forEach((squares, vector) => {
          left.store(strip.mul(stripOfA).add(vector * lanes), squares);
        });
      });
    };

    const multiplyStrips = (firstRow: Expr<Index>, depth: Expr<Index>): void => {
      const ownSums = sums.at(firstRow.mul(shape.words));
      const totals = tabulate(strips * vectors, (i) => k.variable(ownSums.load(i * lanes, lanes)));
      // Two products at a time, which one three-way exclusive or can add.
      const addPair = (first: Expr<Index>): void => {
        const pair = [first, first.add(1)];
        const factors = tabulate(strips, (strip) =>
          pair.map((inner) =>
            left
              .at(inner)
              .load(strip * stripOfA)
              .broadcast(lanes),
          ),
        );
        for (let vector = 0; vector < vectors; vector++) {
          const operands = pair.map((inner) =>
            right.at(inner.mul(stripOfB)).load(vector * lanes, lanes),
          );
          factors.forEach((factor, strip) => {
            const [even, odd] = operands.map((operand, i) => affineBytes(factor[i], operand));
            totals[strip * vectors + vector].update((total) => total.xor(even).xor(odd));
          });
        }
      };
      k.loop(0, depth, addPair, { step: 2 });
      totals.forEach((total, i) => ownSums.store(i * lanes, total.get()));
    };

    const addRound = (round: Round): void => {
      const depth = round.words.mul(8);
      const seen = k.variable(u64, 0, shape.words);
      k.loop(0, depth, (strip) => seen.update((bits) => bits.or(cutRight(round, strip))));
      const multiplyRows = (firstRow: Expr<Index>): void => {
        cutLeft(round, firstRow);
        multiplyStrips(firstRow, depth);
      };
      // The basis of a wide matrix's kernel is mostly blocks of zeros.
      k.when(seen.get().ne(0).any(), () =>
        k.loop(0, tile.rows, multiplyRows, { step: 8 * strips }),
      );
    };

    const finishStrip = (firstRow: Expr<Index>): void => {
      const ownSums = sums.at(firstRow.mul(shape.words));
      const rows = squaresOfB.toRows(tabulate(vectors, (i) => ownSums.load(i * lanes, lanes)));
      tile.finish(rows.map((sum, row) => [firstRow.add(row), 0, sum]));
    };

    const zero = k.constant(u64, 0, lanes);
    k.loop(0, tile.rows.mul(shape.words), (i) => sums.store(i, zero), { step: lanes });
    tile.eachRound(lanes, addRound);
    k.loop(0, tile.rows, finishStrip, { step: 8 });
  }),
);
