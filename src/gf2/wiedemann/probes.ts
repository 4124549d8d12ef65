/**
 * The online check. With c₀ a random block of 64 vectors and cₖ = (Aᵀ)ᵏ·c₀, every right iteration
 * has c₀ᵀ·Aᵏv = cₖᵀ·v, and a wrong one does with probability 2⁻⁶⁴. The cₖ are computed from the
 * matrix as it was given, so damage to the packed matrix shows too.
 */
import { Program, slot } from "../../device/index.ts";
import { Block } from "../dense/block.ts";
import { multiplyLong } from "../dense/multiply.ts";
import { sumRows } from "../dense/sum-rows.ts";
import { transpose } from "../dense/transpose.ts";
import type { Random } from "../random.ts";
import type { RankGrid } from "../ranks/grid.ts";
import type { SharedMatrix } from "../ranks/shared-matrix.ts";
import type { Workspace } from "../workspace.ts";
import type { Operator } from "./operator.ts";

/** Steps between checks. */
export const checkInterval = 8;

/** This rank's terms of c₀ᵀ·v, and of what that should be after another interval. */
export interface Reading {
  readonly present: Uint32Array;
  readonly foreseen: Uint32Array;
}

export class Probes {
  /** This rank's part of the transposes of c₇, c₆, …, c₀ and then of c₈. */
  private constructor(private readonly probes: Block) {}

  static async create(
    workspace: Workspace,
    grid: RankGrid,
    operator: Operator,
    random: Random,
  ): Promise<Probes> {
    const probes = workspace.block(64, operator.partRows / 64, checkInterval + 1);
    await workspace.scoped(async (scratch) => {
      const part = scratch.block(operator.partRows, 1);
      let whole = random.words(2 * operator.size);
      for (let power = 0; power <= checkInterval; power++) {
        const term = power < checkInterval ? checkInterval - 1 - power : checkInterval;
        await scratch.write(part, grid.partOf(whole, 2, "summed", grid.place));
        await scratch.run([transpose(scratch, probes.terms(term, 1), part)]);
        if (power === checkInterval) break;
        for (const factor of operator.factors.toReversed()) {
          whole = await multiplyTransposed(scratch, factor, whole);
        }
      }
    });
    return new Probes(probes);
  }

  /** `room` has 128 rows as wide as those of `vector`. */
  async read(workspace: Workspace, vector: Block, room: Block): Promise<Reading> {
    const ends = this.probes.terms(checkInterval - 1).stacked();
    await workspace.run(multiplyLong(workspace, room, ends, vector));
    const bits = await workspace.read(room);
    return { present: bits.subarray(0, room.size), foreseen: bits.subarray(room.size) };
  }

  /** Term i is this rank's term of what c₀ᵀ makes of `block` when it is added at step i. */
  async responses(workspace: Workspace, block: Block): Promise<Block> {
    const responses = workspace.block(64, block.words, checkInterval);
    const probes = this.probes.terms(0, checkInterval).stacked();
    await workspace.run(multiplyLong(workspace, responses.stacked(), probes, block));
    return responses;
  }
}

/** Mᵀ·block, for a whole block of one word to a row. A GPU would spend longer on fetching M. */
async function multiplyTransposed(
  workspace: Workspace,
  { ranks, columns, positions }: SharedMatrix,
  block: Uint32Array,
): Promise<Uint32Array> {
  const byPosition = new Uint32Array(2 * columns.width);
  for (let row = 0; row < positions.length; row++) {
    byPosition[2 * positions[row]] = block[2 * row];
    byPosition[2 * positions[row] + 1] = block[2 * row + 1];
  }
  const share = await workspace.scopedOnCpu(async (scratch) => {
    const source = new Block(scratch.keep(byPosition), columns.width, 1);
    const target = scratch.block(columns.count, 1);
    for (const { first, count, weight, starts, indices } of columns.spans()) {
      if (count === 0) continue;
      const lists = { starts: slot("read"), indices: slot("read"), weight };
      const sums = sumRows(scratch, target.rowRange(first, count), source, lists);
      const program = new Program(scratch.device, [lists.starts, lists.indices], [sums]);
      await scratch.runProgram(program, [starts, indices]);
    }
    return scratch.read(target);
  });
  return ranks.concatenate(share);
}
