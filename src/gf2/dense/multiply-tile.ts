/** What the two schedules of the dense product share: their parameters, and who computes what. */
import { buffer, index, u32, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Lanes, Staged, U32, U64 } from "../../kernel/index.ts";
import { blockParameters } from "./block.ts";

/** An operand's row i is row `list[i]` if it is listed. Otherwise its list is a single 0. */
export const multiplyParameters = {
  ...blockParameters("c", u64),
  cList: buffer(u32),
  cIsListed: index,
  ...blockParameters("a", u64),
  aList: buffer(u32),
  aIsListed: index,
  ...blockParameters("b", u64),
  bList: buffer(u32),
  bIsListed: index,
  rows: index,
  innerWords: index,
  panels: index,
  accumulates: index,
  products: index,
  productsPerTerm: index,
};

export interface TileShape {
  readonly rows: number;
  readonly words: number;
}

/** A stretch of the inner dimension: `words` of each row of A, and 64 rows of B for each word. */
export interface Round {
  readonly words: Expr<Index>;
  rowOfA(row: Expr<Index>): Buffer<U64>;
  rowOfB(row: Expr<Index>): Buffer<U64>;
  /** How many words further on the next round is likely to read. */
  readonly aAhead: Expr<Index>;
  readonly bAhead: Expr<Index>;
}

/** One workgroup's tile of C. */
export interface Tile {
  readonly rows: Expr<Index>;
  rowOfC(row: Expr<Index>): Buffer<U64>;
  eachRound(words: number, body: (round: Round) => void): void;
  /** Stores or accumulates vectors, each at a row and a word of the tile. */
  finish(vectors: readonly [row: Expr<Index>, word: number, sum: Lanes<U64>][]): void;
}

function rowOffset(
  row: Expr<Index>,
  stride: Expr<Index>,
  list: Buffer<U32>,
  isListed: Expr<Index>,
): Expr<Index> {
  const position = row.mul(isListed);
  return list.load(position).to(index).add(row.sub(position)).mul(stride);
}

export function tileOf(k: Builder, p: Staged<typeof multiplyParameters>, shape: TileShape): Tile {
  // A batch is shared out by rows, as the sums around it are, which keeps A and C in one core's cache.
  const perRange = k.groups.div(p.rows.ceilDiv(shape.rows));
  const term = k.group.rem(perRange).div(p.panels);
  const firstRow = k.group.div(perRange).mul(shape.rows);
  const firstWord = k.group.rem(p.panels).mul(shape.words);
  const c = p.c.at(term.mul(p.cPitch)).at(firstWord);
  const rowOfC: Tile["rowOfC"] = (row) =>
    c.at(rowOffset(firstRow.add(row), p.cStride, p.cList, p.cIsListed));

  const roundAt = (product: Expr<Index>, innerWord: Expr<Index>, words: number): Round => {
    const a = p.a.at(product.mul(p.aPitch)).at(innerWord);
    const b = p.b.at(product.mul(p.bPitch)).at(firstWord);
    const continues = innerWord.add(words).lt(p.innerWords);
    return {
      words: p.innerWords.sub(innerWord).min(words),
      rowOfA: (row) => a.at(rowOffset(firstRow.add(row), p.aStride, p.aList, p.aIsListed)),
      rowOfB: (row) => b.at(rowOffset(innerWord.mul(64).add(row), p.bStride, p.bList, p.bIsListed)),
      aAhead: continues.select(words, p.aPitch.sub(innerWord)),
      bAhead: continues.select(
        p.bStride.mul(64 * words),
        p.bPitch.sub(p.bStride.mul(innerWord.mul(64))),
      ),
    };
  };

  return {
    rows: p.rows.sub(firstRow).min(shape.rows),
    rowOfC,
    eachRound(words, body) {
      const first = term.mul(p.productsPerTerm);
      k.loop(first, first.add(p.productsPerTerm).min(p.products), (product) => {
        k.loop(0, p.innerWords, (word) => body(roundAt(product, word, words)), { step: words });
      });
    },
    finish(vectors) {
      const write = (accumulates: boolean) => (): void => {
        for (const [row, word, sum] of vectors) {
          const target = rowOfC(row);
          target.store(word, accumulates ? sum.xor(target.load(word, sum.lanes)) : sum);
        }
      };
      k.when(p.accumulates.ne(0), write(true), write(false));
    },
  };
}
