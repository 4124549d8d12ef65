/** Looks through a finished solution, in the rare case that its modes were large enough to overflow. */
import { ceilDiv, product } from "../array/arithmetic.ts";
import type { RealDType } from "../array/dtype.ts";
import { launch, type Launch } from "../device/index.ts";
import { buffer, defineKernel, family, floatOf, forEachElement } from "../kernel/index.ts";
import { groupSizeOf, i32, index, type Target } from "../kernel/index.ts";
import { Findings } from "../tridiagonal/math/findings.ts";
import { Num } from "../tridiagonal/math/numbers.ts";
import type { PoissonProblem } from "./problem.ts";
import { places } from "./slots.ts";

const pointsPerGroup = 8192;

const overflowKernel = family("poisson overflow", (dtype: RealDType, groupSize: number) => {
  const parameters = { grid: buffer(floatOf(dtype)), points: index, findings: buffer(i32) };
  return defineKernel({ name: "poisson_overflow", parameters, groupSize }, (k, given) => {
    const findings = new Findings(k, given.findings);
    forEachElement(k, given.points, { perGroup: pointsPerGroup }, (point) =>
      findings.report("notFinite", new Num(given.grid.load(point)).isFinite().not()),
    );
  });
});

/** Reports `notFinite` if any point of the output is. */
export function overflowLaunch(target: Target, problem: PoissonProblem, threads: number): Launch {
  const points = product(problem.shape);
  const kernel = overflowKernel(problem.dtype, groupSizeOf(target));
  const grid = { groups: ceilDiv(points, pointsPerGroup), threads };
  return launch(kernel, grid, { grid: places.out, points, findings: places.findings });
}
