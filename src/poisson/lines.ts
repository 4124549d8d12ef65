/** The tridiagonal solves along the line axis: one for each mode, in place in the grid. */
import { ranksOf } from "../array/communicator.ts";
import { arrayClassOf } from "../array/dtype.ts";
import { bytesIn, packedStride } from "../array/ndarray.ts";
import { copyLaunch, table, type Launch } from "../device/index.ts";
import { formulaLaunches, trace, type PlacedArray } from "../fuse/index.ts";
import { mapDiagonals } from "../tridiagonal/operands.ts";
import { systemsAlong, type Places, type Systems } from "../tridiagonal/systems.ts";
import type { Treatment } from "./conditioning.ts";
import type { PoissonProblem } from "./problem.ts";
import { places, type Allocator, type Home } from "./places.ts";

/** The systems, and the launches that go before and after their solve. */
export interface LineSystems {
  readonly before: readonly Launch[];
  readonly systems: Systems;
  readonly places: Places;
  /** The right sides and each system's shift, which `places` point to. */
  readonly grid: PlacedArray;
  readonly shifts: PlacedArray;
  readonly after: readonly Launch[];
}

export function lineSystems(
  home: Home,
  problem: PoissonProblem,
  treatment: Treatment,
  modes: PlacedArray,
  allocate: Allocator,
): LineSystems {
  const { lineAxis, floats } = problem;
  const { lineDType: dtype } = treatment;
  const [{ rank, size }, { isPeriodic }] = [ranksOf(home.cluster), problem.line];
  const joins = { before: isPeriodic || rank > 0, after: isPeriodic || rank < size - 1 };
  const packed = (shape: readonly number[]): PlacedArray =>
    problem.planesAt(allocate(bytesIn({ dtype, shape })), { dtype, shape });
  const grid = dtype === floats.dtype ? modes : packed(floats.shape);
  const convert = (from: PlacedArray, to: PlacedArray): Launch[] =>
    from === to ? [] : [copyLaunch(home.target, floats.shape, from, to, home.threads)];

  // Every system has an entry of its own, so that the batch and the modes can merge into one axis.
  const shifts = packed(floats.shape.with(lineAxis, 1));
  const operands = {
    eigenvalue: eigenvalueTable(problem, treatment),
    shift: { start: places.shift, dtype, shape: [], stride: [], isNumber: true },
  };
  const formula = trace(({ eigenvalue, shift }) => eigenvalue.sub(shift));

  const inGrid = { offset: 0, stride: grid.stride };
  const alongLine = { offset: 0, stride: grid.stride.map((_, axis) => Number(axis === lineAxis)) };
  const views = {
    lower: alongLine,
    diagonal: alongLine,
    upper: alongLine,
    shift: { offset: 0, stride: shifts.stride.with(lineAxis, 0) },
    rhs: inGrid,
    out: inGrid,
  };
  return {
    before: [...formulaLaunches(home, formula, operands, [shifts]), ...convert(modes, grid)],
    systems: { ...systemsAlong(lineAxis, floats.shape, views), dtype, joins, isInPlace: true },
    places: {
      ...mapDiagonals(problem.matrix(dtype), table),
      shift: shifts.start,
      rhs: grid.start,
      out: grid.start,
      findings: places.findings,
    },
    grid,
    shifts,
    after: convert(grid, modes),
  };
}

/** It has an element for each system. */
function eigenvalueTable(problem: PoissonProblem, treatment: Treatment): PlacedArray {
  const { floats, line, lineAxis, transformedAxes } = problem;
  const values = new (arrayClassOf(treatment.lineDType))(problem.eigenvalues);
  // The singular mode is solved apart; here it only has to stay finite.
  if (treatment.isSingular) values[0] = -line.stiffness() - 1 / line.width(0) ** 2;
  const counts = floats.shape.map((length, axis) => (transformedAxes.includes(axis) ? length : 1));
  return {
    start: table(values),
    dtype: treatment.lineDType,
    shape: floats.shape.with(lineAxis, 1),
    stride: packedStride(counts).map((step, axis) => (counts[axis] > 1 ? step : 0)),
  };
}
