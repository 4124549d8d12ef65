/** What the planner needs of a kind of processor. */
import type { Launch } from "../device/index.ts";
import type { BandCut } from "./lines.ts";
import type { BandTask } from "./math/tasks.ts";

/** Runs tasks on lines. Nothing but a grid's `threads` depends on the thread count. */
export interface Runner {
  /** With fewer lines than this, arithmetic units stand idle. */
  readonly fewestLines: number;
  /** So many keep every unit busy. */
  readonly amplyManyLines: number;
  /** The most rows of a line, for the memory that its sweep takes. */
  readonly longestLine: number;
  /** Up to this many rows, even a lone system is solved soonest whole. */
  readonly longestLoneLine: number;
  launch(task: BandTask, cut: BandCut): Launch;
}
