/**
 * The dense product by the method of the four Russians, for GPUs and for CPUs without GFNI. Every
 * four rows of B become a table of their 16 sums, which a nibble of A then indexes.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { defineKernel, family, index, u64 } from "../../kernel/index.ts";
import type { Expr, Index, Lanes, U64 } from "../../kernel/index.ts";
import { vectorWords } from "../machine.ts";
import {
  multiplyParameters as parameters,
  tileOf,
  type Round,
  type TileShape,
} from "./multiply-tile.ts";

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

    const buildTable = (round: Round, table: Expr<Index>): void => {
      const rows = tabulate(4, (row) => round.rowOfB(table.mul(4).add(row)));
      const entries = tables.at(table.mul(tableWords));
      for (const word of vectors) {
        const loaded = rows.map((row) => row.load(word, lanes));
        subsetSums(zero, loaded).forEach((sum, entry) => entries.store(entry * words + word, sum));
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

    const addRound = (round: Round): void => {
      shareOut(round.words.mul(nibblesPerWord), (table) => buildTable(round, table));
      k.barrier();
      shareOut(tile.rows, (row) => {
        const bits = round.rowOfA(row);
        k.loop(0, round.words, (word) => lookUp(row, bits.load(word), word.mul(nibblesPerWord)));
      });
      k.barrier();
    };

    shareOut(tile.rows, (row) => {
      for (const word of vectors) sums.store(row.mul(words).add(word), zero);
    });
    tile.eachRound(roundWords, addRound);
    shareOut(tile.rows, (row) => {
      tile.finish(vectors.map((word) => [row, word, sums.load(row.mul(words).add(word), lanes)]));
    });
  }),
);
