/** Finds the combinations of candidate vectors that a matrix B cancels, by elimination. */
import { ceilDiv, roundUp } from "../array/arithmetic.ts";
import { eliminate, noPivot } from "./dense/eliminate.ts";
import { constantLists, sumRows } from "./dense/sum-rows.ts";
import { transpose } from "./dense/transpose.ts";
import type { Workspace } from "./workspace.ts";

/** Vectors as the columns of a block with `words` to a row. */
export interface Vectors {
  readonly words: number;
  readonly vectors: Uint32Array;
}

export interface Candidates extends Vectors {
  /** B times the vectors. */
  readonly images: Uint32Array;
}

/** Independent vectors of the kernel. Columns from `count` on are zero. */
export interface KernelVectors extends Vectors {
  readonly count: number;
}

export const noVectors: KernelVectors = { count: 0, words: 0, vectors: new Uint32Array(0) };

export interface Harvest {
  /** A basis of the kernel's part of the span of what was found before and the candidates. */
  readonly found: KernelVectors;
  /** The dimension of that span. */
  readonly rank: number;
}

/**
 * Each vector becomes a long row, with its image in front. After elimination, a row whose leading
 * bit lies past the image is in the kernel, and such rows are independent.
 */
export function harvest(
  outer: Workspace,
  { rowCount, columnCount }: { rowCount: number; columnCount: number },
  found: KernelVectors,
  candidates: readonly Candidates[],
): Promise<Harvest> {
  return outer.scoped(async (workspace) => {
    const [imageWords, vectorWords] = [rowCount, columnCount].map((bits) => 8 * ceilDiv(bits, 512));
    const blocks = [{ ...found, images: new Uint32Array(0) }, ...candidates];
    const height = blocks.reduce((sum, { words }) => sum + 64 * words, 0);
    const rows = workspace.block(height, imageWords + vectorWords);
    const place = async (data: Uint32Array, words: number, target: typeof rows): Promise<void> => {
      const block = await workspace.blockOf(data, 64 * target.words, words);
      await workspace.run([transpose(workspace, target, block)]);
      workspace.free(block);
    };
    let firstRow = 0;
    for (const { words, vectors, images } of blocks) {
      const own = rows.rowRange(firstRow, 64 * words);
      await place(images, words, own.wordRange(0, imageWords));
      await place(vectors, words, own.wordRange(imageWords));
      firstRow += own.rows;
    }

    const pivotWords = workspace.block(height / 2, 1);
    await workspace.run([eliminate(workspace, rows, pivotWords.start)]);
    const pivots = [...(await workspace.read(pivotWords))];
    const inKernel = pivots.flatMap((word, row) =>
      word >= imageWords && word !== noPivot ? [[row]] : [],
    );

    const count = inKernel.length;
    const chosen = await workspace.zeros(roundUp(count, 64), vectorWords);
    const block = workspace.block(64 * vectorWords, chosen.rows / 64);
    await workspace.run([
      sumRows(
        workspace,
        chosen.rowRange(0, count),
        rows.wordRange(imageWords),
        constantLists(inKernel),
      ),
      transpose(workspace, block, chosen),
    ]);
    const vectors = await workspace.read(block.rowRange(0, columnCount));
    const rank = pivots.filter((word) => word !== noPivot).length;
    return { found: { count, words: block.words, vectors }, rank };
  });
}
