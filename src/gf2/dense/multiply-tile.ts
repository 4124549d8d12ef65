/** What the two schedules of the dense product share: their parameters, and who computes what. */
import { buffer, index, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Lanes, Staged, U64 } from "../../kernel/index.ts";

export const multiplyParameters = {
  ...{ c: buffer(u64), cStride: index, cPitch: index },
  ...{ a: buffer(u64), aStride: index, aPitch: index },
  ...{ b: buffer(u64), bStride: index, bPitch: index },
  ...{ rows: index, innerWords: index, panels: index, accumulates: index },
};

export interface TileShape {
  readonly rows: number;
  readonly words: number;
}

/** One workgroup's tile of C = A·B, with the rows of A and the columns of B that it needs. */
export interface Tile {
  readonly rows: Expr<Index>;
  rowOfA(row: Expr<Index>): Buffer<U64>;
  rowOfB(row: Expr<Index>): Buffer<U64>;
  /** Stores or accumulates vectors, each at a row and a word of the tile. */
  finish(vectors: readonly [row: Expr<Index>, word: number, sum: Lanes<U64>][]): void;
}

export function tileOf(k: Builder, p: Staged<typeof multiplyParameters>, shape: TileShape): Tile {
  const down = p.rows.add(shape.rows - 1).div(shape.rows);
  // A batch is shared out by rows, as the sums around it are, which keeps A and C in one core's cache.
  const perRange = k.groups.div(down);
  const term = k.group.rem(perRange).div(p.panels);
  const firstRow = k.group.div(perRange).mul(shape.rows);
  const firstWord = k.group.rem(p.panels).mul(shape.words);
  const a = p.a.at(term.mul(p.aPitch)).at(firstRow.mul(p.aStride));
  const b = p.b.at(term.mul(p.bPitch)).at(firstWord);
  const c = p.c.at(term.mul(p.cPitch)).at(firstRow.mul(p.cStride)).at(firstWord);
  return {
    rows: p.rows.sub(firstRow).min(shape.rows),
    rowOfA: (row) => a.at(row.mul(p.aStride)),
    rowOfB: (row) => b.at(row.mul(p.bStride)),
    finish(vectors) {
      const write = (accumulates: boolean) => (): void => {
        for (const [row, word, sum] of vectors) {
          const target = c.at(row.mul(p.cStride));
          target.store(word, accumulates ? sum.xor(target.load(word, sum.lanes)) : sum);
        }
      };
      k.when(p.accumulates.ne(0), write(true), write(false));
    },
  };
}
