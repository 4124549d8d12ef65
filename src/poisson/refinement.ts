/** The solve of the lines on one process, with any iterative refinement. */
import { bytesIn } from "../array/ndarray.ts";
import { copyLaunch, temporary, type Launch, type Reference } from "../device/index.ts";
import { formulaLaunches, trace, type Formula, type PlacedArray } from "../fuse/index.ts";
import { methodsFor } from "../tridiagonal/schedule.ts";
import type { LineSystems } from "./lines.ts";
import type { PoissonProblem } from "./problem.ts";
import type { Home } from "./places.ts";

export function refinedSolve(
  home: Home,
  problem: PoissonProblem,
  { systems, places, grid: u, shifts: shift }: LineSystems,
  refinements: number,
): Launch[] {
  const { target, threads } = home;
  const solve = ({ start }: PlacedArray): Launch[] => {
    // In place, the only method is the one that never declines.
    const [method] = methodsFor(target, systems, { ...places, rhs: start, out: start }, threads);
    return method();
  };
  if (refinements === 0) return solve(u);

  const likeGrid = (): PlacedArray => ({
    ...u,
    start: temporary(bytesIn(u)),
  });
  const [f, correction] = [likeGrid(), likeGrid()];
  const stride = u.shape.map((_, axis) => Number(axis === problem.lineAxis));
  const alongLine = (start: Reference): PlacedArray => ({ ...u, start, stride });
  const operands = { f, u, shift, lower: alongLine(places.lower), upper: alongLine(places.upper) };
  const add = trace(({ u, correction }) => u.add(correction));
  const refine = [
    ...formulaLaunches(home, residualOf(problem), operands, [correction]),
    ...solve(correction),
    ...formulaLaunches(home, add, { u, correction }, [u]),
  ];
  const steps = Array<Launch[]>(refinements).fill(refine).flat();
  return [copyLaunch(target, u.shape, u, f, threads), ...solve(u), ...steps];
}

/** Differences of neighbours come first, so that a shift far smaller than the diagonal still counts. */
function residualOf({ line, lineAxis }: PoissonProblem): Formula {
  return trace(({ f, u, shift, lower, upper }, { index }) => {
    const [before, after] = [0, 1].map((side) => {
      const neighbour = u.roll(1 - 2 * side, lineAxis);
      if (line.isPeriodic) return neighbour;
      return index(lineAxis)
        .eq(side * (line.length - 1))
        .select(0, neighbour);
    });
    const difference = lower.mul(before.sub(u)).add(upper.mul(after.sub(u)));
    return f.sub(difference).sub(shift.mul(u));
  });
}
