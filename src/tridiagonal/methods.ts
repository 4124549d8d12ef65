/** What the CPU and GPU planners offer. */
import type { Launch, Reference } from "../device/index.ts";

/** Each system cut in blocks, with a node of the merge tree for each. */
export interface Split {
  readonly blocks: number;
  /** The rows of the first block, and of each between it and the last. */
  readonly blockRows: readonly [first: number, others: number];
  /** From the rows to each block's pair. */
  reduce(nodes: Reference): Launch[];
  /** From each block's ends to the solution. */
  expand(nodes: Reference): Launch[];
}

/** A method for matrices in which influence fades. It may decline, and changes no input. */
export interface Shortcut {
  /** Solves each system as if nothing lay beyond its ends. */
  solve(): Launch[];
  /** Where something does, only the rows near the ends are wrong. This solves those again. */
  readonly rims: Split;
}

/** Launches for one batch of systems. No choice but a grid's `threads` depends on the thread count. */
export interface Schedule extends Split {
  /** To be tried in turn. */
  shortcuts(): Shortcut[];
  /** Solves each system within one workgroup, if that suits them better than the split. */
  whole(): Launch[] | undefined;
}
