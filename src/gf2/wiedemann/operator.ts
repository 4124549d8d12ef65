/**
 * The square operator A that block Wiedemann iterates, for a matrix B of N columns.
 *
 * Plainly, A is B padded with rows of zeros. Mixed, A is R·B, where R adds each row of B to a few
 * of N rows at random. That makes a tall B square, and hides any structure of B, at the price of a
 * second product and of a few vectors that are in the kernel of A only.
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { ListsBuilder } from "../index-lists.ts";
import type { Random } from "../random.ts";
import { planProduct, type Product } from "../ranks/grid-product.ts";
import type { RankGrid } from "../ranks/grid.ts";
import { SharedMatrix } from "../ranks/shared-matrix.ts";
import type { Packing } from "../sparse/packed-matrix.ts";
import type { Workspace } from "../workspace.ts";

/** Entries in each row of R, on average. It is near ln N, below which R would lose rank. */
const mixingWeight = 17;

/** The factors of A, in the order in which they are applied. */
export function factorsOf(matrix: SharedMatrix, grid: RankGrid, mixing?: Random): SharedMatrix[] {
  if (mixing === undefined) return [matrix];
  const { rowCount, columnCount } = matrix;
  const spread = ceilDiv(mixingWeight * columnCount, rowCount);
  const weight = Math.min(Math.max(mixingWeight, spread), columnCount >> 1) | 1;
  const { start, end } = grid.shareOf(rowCount);
  const columns = new ListsBuilder();
  mixing.seek(start * weight);
  for (let column = start; column < end; column++) {
    for (let entry = 0; entry < weight; entry++) columns.add(mixing.below(columnCount));
    columns.endList();
  }
  return [matrix, new SharedMatrix(grid.ranks, columns.finish(columnCount))];
}

export class Operator {
  /** N, the rows of a whole block. */
  readonly size: number;
  /** The rows of this rank's part. */
  readonly partRows: number;
  /** Rows of A·v from here on are zero. */
  readonly rowCount: number;
  readonly #products: Product[];
  readonly #between?: Block;

  constructor(
    workspace: Workspace,
    grid: RankGrid,
    readonly factors: readonly SharedMatrix[],
    packing: Packing,
  ) {
    this.size = factors[0].columnCount;
    this.partRows = grid.partRows(this.size);
    this.rowCount = factors[factors.length - 1].rowCount;
    this.#products = factors.map((factor) => planProduct(workspace, grid, factor, packing));
    if (factors.length === 1) return;
    this.#between = workspace.block(grid.partRows(factors[0].rowCount), packing.words);
  }

  /** target = A·source. Returns B·source, which is valid until the next call. */
  async apply(target: Block, source: Block): Promise<Block> {
    const image = this.#between?.narrowed(source.words) ?? target;
    await this.#products[0](image, source);
    await this.#products.at(1)?.(target, image);
    return image;
  }
}
