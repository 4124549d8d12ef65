/** A solve that has run, as the host looks at it and tries its matrices on other right sides. */
import type { DType } from "../array/dtype.ts";
import type { CheckedArray, NdArray } from "../array/ndarray.ts";
import type { Planner, Run } from "../call/index.ts";
import type { Job } from "../device/index.ts";
import { finding, findingCount } from "./math/findings.ts";
import { recordOf } from "./math/strip.ts";
import { diagonalNames, type Diagonals, type Frame } from "./operands.ts";
import { methodsFor, throughTree, type Task } from "./schedule.ts";
import type { Holders } from "./singular.ts";
import { surveyOf, type Subject } from "./survey.ts";

/** Solves in place for a packed host array, and judges nothing. Its findings last until the next. */
export type Trial = (solve: Solved, rhs: NdArray) => Int32Array;

/** Trials cannot overlap, so they share these. The findings are the notes of a trial's task. */
const notes = new Float64Array(Math.ceil(findingCount / 2));
const findings = new Int32Array(notes.buffer);

function trialOf(task: Task): Trial {
  const survey = surveyOf(task);
  return (solve, rhs) => {
    survey(solve, notes.fill(0), rhs, rhs);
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

/** Which rows of the systems this process holds, and how to solve them again. */
export interface Holding {
  readonly frame: Frame;
  readonly holders: Holders;
  readonly periodic: boolean;
  readonly trial: Trial;
}

/** Systems and their solution, on the host. */
export interface Solved extends Subject, Holding {
  readonly dtype: DType;
  readonly threads: number;
  readonly matrix: Diagonals;
  readonly x: CheckedArray;
}

export interface FinishedSolve extends Solved {
  /** Only if something was not finite, and the solution did not take its place. */
  readonly rhs?: CheckedArray;
}

/** Copies the matrix and the solution from the device, if they are there. */
export function* finishedSolve(run: Run, planner: Planner, holding: Holding): Job<FinishedSolve> {
  const { device, threads, inputs, outputs } = planner;
  const { frame, holders, periodic, trial } = holding;
  const diagonals: CheckedArray[] = [];
  for (const position of diagonalNames.keys()) diagonals.push(yield* run.read(position));
  const matrix = recordOf(diagonalNames, (_, position) => diagonals[position]);
  const x = yield* run.read(inputs.length);
  const mayBlameRhs = run.report[finding.notFinite] !== 0 && outputs[0].slot !== inputs[3].slot;
  const rhs = mayBlameRhs ? yield* run.read(3) : undefined;
  return { device, threads, frame, holders, periodic, trial, dtype: x.dtype, matrix, x, rhs };
}
