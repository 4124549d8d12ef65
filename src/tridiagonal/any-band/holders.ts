/** A solve over ranks, for a band of any width: which of them hold rows, and how all fail alike. */
import { sum, tabulate } from "../../array/arithmetic.ts";
import type { Communicator } from "../../array/communicator.ts";
import { dtypes, type DType } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import type { Plan, Planner, Run } from "../../call/index.ts";
import type { Job } from "../../device/index.ts";
import { explain, isSuspect, TridiagonalError } from "../failure.ts";
import type { Examined, Experience, Failure } from "../failure.ts";
import { findingCount } from "../math/findings.ts";
import { systemCount } from "../operands.ts";
import { readSolved, type Solved } from "./examine.ts";
import type { Ranks } from "./rank-plan.ts";
import type { BandFrame } from "./systems.ts";

/** Adds the other ranks' findings to these, so that all go on or fail alike. */
export function shareFindings(cluster: Communicator, findings: Int32Array): void {
  cluster.allGather(findings).forEach((word, position) => {
    findings[position % findingCount] |= word;
  });
}

/** A solver's part. Which ranks hold rows is known only in a run, so its programs are that run's own. */
export interface RankSolver {
  /** Solves this rank's rows, and leaves its own findings in the report. */
  solve(run: Run, planner: Planner, frame: BandFrame, ranks: Ranks): Job;
  examine(run: Run, planner: Planner, solved: Solved, ranks: Ranks): Examined;
}

/** Has the ranks that hold rows solve them. If a system fails, every rank throws the same error. */
export function planAmongHolders(
  solver: RankSolver,
  whole: BandFrame,
  planner: Planner,
  cluster: Communicator,
): Plan<Experience | void> {
  const { shape, axis, joins } = whole;
  return {
    *finish(run, experience) {
      const rowCounts = checkAgreement(whole, planner.outputs[0].dtype, cluster);
      if (systemCount(whole) === 0) return;
      const hasRows = rowCounts[cluster.rank] > 0;
      const holders = rowCounts.includes(0) ? cluster.split(Number(hasRows)) : cluster;
      const ranks = { holders, periodic: joins.before, threads: planner.threads };
      const frame = joins.before ? whole : frameAmong(whole, rowCounts, cluster.rank);
      let failure: Failure | undefined;
      try {
        if (hasRows) {
          yield* solver.solve(run, planner, frame, ranks);
          shareFindings(holders, run.report);
        }
        if (hasRows && isSuspect(run.report, experience)) {
          const solved = yield* readSolved(run, planner, frame);
          failure = explain(solver.examine(run, planner, solved, ranks), run.report, experience);
        }
      } finally {
        if (holders !== cluster) holders.free();
      }
      throwFirst(cluster, failure, shape.toSpliced(axis, 1));
      if (experience !== undefined) experience.isCleared = true;
    },
  };
}

/** One rank's rows of systems that are not periodic. It may hold fewer than the band is wide. */
function frameAmong(whole: BandFrame, rowCounts: readonly number[], rank: number): BandFrame {
  const [before, after] = [sum(rowCounts.slice(0, rank)), sum(rowCounts.slice(rank + 1))];
  return { ...whole, joins: { before: before > 0, after: after > 0 }, margins: [before, after] };
}

/** Returns each rank's number of rows, having checked that the ranks agree on all else. */
function checkAgreement(frame: BandFrame, dtype: DType, cluster: Communicator): number[] {
  const { band } = frame;
  const kind = [dtypes.indexOf(dtype), +frame.joins.before, band.lower, band.upper, band.block];
  const mine = Float64Array.of(frame.shape[frame.axis], systemCount(frame), ...kind);
  const all = cluster.allGather(mine);
  const rowsOf = (rank: number): number => all[rank * mine.length];
  const describe = (rank: number): string => {
    const [, count, dtype, isRing, lower, upper, block] = all.subarray(rank * mine.length);
    const sides =
      lower === 1 && upper === 1 ? "" : ` with ${lower} lower and ${upper} upper diagonals`;
    const blocks = block === 1 ? "" : ` in blocks of ${block}`;
    return `${count} ${isRing === 1 ? "periodic " : ""}systems of ${dtypes[dtype]}${sides}${blocks}`;
  };
  for (let rank = 1; rank < cluster.size; rank++) {
    if (describe(rank) === describe(0)) continue;
    throw new ArgumentError(
      `rank ${rank} has ${describe(rank)}; expected ${describe(0)}, as rank 0 has`,
    );
  }
  return tabulate(cluster.size, rowsOf);
}

/** Throws, on every rank, the failure of the first system, as told by a rank that knows its cause. */
function throwFirst(
  cluster: Communicator,
  failure: Failure | undefined,
  batchShape: readonly number[],
): void {
  const { system, reason } = failure?.error ?? {};
  const text = new TextEncoder().encode(JSON.stringify({ system, reason }));
  const number = system?.reduce((sum, index, axis) => sum * batchShape[axis] + index, 0);
  const turn = 2 * (number ?? Infinity) + Number(failure?.isCertain !== true);
  const all = cluster.allGather(Float64Array.of(turn, text.length));
  const turns = tabulate(cluster.size, (rank) => all[2 * rank]);
  const root = turns.indexOf(Math.min(...turns));
  if (turns[root] === Infinity) return;
  const chosen = cluster.rank === root ? text : new Uint8Array(all[2 * root + 1]);
  cluster.broadcast(chosen, root);
  const error = JSON.parse(new TextDecoder().decode(chosen)) as TridiagonalError;
  throw new TridiagonalError(error.system, error.reason);
}
