/** A solve that has run, as the host looks at it and tries its matrices on other right sides. */
import type { DType } from "../array/dtype.ts";
import type { CheckedArray, NdArray } from "../array/ndarray.ts";
import type { Planner, Run } from "../call/index.ts";
import { findingCount } from "./math/findings.ts";
import { recordOf } from "./math/strip.ts";
import { diagonalNames, type Diagonals, type Frame } from "./operands.ts";
import { trials, type Task } from "./schedule.ts";
import type { Holders } from "./singular.ts";
import { surveyOf, type Subject } from "./survey.ts";

/** Solves in place for a packed right side on the host, judges nothing, and returns the findings. */
export type Trial = (solve: Solved, rhs: NdArray) => Int32Array;

function trialOf(task: Task): Trial {
  const survey = surveyOf(task);
  return (solve, rhs) => {
    const findings = new Int32Array(findingCount);
    survey(solve, new Float64Array(findings.buffer), rhs, rhs);
    return findings;
  };
}

export const usualTrial = trialOf(trials.usual);
export const splitTrial = trialOf(trials.split);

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
  readonly x: CheckedArray;
}

export interface FinishedSolve extends Solved {
  readonly matrix: Diagonals;
  /** Nothing, if the solution took its place. */
  readRhs(): CheckedArray | undefined;
}

/** Copies the matrix and the solution from the device, if they are there. */
export function finishedSolve(run: Run, planner: Planner, holding: Holding): FinishedSolve {
  const { device, threads, inputs, outputs } = planner;
  const { frame, holders, periodic, trial } = holding;
  const matrix = recordOf(diagonalNames, (_, position) => run.read(position));
  const x = run.read(inputs.length);
  const readRhs = (): CheckedArray | undefined =>
    outputs[0].slot === inputs[3].slot ? undefined : run.read(3);
  return { device, threads, frame, holders, periodic, trial, dtype: x.dtype, matrix, x, readRhs };
}
