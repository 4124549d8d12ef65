/** The trials and the search for chains of a suspect tridiagonal solve. */
import type { NdArray } from "../array/ndarray.ts";
import type { Site } from "../call/index.ts";
import { floatOf } from "../kernel/index.ts";
import { examinedBy, type Solved } from "./any-band/examine.ts";
import { HostMatrix } from "./any-band/host-matrix.ts";
import { Bands } from "./bands.ts";
import { mayHaveChain, type Examined } from "./failure.ts";
import { findingCount } from "./math/findings.ts";
import { precisionOf } from "./math/numbers.ts";
import { methodsFor, throughTree, type Task } from "./schedule.ts";
import { findChain, oneHolder } from "./singular.ts";
import { surveyOf, type Subject } from "./survey.ts";

/** That of `Examined`, for any matrices. */
export type Trial = (subject: Subject, rhs: NdArray) => Int32Array;

/** Trials cannot overlap, so they share these. The findings are the notes of a trial's task. */
const notes = new Float64Array(Math.ceil(findingCount / 2));
const findings = new Int32Array(notes.buffer);

function trialOf(task: Task): Trial {
  const survey = surveyOf(task);
  return (subject, rhs) => {
    survey(subject, notes.fill(0), rhs, rhs);
    return findings;
  };
}

/** In place, the only method is the one that never declines. */
export const usualTrial = trialOf((target, systems, places, threads) =>
  methodsFor(target, systems, places, threads)[0](),
);
export const splitTrial = trialOf((target, systems, places, threads) =>
  throughTree(target, systems, places, threads),
);

export function examined(
  solved: Solved,
  { device, threads }: Site,
  anyTrial: Trial,
  { holders, periodic } = { holders: oneHolder, periodic: solved.frame.joins.before },
): Examined {
  const { frame, diagonals } = solved;
  const [lower, diagonal, upper] = diagonals;
  const subject = { device, threads, frame, matrix: { lower, diagonal, upper } };
  const trial: Examined["trial"] = (rhs) => anyTrial(subject, rhs);
  const matrix = new HostMatrix(frame, diagonals, device, threads, holders);
  return examinedBy(matrix, solved, {
    trial,
    relativeErrors: (x) => matrix.relativeErrors(x, trial),
    findChain(findings) {
      if (!mayHaveChain(findings)) return undefined;
      const { roundoff } = precisionOf(floatOf(matrix.dtype));
      const matrices = new Bands(subject.matrix, frame);
      // Holders must look at the same systems, whichever of their own matrices repeat.
      const searched = holders.size > 1 ? frame : matrices.distinct;
      return findChain(matrices, searched, { periodic, roundoff, holders });
    },
  });
}
