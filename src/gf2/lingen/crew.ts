/**
 * The ranks that share lingen: a power of two of them, or one process on its own. Each holds an
 * equal run of the columns of every basis, and the same run of the rows of every series.
 */
import { tabulate } from "../../array/arithmetic.ts";
import type { Block } from "../dense/block.ts";
import { copy } from "../dense/sum-rows.ts";
import { floorPowerOfTwo } from "../machine.ts";
import { Courier } from "../ranks/courier.ts";
import type { Team } from "../ranks/team.ts";
import type { Workspace } from "../workspace.ts";

/** How many of `ranks` can share a generator of n columns. Each needs a whole word of them. */
export function crewSize(ranks: number, n: number): number {
  return Math.min(floorPowerOfTwo(ranks), n / 64);
}

export class Crew {
  readonly rank: number;
  readonly size: number;
  /** Every rank, in an order in which each meets the one that is looking for it. This one is first. */
  readonly partners: number[];
  readonly #courier?: Courier;

  /** The first ranks of `team`. */
  constructor(
    private readonly workspace: Workspace,
    team: Team,
    n: number,
  ) {
    [this.rank, this.size] = [team.rank, crewSize(team.size, n)];
    this.partners = tabulate(this.size, (turn) => this.rank ^ turn);
    this.#courier = team.cluster && new Courier(workspace, team.cluster);
  }

  /** The rows of `block` that belong to a rank. */
  rowsOf(rank: number, block: Block): Block {
    const rows = block.rows / this.size;
    return block.rowRange(rank * rows, rows);
  }

  async send(rank: number, block: Block): Promise<void> {
    await this.#courier?.finish([await this.#courier.send([rank], block)]);
  }

  async receive(rank: number, block: Block): Promise<void> {
    await this.#courier?.finish([this.#courier.receive(rank, block)]);
  }

  /** Fills `theirs` with what `partner` gives as its own. */
  async swap(partner: number, mine: Block, theirs: Block): Promise<void> {
    const courier = this.#courier;
    await courier?.finish([courier.receive(partner, theirs), await courier.send([partner], mine)]);
  }

  /** Replaces each rank's block by the sum of all. `room` is as large. */
  async sum(block: Block, room: Block): Promise<void> {
    for (let distance = 1; distance < this.size; distance *= 2) {
      await this.swap(this.rank ^ distance, block, room);
      await this.workspace.run([copy(this.workspace, block, room, "accumulate")]);
    }
  }
}
