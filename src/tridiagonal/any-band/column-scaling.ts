/**
 * A second solve, with scaled columns, for systems that have a lopsided row. Kernels scale each row,
 * which mends badly scaled rows, and harms badly scaled columns. No look at a matrix can tell which
 * it has, so the residuals decide.
 */
import { clamp } from "../../array/arithmetic.ts";
import { partsOf } from "../../array/dtype.ts";
import type { CheckedArray } from "../../array/ndarray.ts";
import { copyArray, copyOf, type Planner, type Run } from "../../call/index.ts";
import type { Job } from "../../device/index.ts";
import { floatOf, precisionOf } from "../../kernel/index.ts";
import { explain, type Examined } from "../failure.ts";
import { finding } from "../math/findings.ts";
import type { Solved } from "./examine.ts";
import { HostMatrix } from "./host-matrix.ts";
import { gatherSystems, viewOfSystem } from "./parts.ts";

type Examiner = (solved: Solved) => Examined;

/** In units of roundoff. A residual this small is as good as a second solve would leave. */
const smallResidual = 32;

/**
 * Replaces each solution that scaled columns improve, and returns the solve as `explain` should see
 * it. Nothing is mended without the right side, and the finding then stays.
 */
export function* mendLopsided(
  run: Run,
  { device, threads, inputs }: Planner,
  solved: Solved,
  examine: Examiner,
): Job<Examined> {
  const { frame, rhs } = solved;
  if (run.report[finding.lopsided] === 0 || rhs === undefined) return examine(solved);
  const matrixOf = (each: Solved): HostMatrix =>
    new HostMatrix(each.frame, each.diagonals, device, threads);
  const { roundoff } = precisionOf(floatOf(rhs.dtype));
  const before = matrixOf(solved).residualsByTerms(solved.x, rhs);
  const poor = [...before.keys()].filter((system) => before[system] > smallResidual * roundoff);

  const mended = new Set<number>();
  const parts = poor.length === 0 ? undefined : gatherSystems(solved, poor);
  const again = parts && solveWithScaledColumns(parts, examine);
  if (parts !== undefined && again !== undefined) {
    const after = matrixOf(parts).residualsByRows(again, parts.rhs!);
    solved = { ...solved, x: copyOf(solved.x) };
    for (const [place, system] of poor.entries()) {
      if (after[place] >= before[system]) continue;
      copyArray(viewOfSystem(parts.frame, again, place), viewOfSystem(frame, solved.x, system));
      mended.add(system);
    }
    yield* run.write(inputs.length, solved.x);
  }

  if (mended.size === poor.length) run.report[finding.lopsided] = 0;
  const whole = examine(solved);
  // Those systems were judged with their columns scaled.
  const unlessMended = (error: number, system: number): number => (mended.has(system) ? 0 : error);
  return { ...whole, relativeErrors: (x) => whole.relativeErrors(x).map(unlessMended) };
}

/** Takes packed systems, one after another. Nothing, if any of them is then refused. */
function solveWithScaledColumns(parts: Solved, examine: Examiner): CheckedArray | undefined {
  const [diagonals, x] = [parts.diagonals.map((each) => copyOf(each)), copyOf(parts.rhs!)];
  const scaled = { ...parts, diagonals, x };
  const floatsPerNumber = partsOf(x.dtype);
  const sizes = new Float64Array(x.data.length / floatsPerNumber);
  eachFloat(scaled, (data, at, column) => {
    sizes[column] = Math.max(sizes[column], Math.abs(data[at]));
  });
  // Powers of two round nothing.
  const scales = sizes.map((size) => 2 ** clamp(-Math.ceil(Math.log2(size)), -1023, 1023));
  eachFloat(scaled, (data, at, column) => void (data[at] *= scales[column]));

  const solve = examine(scaled);
  if (explain(solve, solve.trial(x).slice()) !== undefined) return undefined;
  x.data.forEach((value, at) => (x.data[at] = value * scales[Math.floor(at / floatsPerNumber)]));
  return x;
}

/** Columns are numbered as the unknowns of the whole batch. */
function eachFloat(
  { frame, diagonals }: Solved,
  visit: (data: CheckedArray["data"], at: number, column: number) => void,
): void {
  const [[count, rows], { lower, block }] = [frame.shape, frame.band];
  diagonals.forEach(({ data, dtype }, which) => {
    const floatsPerNumber = partsOf(dtype);
    const floatsPerBlock = block * block * floatsPerNumber;
    // A corner of a system that is not periodic is zero, so it may go round the ring too.
    const shift = (((which - lower) % rows) + rows) % rows;
    for (let row = 0; row < count * rows; row++) {
      const first = block * (row - (row % rows) + ((row + shift) % rows));
      for (let at = 0; at < floatsPerBlock; at++)
        visit(data, row * floatsPerBlock + at, first + (Math.floor(at / floatsPerNumber) % block));
    }
  });
}
