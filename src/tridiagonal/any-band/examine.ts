/** A suspect solve of any band, as `explain` looks at it. */
import { tabulate } from "../../array/arithmetic.ts";
import type { CheckedArray } from "../../array/ndarray.ts";
import type { Planner, Run } from "../../call/index.ts";
import type { Job } from "../../device/index.ts";
import { entriesOf, type Entries, type SystemIndex } from "../bands.ts";
import type { Examined } from "../failure.ts";
import { finding } from "../math/findings.ts";
import { diagonalCount } from "./band.ts";
import type { HostMatrix } from "./host-matrix.ts";
import { diagonalSpacing, labelOf, overhangOf, vectorSpacing } from "./systems.ts";
import type { BandFrame, BlockSpacing } from "./systems.ts";

/** Matrices and their solutions, on the host. */
export interface Solved {
  readonly frame: BandFrame;
  readonly diagonals: readonly CheckedArray[];
  readonly x: CheckedArray;
  /** Only if something was not finite or lopsided, and the solution did not take its place. */
  readonly rhs?: CheckedArray;
}

type NamedLines = [name: string, entries: (system: SystemIndex) => Entries][];

/** Copies the matrix and the solution from the device, if they are there. */
export function* readSolved(run: Run, planner: Planner, frame: BandFrame): Job<Solved> {
  const { inputs, outputs } = planner;
  const count = diagonalCount(frame.band);
  const diagonals: CheckedArray[] = [];
  for (let which = 0; which < count; which++) diagonals.push(yield* run.read(which));
  const x = yield* run.read(inputs.length);
  const needsRhs = run.report[finding.notFinite] !== 0 || run.report[finding.lopsided] !== 0;
  const hasRhs = needsRhs && outputs[0].slot !== inputs[count].slot;
  return { frame, diagonals, x, rhs: hasRhs ? yield* run.read(count) : undefined };
}

/** A solver gives the tests that it makes in its own way. */
export function examinedBy(
  matrix: HostMatrix,
  { frame, diagonals, x, rhs }: Solved,
  { trial, relativeErrors, findChain }: Pick<Examined, "trial" | "relativeErrors" | "findChain">,
): Examined {
  let solution: NamedLines | undefined;
  const found = (): NamedLines => (solution ??= linesOf(frame, "x", x, vectorSpacing(frame, x)));
  const given = (): NamedLines => [
    ...diagonals.flatMap((array, which) => {
      const [before, after] = overhangOf(frame, which);
      const rows: [number, number] = [before, frame.shape[frame.axis] - after];
      return linesOf(
        frame,
        labelOf(frame, which),
        array,
        diagonalSpacing(frame, array, which),
        rows,
      );
    }),
    ...(rhs === undefined ? [] : linesOf(frame, "rhs", rhs, vectorSpacing(frame, rhs))),
  ];
  return {
    frame,
    holders: matrix.holders,
    x,
    hasRhs: rhs !== undefined,
    solutionOf: (system) => found().map(([, entries]) => entries(system)),
    inputsOf: (system) => given().map(([name, entries]) => [name, entries(system)]),
    trial,
    relativeErrors,
    findChain,
    randomRightSide: () => matrix.randomRightSide(),
  };
}

/** An array along the rows, once for each place in its blocks. Only a diagonal is given `rows`. */
function linesOf(
  frame: BandFrame,
  name: string,
  array: CheckedArray,
  { offset, stride, inner: [down, across] }: BlockSpacing,
  rows?: [start: number, end: number],
): NamedLines {
  const { block } = frame.band;
  return tabulate(rows === undefined ? block : block ** 2, (place) => {
    const [i, j] = [Math.floor(place / block), place % block];
    const view = { ...array, stride, offset: offset + i * down + j * across };
    const within = rows === undefined ? `${j}` : `${i}, ${j}`;
    return [frame.hasBlocks ? `${name}[…, ${within}]` : name, entriesOf(view, frame, rows)];
  });
}
