/** The transforms along every axis of the grid but the line. */
import { product } from "../array/arithmetic.ts";
import { bytesOf, isComplex } from "../array/dtype.ts";
import { packedLayout, type Layout } from "../array/layout.ts";
import { bytesIn } from "../array/ndarray.ts";
import { copyLaunch, offsetBy, temporary } from "../device/index.ts";
import type { Launch, StridedPlace } from "../device/index.ts";
import { fftLaunches } from "../fft/plan/passes.ts";
import { formulaLaunches, trace, type PlacedArray } from "../fuse/index.ts";
import { faceLaunches, type Face } from "./faces.ts";
import type { PoissonProblem } from "./problem.ts";
import { places, type Home } from "./places.ts";

export class Transforms {
  /** Where the work is done: in the output, or for complex values in two real arrays beside it. */
  readonly grid: PlacedArray;
  /** What the grid takes from the start of `places.work`. */
  readonly workBytes: number;
  /** From the modes to the solution. */
  readonly inverse: readonly Launch[];
  readonly #output: PlacedArray;

  constructor(
    private readonly home: Home,
    private readonly problem: PoissonProblem,
  ) {
    const { dtype, shape } = problem;
    this.#output = { ...packedLayout(problem), start: places.out };
    this.workBytes = isComplex(dtype) ? bytesIn({ dtype, shape }) : 0;
    const apart = home.cluster === undefined ? temporary(this.workBytes) : places.work;
    this.grid = problem.planesAt(isComplex(dtype) ? apart : places.out);
    this.inverse = [...this.#transform("inverse", this.grid), ...this.#joinParts()];
  }

  /** From the right side and the faces to the modes. There is no `rhs` if that is the output. */
  forward(rhs: Layout | undefined, faces: readonly Face[]): Launch[] {
    const { home, problem, grid } = this;
    const source =
      rhs === undefined
        ? this.#output
        : { ...rhs, start: offsetBy(places.rhs, rhs.offset * bytesOf(rhs.dtype)) };
    const isDirect = faces.length === 0 && problem.transformedAxes.length > 0;
    if (isDirect && !isComplex(problem.dtype)) return this.#transform("forward", source);
    return [
      ...this.#copyToGrid(source),
      ...faceLaunches(home.target, problem, faces, grid),
      ...this.#transform("forward", grid),
    ];
  }

  /** From `source` to the grid. Going forward it scales, so that the constant mode is a mean. */
  #transform(direction: "forward" | "inverse", source: StridedPlace): Launch[] {
    const { home, problem } = this;
    const axes = problem.transformedAxes.toReversed();
    if (axes.length === 0) return [];
    const gain = product(axes.map((axis) => problem.along(axis).gain));
    return fftLaunches(home.target, home.threads, {
      shape: problem.floats.shape,
      transforms: axes.map((axis) => ({ axis, kind: problem.along(axis)[direction] })),
      input: source,
      output: this.grid,
      scale: direction === "forward" ? 1 / gain : 1,
    });
  }

  #copyToGrid(z: PlacedArray): Launch[] {
    const { home, grid } = this;
    if (z.start === grid.start) return [];
    if (!isComplex(z.dtype)) return [copyLaunch(home.target, grid.shape, z, grid, home.threads)];
    const split = trace(({ z }) => ({ re: z.re(), im: z.im() }));
    return formulaLaunches(home, split, { z }, this.#parts());
  }

  #joinParts(): Launch[] {
    if (!isComplex(this.problem.dtype)) return [];
    const [re, im] = this.#parts();
    const join = trace(({ re, im }) => im.timesI().add(re));
    return formulaLaunches(this.home, join, { re, im }, [this.#output]);
  }

  #parts(): PlacedArray[] {
    const { start, dtype } = this.grid;
    const plane = packedLayout({ dtype, shape: this.problem.shape });
    return [0, plane.span * bytesOf(dtype)].map((bytes) => ({
      ...plane,
      start: offsetBy(start, bytes),
    }));
  }
}
