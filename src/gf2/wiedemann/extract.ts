/** Finds the combinations of candidate vectors that a matrix B cancels, by elimination. */
import { ceilDiv, roundUp } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { reduce, roomWords, solveForPivots, stripsOf } from "../dense/echelon.ts";
import { paddedWords, setUnitVectors } from "../dense/echelon.ts";
import { addRows, packedRows } from "../dense/host-rows.ts";
import { multiply } from "../dense/multiply.ts";
import { choiceLists, copy } from "../dense/sum-rows.ts";
import type { KernelVectors, Vectors } from "../kernel-vectors.ts";
import type { Workspace } from "../workspace.ts";

export interface Candidates extends Vectors {
  /** B times the vectors. */
  readonly images: Uint32Array;
}

export interface Extraction {
  /** A basis of the kernel's part of the span of what was found before and the candidates. */
  readonly found: KernelVectors;
  /** The dimension of that span. */
  readonly rank: number;
}

/**
 * One elimination finds the combinations whose images cancel, and another the independent ones.
 * Each has a strip or two, which would occupy only one of a GPU's processors.
 */
export function extractKernel(
  outer: Workspace,
  { rowCount, columnCount }: { rowCount: number; columnCount: number },
  found: KernelVectors,
  candidates: readonly Candidates[],
): Promise<Extraction> {
  return outer.scopedOnCpu(async (workspace) => {
    const blocks = [{ ...found, images: new Uint32Array(0) }, ...candidates];
    const images = await sideBySide(workspace, blocks, "images", rowCount);
    const imagePivots = await reduceBlock(workspace, images);
    const unitVectors = (ones: number[], words: number): Promise<Block> => {
      const zeros = new Uint32Array(2 * words * imagePivots.length);
      return workspace.blockOf(setUnitVectors(zeros, words, ones), imagePivots.length, words);
    };
    const cancelling = await unitVectors(columnsWhere(imagePivots, false), images.words);
    const pivots = choiceLists(imagePivots);
    const room = workspace.block(images.rows, images.words);
    await workspace.run(solveForPivots(workspace, cancelling, stripsOf(images), { pivots, room }));
    workspace.free(images);
    workspace.free(room);

    const vectors = await sideBySide(workspace, blocks, "vectors", columnCount);
    const inKernel = workspace.block(vectors.rows, vectors.words);
    await workspace.run([
      multiply(workspace, inKernel, vectors, cancelling),
      copy(workspace, vectors, inKernel),
    ]);
    const independent = columnsWhere(await reduceBlock(workspace, vectors), true);

    const [count, words] = [independent.length, ceilDiv(independent.length, 64)];
    const choice = await unitVectors(independent, words);
    const chosen = vectors.narrowed(words);
    if (count > 0) await workspace.run([multiply(workspace, chosen, inKernel, choice)]);
    return {
      found: { count, words, vectors: await workspace.read(chosen.rowRange(0, columnCount)) },
      rank: count + columnsWhere(imagePivots, true).length,
    };
  });
}

/** One block of the columns of all, padded with zeros. */
function sideBySide(
  workspace: Workspace,
  blocks: readonly Candidates[],
  part: "images" | "vectors",
  rows: number,
): Promise<Block> {
  const words = paddedWords(blocks.reduce((sum, block) => sum + 64 * block.words, 0));
  const whole = new Uint32Array(2 * words * rows);
  let first = 0;
  for (const { [part]: bits, words: own } of blocks) {
    addRows({ bits: whole, first, stride: 2 * words }, packedRows(bits, 2 * own), 2 * own);
    first += 2 * own;
  }
  return workspace.blockOf(whole, roundUp(rows, 64), words);
}

/** Reduces the block, and returns each column's pivot. */
function reduceBlock(outer: Workspace, block: Block): Promise<Int32Array> {
  return outer.scoped(async (workspace) => {
    const [{ words }, strips] = [block, stripsOf(block)];
    const [pivots, room] = [workspace.block(32, words), workspace.block(1, roomWords(strips))];
    const reduction = { strips, words, room, pivots: pivots.start };
    await workspace.run(reduce(workspace, reduction));
    return new Int32Array((await workspace.read(pivots)).buffer);
  });
}

function columnsWhere(pivots: Int32Array, hasPivot: boolean): number[] {
  return [...pivots.keys()].filter((column) => pivots[column] >= 0 === hasPivot);
}
