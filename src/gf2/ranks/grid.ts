/**
 * Who holds what. The ranks form groups, each of which runs a Krylov sequence of its own, on its own
 * columns of the block. Within a group, row p of a block belongs to the rank at place p mod `size`.
 * Dealing rows out in turn balances the nonzeros, however unequal the rows' weights are.
 *
 * The places form a grid, with place t in grid row t mod `height` and grid column ⌊t / `height`⌋. A
 * rank holds the entries whose row belongs to its grid row and whose column to its grid column.
 */
import { ceilDiv, roundUp } from "../../array/arithmetic.ts";
import { shareOf } from "../../array/communicator.ts";
import { addRows, packedRows, type Rows } from "../dense/host-rows.ts";
import type { Ranks } from "./ranks.ts";

/** How the groups' blocks make up the whole one: as its columns, or as terms of a sum. */
export type Joining = "side by side" | "summed";

export class RankGrid {
  /** Ranks in one group. */
  readonly size: number;
  readonly height: number;
  readonly width: number;
  readonly group: number;
  readonly place: number;

  constructor(
    readonly ranks: Ranks,
    readonly groups: number,
  ) {
    this.size = ranks.size / groups;
    let height = Math.floor(Math.sqrt(this.size));
    while (this.size % height !== 0) height--;
    [this.height, this.width] = [height, this.size / height];
    [this.group, this.place] = [Math.floor(ranks.rank / this.size), ranks.rank % this.size];
  }

  rowOf(place = this.place): number {
    return place % this.height;
  }

  columnOf(place = this.place): number {
    return Math.floor(place / this.height);
  }

  /** The rank of this group at a point of the grid. */
  rankAt(row: number, column: number): number {
    return this.group * this.size + column * this.height + row;
  }

  /** Rows in each rank's part of a block of `rows`, padding included. */
  partRows(rows: number): number {
    return roundUp(Math.max(1, ceilDiv(rows, this.size)), 64);
  }

  /** The run of `count` items that this rank makes or reads. */
  shareOf(count: number): { start: number; end: number } {
    return shareOf(count, this.ranks.size, this.ranks.rank);
  }

  /** The part of a whole block, with `halves` to a row, that `rank` holds. */
  partOf(whole: Uint32Array, halves: number, joining: Joining, rank: number): Uint32Array {
    const partHalves = this.#partHalves(halves, joining);
    const part = new Uint32Array(this.partRows(whole.length / halves) * partHalves);
    if (joining === "summed" && rank >= this.size) return part;
    addRows(packedRows(part, partHalves), this.#rowsOf(rank, whole, halves, joining), partHalves);
    return part;
  }

  /** Deals out the root's block of `rows`. */
  spread(whole: Uint32Array, rows: number, halves: number, joining: Joining): Uint32Array {
    const length = this.partRows(rows) * this.#partHalves(halves, joining);
    return this.ranks.scatter(length, (rank) => this.partOf(whole, halves, joining, rank));
  }

  /** The whole block of `rows` on the root, and an empty one elsewhere. It may share `part`. */
  collect(part: Uint32Array, rows: number, halves: number, joining: Joining): Uint32Array {
    if (this.ranks.size === 1) return part.subarray(0, rows * halves);
    const whole = new Uint32Array(this.ranks.isRoot ? rows * halves : 0);
    this.ranks.gather(part, (each, rank) => {
      const partHalves = this.#partHalves(halves, joining);
      addRows(this.#rowsOf(rank, whole, halves, joining), packedRows(each, partHalves), partHalves);
    });
    return whole;
  }

  /** On the root: the sum over each group of rows that all ranks hold, with groups side by side. */
  sumWithinGroups(mine: Uint32Array, partHalves: number): Uint32Array {
    if (this.ranks.size === 1) return mine;
    const sum = new Uint32Array(this.ranks.isRoot ? mine.length * this.groups : 0);
    this.ranks.gather(mine, (part, rank) => {
      const first = Math.floor(rank / this.size) * partHalves;
      const columns = { bits: sum, first, stride: this.groups * partHalves };
      addRows(columns, packedRows(part, partHalves), partHalves);
    });
    return sum;
  }

  #partHalves(halves: number, joining: Joining): number {
    return joining === "summed" ? halves : halves / this.groups;
  }

  /** Where a rank's part lies in the whole block. */
  #rowsOf(rank: number, whole: Uint32Array, halves: number, joining: Joining): Rows {
    const group = joining === "summed" ? 0 : Math.floor(rank / this.size);
    const first = (rank % this.size) * halves + group * this.#partHalves(halves, joining);
    return { bits: whole, first, stride: this.size * halves };
  }
}
