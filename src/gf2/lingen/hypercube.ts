/**
 * The ranks that share lingen: a power of two of them, or one process on its own. Each holds an
 * equal run of the columns of every basis, and the same run of the rows of every series.
 */
import { floorPowerOfTwo, tabulate } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { addRows, packedRows, type Rows } from "../dense/host-rows.ts";
import { copy } from "../dense/sum-rows.ts";
import { BlockTransport } from "../ranks/block-transport.ts";
import type { Ranks } from "../ranks/ranks.ts";
import type { Workspace } from "../workspace.ts";

/** How many ranks can share a generator of n columns. Each needs a whole word of them. */
export function hypercubeSize(available: number, n: number): number {
  return Math.min(floorPowerOfTwo(available), n / 64);
}

export class Hypercube {
  readonly rank: number;
  readonly size: number;
  /** Every rank, in an order in which each meets the one that is looking for it. This one is first. */
  readonly partners: number[];
  readonly #transport?: BlockTransport;

  /** The first of `ranks`. */
  constructor(
    private readonly workspace: Workspace,
    private readonly ranks: Ranks,
    private readonly n: number,
  ) {
    [this.rank, this.size] = [ranks.rank, hypercubeSize(ranks.size, n)];
    this.partners = tabulate(this.size, (turn) => this.rank ^ turn);
    this.#transport = ranks.cluster && new BlockTransport(workspace, ranks.cluster);
  }

  /** The same ranks, for the blocks of another workspace. */
  on(workspace: Workspace): Hypercube {
    return new Hypercube(workspace, this.ranks, this.n);
  }

  /** The rows of `block` that belong to a rank. */
  rowsOf(rank: number, block: Block): Block {
    const rows = block.rows / this.size;
    return block.rowRange(rank * rows, rows);
  }

  async send(rank: number, block: Block): Promise<void> {
    await this.#transport?.finish([await this.#transport.send([rank], block)]);
  }

  async receive(rank: number, block: Block): Promise<void> {
    await this.#transport?.finish([this.#transport.receive(rank, block)]);
  }

  /** Fills `theirs` with what `partner` gives as its own. */
  async swap(partner: number, mine: Block, theirs: Block): Promise<void> {
    const receipt = this.#transport?.receive(partner, theirs);
    await this.#transport?.finish([receipt!, await this.#transport.send([partner], mine)]);
  }

  /** The root's array of `length`, which only the root makes. */
  spread(length: number, make: () => Uint32Array): Uint32Array {
    const mine = this.rank === 0 ? make() : new Uint32Array(0);
    return this.ranks.scatter(length, () => mine, this.size);
  }

  /** On the root, the array in which the ranks' parts take turns, `run` numbers at a time. */
  join(mine: Uint32Array, run: number): Uint32Array {
    if (this.size === 1) return mine;
    const whole = new Uint32Array(this.rank === 0 ? this.size * mine.length : 0);
    const place = (part: Uint32Array, rank: number): void =>
      addRows(this.#runsOf(rank, whole, run), packedRows(part, run), run);
    this.ranks.gather(mine, place, this.size);
    return whole;
  }

  /** The reverse: this rank's part, of `length`, of the root's array. */
  split(whole: Uint32Array, length: number, run: number): Uint32Array {
    if (this.size === 1) return whole;
    const partOf = (rank: number): Uint32Array => {
      const part = new Uint32Array(length);
      addRows(packedRows(part, run), this.#runsOf(rank, whole, run), run);
      return part;
    };
    return this.ranks.scatter(length, partOf, this.size);
  }

  #runsOf(rank: number, whole: Uint32Array, run: number): Rows {
    return { bits: whole, first: rank * run, stride: this.size * run };
  }

  /** Replaces each rank's block by the sum of all. `room` is as large. */
  async sum(block: Block, room: Block): Promise<void> {
    for (let distance = 1; distance < this.size; distance *= 2) {
      await this.swap(this.rank ^ distance, block, room);
      await this.workspace.run([copy(this.workspace, block, room, "accumulate")]);
    }
  }
}
