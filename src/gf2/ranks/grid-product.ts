/**
 * The sparse product on a grid of ranks. A rank gathers the source's rows of its grid column. It
 * then computes its term for each rank of its grid row, and each term travels while the next is
 * computed. Its own comes last, and it adds those that it has been sent.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { copy, sumTerms } from "../dense/sum-rows.ts";
import { PackedMatrix, type Packing } from "../sparse/packed-matrix.ts";
import type { Workspace } from "../workspace.ts";
import { Courier } from "./courier.ts";
import { dealEntries } from "./deal-entries.ts";
import type { Grid } from "./grid.ts";
import type { SharedMatrix } from "./shared-matrix.ts";

/** Sets this rank's part of `target` from the parts of `source`. */
export type Product = (target: Block, source: Block) => Promise<void>;

export function planProduct(
  workspace: Workspace,
  grid: Grid,
  matrix: SharedMatrix,
  packing: Packing,
): Product {
  if (grid.team.size === 1) {
    const packed = new PackedMatrix(workspace, matrix, packing);
    return (target, source) => workspace.run(packed.multiply(target, source));
  }
  const product = new GridProduct(workspace, grid, matrix, packing);
  return (target, source) => product.run(target, source);
}

class GridProduct {
  /** For each grid column, the entries in the rows that the rank there owns. */
  readonly #tiles: PackedMatrix[];
  readonly #courier: Courier;
  /** Room for the parts gathered, for the terms to send and for those received. */
  readonly #room: Block[];

  constructor(
    private readonly workspace: Workspace,
    private readonly grid: Grid,
    matrix: SharedMatrix,
    packing: Packing,
  ) {
    this.#courier = new Courier(workspace, grid.team.cluster!);
    const [rows, columns] = [grid.partRows(matrix.rowCount), grid.partRows(matrix.columnCount)];
    const positions = new Uint32Array(rows).map((_, row) => row);
    this.#tiles = dealEntries(grid, matrix).map((lines) => {
      const tile = { columns: lines, weights: lines.weights(), positions };
      return new PackedMatrix(workspace, tile, packing);
    });
    this.#room = [
      workspace.block(columns, packing.words, grid.height),
      ...tabulate(2, () => workspace.block(rows, packing.words, grid.width - 1)),
    ];
  }

  async run(target: Block, source: Block): Promise<void> {
    const [{ workspace, grid }, courier] = [this, this.#courier];
    const { words } = source;
    const [gathered, outgoing, incoming] = this.#room.map((room) => room.narrowed(words));
    const whole = grid.height === 1 ? source : await this.#gather(gathered, source);
    const others = tabulate(grid.width - 1, (i) => (grid.columnOf() + i + 1) % grid.width);
    const rankOf = (column: number): number => grid.rankAt(grid.rowOf(), column);
    const messages = others.map((column, i) =>
      courier.receive(rankOf(column), incoming.terms(i, 1)),
    );
    for (const [i, column] of others.entries()) {
      await workspace.run(this.#tiles[column].multiply(outgoing.terms(i, 1), whole));
      messages.push(await courier.send([rankOf(column)], outgoing.terms(i, 1)));
      for (const { transfers } of messages) for (const transfer of transfers) transfer.test();
    }
    await workspace.run(this.#tiles[grid.columnOf()].multiply(target, whole));
    await courier.finish(messages);
    const sum = target.rowRange(0, incoming.rows);
    await workspace.run([
      sumTerms(workspace, sum, incoming, { count: others.length }, "accumulate"),
    ]);
  }

  async #gather(gathered: Block, source: Block): Promise<Block> {
    const [{ workspace, grid }, courier] = [this, this.#courier];
    const own = gathered.terms(grid.rowOf(), 1);
    const others = tabulate(grid.height, Number).filter((row) => row !== grid.rowOf());
    const rankOf = (row: number): number => grid.rankAt(row, grid.columnOf());
    await workspace.run([copy(workspace, own, source)]);
    const receipts = others.map((row) => courier.receive(rankOf(row), gathered.terms(row, 1)));
    await courier.finish([...receipts, await courier.send(others.map(rankOf), own)]);
    return gathered.stacked();
  }
}
