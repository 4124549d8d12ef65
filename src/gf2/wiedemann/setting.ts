import type { Checkpoints } from "../checkpoints.ts";
import type { Block } from "../dense/block.ts";
import type { ProgressReporter } from "../progress.ts";
import type { Random } from "../random.ts";
import type { RankGrid } from "../ranks/grid.ts";
import type { Workspace } from "../workspace.ts";
import type { Blocking } from "./blocking.ts";
import type { Operator } from "./operator.ts";
import type { Probes } from "./probes.ts";

/** What random bits are for. Checkpoints depend on these numbers. */
export const purposes = { mixing: 0, x: 1, z: 2, probes: 3, combinations: 4 } as const;

/** What the stages of one attempt share. */
export interface Setting extends Blocking {
  readonly grid: RankGrid;
  readonly operator: Operator;
  readonly probes: Probes;
  readonly progress: ProgressReporter;
  readonly checkpoints: Checkpoints;
  random(purpose: keyof typeof purposes): Random;
}

/** Fills `part` with this rank's part of z, the dense random block of n vectors. */
export async function writeZ(workspace: Workspace, setting: Setting, part: Block): Promise<void> {
  const { grid, operator, n } = setting;
  const random = setting.random("z");
  const halves = 2 * part.words;
  const piece = new Uint32Array(Math.min(part.rows, 2 ** 14) * halves);
  for (let first = 0; first < part.rows; first += piece.length / halves) {
    const rows = Math.min(piece.length / halves, part.rows - first);
    for (let row = 0; row < rows; row++) {
      const inWhole = (first + row) * grid.size + grid.place;
      random.seek((inWhole * n) / 32 + grid.group * halves);
      for (let half = 0; half < halves; half++) {
        piece[row * halves + half] = inWhole < operator.size ? random.word() : 0;
      }
    }
    await workspace.write(part.rowRange(first, rows), piece.subarray(0, rows * halves));
  }
}
