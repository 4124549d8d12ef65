/**
 * The dense product by the method of the four Russians, for GPUs and for CPUs without GFNI. Every
 * four rows of B become a table of their 16 sums, which a nibble of A then indexes.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { defineKernel, family, index, u64 } from "../../kernel/index.ts";
import type { Expr, Index, Lanes, U64 } from "../../kernel/index.ts";
import { vectorWords } from "../machine.ts";
import { multiplyParameters as parameters, tileOf, type TileShape } from "./multiply-tile.ts";

const nibblesPerWord = 16;

/** The sum of every subset of `rows`; bit i of the position says whether row i is in it. */
function subsetSums(zero: Lanes<U64>, rows: Lanes<U64>[]): Lanes<U64>[] {
  return rows.reduce((sums, row) => [...sums, ...sums.map((sum) => sum.xor(row))], [zero]);
}

export const multiplyByTables = family((shape: TileShape, groupSize: number) =>
  defineKernel({ name: "multiplyByTables", parameters, groupSize }, (k, p) => {
    const { words } = shape;
    const lanes = Math.min(words, vectorWords(k.target));
    const vectors = tabulate(words / lanes, (vector) => vector * lanes);
    // A group of many threads builds more tables at once, to give more of them work.
    const roundWords = groupSize > 1 ? 4 : 1;
    const tableWords = 16 * words;
    const tables = k.local(u64, roundWords * nibblesPerWord * tableWords, "tables");
    const sums = k.local(u64, shape.rows * words, "sums");
    const tile = tileOf(k, p, shape);
    const zero = k.constant(u64, 0, lanes);
    const shareOut = (count: Expr<Index>, body: (item: Expr<Index>) => void): void =>
      k.loop(k.thread.to(index), count, body, { step: groupSize });

    const buildTable = (table: Expr<Index>, firstRow: Expr<Index>): void => {
      for (const word of vectors) {
        const rows = tabulate(4, (row) => tile.rowOfB(firstRow.add(row)).load(word, lanes));
        const entries = tables.at(table.mul(tableWords));
        subsetSums(zero, rows).forEach((sum, entry) => entries.store(entry * words + word, sum));
      }
    };

    const lookUp = (row: Expr<Index>, bits: Expr<U64>, firstTable: Expr<Index>): void => {
      const ownTables = tables.at(firstTable.mul(tableWords));
      const ownSums = sums.at(row.mul(words));
      let totals = vectors.map((word) => ownSums.load(word, lanes));
      for (let nibble = 0; nibble < nibblesPerWord; nibble++) {
        const choice = bits.shr(4 * nibble).and(15);
        const entry = ownTables.at(choice.to(index).mul(words));
        const first = nibble * tableWords;
        totals = totals.map((total, i) => total.xor(entry.load(first + vectors[i], lanes)));
      }
      totals.forEach((total, i) => ownSums.store(vectors[i], total));
    };

    const round = (firstWord: Expr<Index>): void => {
      const depth = p.innerWords.sub(firstWord).min(roundWords);
      shareOut(depth.mul(nibblesPerWord), (table) => {
        buildTable(table, firstWord.mul(64).add(table.mul(4)));
      });
      k.barrier();
      shareOut(tile.rows, (row) => {
        const bits = tile.rowOfA(row).at(firstWord);
        k.loop(0, depth, (word) => lookUp(row, bits.load(word), word.mul(nibblesPerWord)));
      });
      k.barrier();
    };

    shareOut(tile.rows, (row) => {
      for (const word of vectors) sums.store(row.mul(words).add(word), zero);
    });
    k.loop(0, p.innerWords, round, { step: roundWords });
    shareOut(tile.rows, (row) => {
      tile.finish(vectors.map((word) => [row, word, sums.load(row.mul(words).add(word), lanes)]));
    });
  }),
);
