/**
 * The sparse product on a grid of ranks. A rank gathers the source's rows of its grid column. It
 * then computes its term for each rank of its grid row, and each term travels while the next is
 * computed. Its own comes last, and it adds those that it has been sent.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { Communicator, Transfer } from "../../array/communicator.ts";
import type { Block } from "../dense/block.ts";
import { copy, sumTerms } from "../dense/sum-rows.ts";
import { LineScatter } from "../lines.ts";
import { PackedMatrix, type Packing } from "../sparse/packed-matrix.ts";
import type { Workspace } from "../workspace.ts";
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
  readonly #cluster: Communicator;
  /** Room for the parts gathered, for the terms to send and for those received. */
  readonly #room: Block[];
  /** Host copies of the same, where the host cannot see the device's memory. */
  readonly #staging = new Map<string, Uint32Array>();

  constructor(
    private readonly workspace: Workspace,
    private readonly grid: Grid,
    matrix: SharedMatrix,
    packing: Packing,
  ) {
    this.#cluster = grid.team.cluster!;
    const [rows, columns] = [grid.partRows(matrix.rowCount), grid.partRows(matrix.columnCount)];
    const messages = grid.team.allToAll(entriesFor(grid, matrix));
    const positions = Uint32Array.from({ length: rows }, (_, row) => row);
    this.#tiles = tabulate(grid.width, (owner) => {
      const lines = linesOf(messages, grid.width, owner, grid.height * columns).finish(rows);
      const tile = { columns: lines, weights: lines.weights(), positions };
      return new PackedMatrix(workspace, tile, packing);
    });
    this.#room = [
      workspace.block(columns, packing.words, grid.height),
      ...tabulate(2, () => workspace.block(rows, packing.words, grid.width - 1)),
    ];
  }

  async run(target: Block, source: Block): Promise<void> {
    const { workspace, grid } = this;
    const { words } = source;
    const [gathered, outgoing, incoming] = this.#room.map((room) => room.narrowed(words));
    const whole = grid.height === 1 ? source : await this.#gather(gathered, source);
    const others = tabulate(grid.width - 1, (i) => (grid.columnOf() + i + 1) % grid.width);
    const rankOf = (column: number): number => grid.rankAt(grid.rowOf(), column);
    const messages = others.map((column, i) => this.#receive(rankOf(column), incoming.terms(i, 1)));
    for (const [i, column] of others.entries()) {
      await workspace.run(this.#tiles[column].multiply(outgoing.terms(i, 1), whole));
      messages.push(await this.#send([rankOf(column)], outgoing.terms(i, 1)));
      for (const { transfers } of messages) for (const transfer of transfers) transfer.test();
    }
    await workspace.run(this.#tiles[grid.columnOf()].multiply(target, whole));
    await this.#finish(messages);
    const sum = target.rowRange(0, incoming.rows);
    await workspace.run([
      sumTerms(workspace, sum, incoming, { count: others.length }, "accumulate"),
    ]);
  }

  async #gather(gathered: Block, source: Block): Promise<Block> {
    const { workspace, grid } = this;
    const own = gathered.terms(grid.rowOf(), 1);
    const others = tabulate(grid.height, Number).filter((row) => row !== grid.rowOf());
    const rankOf = (row: number): number => grid.rankAt(row, grid.columnOf());
    await workspace.run([copy(workspace, own, source)]);
    const receipts = others.map((row) => this.#receive(rankOf(row), gathered.terms(row, 1)));
    await this.#finish([...receipts, await this.#send(others.map(rankOf), own)]);
    return gathered.stacked();
  }

  async #send(ranks: number[], block: Block): Promise<Message> {
    const data = this.#hostSideOf(block);
    if (!this.workspace.device.sharesHostMemory) await this.workspace.read(block, data);
    return { transfers: ranks.map((rank) => this.#cluster.send(rank, data)) };
  }

  #receive(rank: number, block: Block): Message {
    const data = this.#hostSideOf(block);
    const transfers = [this.#cluster.receive(rank, data)];
    if (this.workspace.device.sharesHostMemory) return { transfers };
    return { transfers, deliver: () => this.workspace.write(block, data) };
  }

  async #finish(messages: Message[]): Promise<void> {
    await this.workspace.arrive(messages.flatMap(({ transfers }) => transfers));
    for (const { deliver } of messages) await deliver?.();
  }

  #hostSideOf(block: Block): Uint32Array {
    if (this.workspace.device.sharesHostMemory) return this.workspace.view(block);
    const key = [
      this.#room.findIndex(({ place }) => place === block.place),
      block.offset,
      block.size,
    ];
    const data = this.#staging.get(key.join()) ?? new Uint32Array(2 * block.size);
    this.#staging.set(key.join(), data);
    return data;
  }
}

interface Message {
  readonly transfers: Transfer[];
  readonly deliver?: () => Promise<void>;
}

/**
 * This rank's entries that another is to hold, as pairs: the row among those of that rank's grid
 * row, and the column among those that it gathers.
 */
function entriesFor(grid: Grid, matrix: SharedMatrix): (rank: number) => Uint32Array {
  const { size, height } = grid;
  const rows = matrix.rowsByPosition();
  const partColumns = grid.partRows(matrix.columnCount);
  return (rank) => {
    const [gridRow, gridColumn] = [grid.rowOf(rank % size), grid.columnOf(rank % size)];
    const isWanted = (line: number): boolean =>
      grid.columnOf((matrix.firstColumn + line) % size) === gridColumn;
    let most = 0;
    matrix.columns.forEach((line, _, start, end) => (most += isWanted(line) ? end - start : 0));
    const pairs = new Uint32Array(2 * most);
    let length = 0;
    matrix.columns.forEach((line, indices, start, end) => {
      if (!isWanted(line)) return;
      const column = matrix.firstColumn + line;
      const gathered = grid.rowOf(column % size) * partColumns + Math.floor(column / size);
      for (let entry = start; entry < end; entry++) {
        const row = rows[indices[entry]];
        if (row % height !== gridRow) continue;
        pairs[length++] = (row - gridRow) / height;
        pairs[length++] = gathered;
      }
    });
    return pairs.subarray(0, length);
  };
}

/** The columns of the entries whose rows belong to the rank in grid column `owner`. */
function linesOf(
  messages: Uint32Array[],
  width: number,
  owner: number,
  count: number,
): LineScatter {
  const lengths = new Uint32Array(count);
  for (const pairs of messages) {
    for (let i = 0; i < pairs.length; i += 2)
      if (pairs[i] % width === owner) lengths[pairs[i + 1]]++;
  }
  const lines = new LineScatter(lengths);
  for (const pairs of messages) {
    for (let i = 0; i < pairs.length; i += 2) {
      if (pairs[i] % width === owner) lines.add(pairs[i + 1], (pairs[i] - owner) / width);
    }
  }
  return lines;
}
