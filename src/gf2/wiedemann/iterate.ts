/** Runs an iteration under the online check, and goes back to a sound vector when it fails. */
import { tabulate } from "../../array/arithmetic.ts";
import { SolveError } from "../../array/errors.ts";
import type { Block } from "../dense/block.ts";
import { isZero } from "../dense/host-rows.ts";
import { copy } from "../dense/sum-rows.ts";
import type { Stage } from "../progress.ts";
import type { Workspace } from "../workspace.ts";
import { checkInterval, type Reading } from "./probes.ts";
import type { Setting } from "./setting.ts";

export interface Iteration {
  readonly stage: Stage;
  /** A multiple of the check's interval. */
  readonly length: number;
  /** Words in a row of this rank's part of the vector. */
  readonly words: number;
  readonly firstStep: number;
  /** Sets the vector that `firstStep` starts from. */
  start(vector: Block): Promise<void>;
  step(step: number, target: Block, source: Block): Promise<void>;
  /** What an interval's steps add to the check's reading, beyond multiplying by A. */
  drift?(firstStep: number): Uint32Array;
  /** Called when an interval's steps have passed the check. */
  accept?(firstStep: number): Promise<void>;
  checkpoint(step: number, vector: Block): Promise<void>;
}

const millisecondsBetweenCopies = 1000;
const maxFailuresInARow = 3;

/** Returns the last vector, which belongs to `workspace`. */
export async function iterate(
  workspace: Workspace,
  { grid, operator, probes, progress, checkpoints }: Setting,
  iteration: Iteration,
): Promise<Block> {
  const { stage, length, words } = iteration;
  const room = workspace.block(128, words);
  let [vector, spare, sound] = tabulate(3, () => workspace.block(operator.partRows, words));
  await iteration.start(vector);
  await workspace.run([copy(workspace, sound, vector)]);
  let reading = await probes.read(workspace, vector, room);
  let saved = { step: iteration.firstStep, reading, time: performance.now(), failures: 0 };

  const isRight = (before: Reading, after: Reading, drift?: Uint32Array): boolean => {
    const error = after.present.map((half, i) => half ^ before.foreseen[i] ^ (drift?.[i] ?? 0));
    return grid.team.agree(isZero(grid.sumWithinGroups(error, 2 * words)));
  };

  for (let step = saved.step; step < length;) {
    progress.report(stage, step / length);
    for (let i = 0; i < checkInterval; i++) {
      await iteration.step(step + i, spare, vector);
      [vector, spare] = [spare, vector];
    }
    const end = step + checkInterval;
    const due = grid.team.agree({
      checkpoint: checkpoints.isDue(end === length),
      copy: performance.now() - saved.time > millisecondsBetweenCopies,
    });
    // The copy comes first, so that the check vouches for it.
    if (due.copy || due.checkpoint) await workspace.run([copy(workspace, spare, vector)]);
    const next = await probes.read(workspace, vector, room);

    if (isRight(reading, next, iteration.drift?.(step))) {
      await iteration.accept?.(step);
      [step, reading] = [end, next];
      if (!due.copy && !due.checkpoint) continue;
      [sound, spare] = [spare, sound];
      saved = { step, reading, time: performance.now(), failures: 0 };
      if (due.checkpoint) await iteration.checkpoint(step, sound);
    } else {
      const failure = `the check failed at step ${end} of ${stage}`;
      if (++saved.failures >= maxFailuresInARow) {
        throw new SolveError(`${failure}, again and again; the device or its memory may be faulty`);
      }
      progress.notice(`${failure}; going back to step ${saved.step}`);
      await workspace.run([copy(workspace, vector, sound)]);
      ({ step, reading } = saved);
    }
  }
  progress.report(stage, 1);
  return vector;
}
