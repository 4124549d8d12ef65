/** The tridiagonal solves along the line axis: one for each mode, in place in the output. */
import { product } from "../array/arithmetic.ts";
import type { Communicator } from "../array/communicator.ts";
import { bytesOf } from "../array/dtype.ts";
import { packedStride } from "../array/ndarray.ts";
import { copyLaunch, Program, slot, table, withArena } from "../device/index.ts";
import type { Device, Job, Memory, Reference, Slot } from "../device/index.ts";
import { places, slots } from "../tridiagonal/plan.ts";
import { joinsOf, RankPlan } from "../tridiagonal/ranks.ts";
import { methodsFor } from "../tridiagonal/schedule.ts";
import { systemsAlong, type Systems } from "../tridiagonal/systems.ts";
import type { PoissonProblem } from "./problem.ts";

/** Takes the memory of a tridiagonal plan's `slots`. */
export type LineSolver = (bindings: readonly Memory[]) => Job;

export function planLines(
  device: Device,
  problem: PoissonProblem,
  threads: number,
  holders?: Communicator,
): LineSolver {
  const { dtype, lineDType, shape } = problem;
  const systems = systemsOf(problem, holders);
  const solverIn = (grid: Reference, bound: readonly Slot[]): LineSolver => {
    const inPlace = { ...places, rhs: grid, out: grid, shift: table(problem.modeShifts()) };
    if (holders === undefined) {
      const launches = methodsFor(device.target, systems, inPlace, threads).at(-1)!();
      const program = new Program(device, bound, launches);
      return (bindings) => program.job(bindings);
    }
    const ranks = { holders, periodic: problem.line.isPeriodic, threads };
    const plan = new RankPlan(device, systems, { places: inPlace, slots: bound }, ranks);
    return (bindings) =>
      plan.job(bindings, bindings[slots.indexOf(places.findings as Slot)] as Int32Array);
  };
  if (lineDType === dtype) return solverIn(places.out, slots);

  const wideSlot = slot("update");
  const bound = [...slots, wideSlot];
  const narrow = { start: places.out, dtype, stride: packedStride(shape) };
  const wide = { ...narrow, start: wideSlot, dtype: lineDType };
  const widen = new Program(device, bound, [
    copyLaunch(device.target, shape, narrow, wide, threads),
  ]);
  const solve = solverIn(wideSlot, bound);
  const round = new Program(device, bound, [
    copyLaunch(device.target, shape, wide, narrow, threads),
  ]);
  return (given) =>
    withArena(device, function* (arena) {
      const bindings = [...given, arena.borrow(product(shape) * bytesOf(lineDType))];
      yield* widen.job(bindings);
      yield* solve(bindings);
      yield* round.job(bindings);
    });
}

function systemsOf(
  { shape, lineAxis, line, lineDType }: PoissonProblem,
  holders?: Communicator,
): Systems {
  const periodic = line.isPeriodic;
  const grid = { offset: 0, stride: packedStride(shape) };
  const alongLine = { offset: 0, stride: shape.map((_, axis) => Number(axis === lineAxis)) };
  const shift = { offset: 0, stride: packedStride(shape.with(lineAxis, 1)).with(lineAxis, 0) };
  const matrix = { lower: alongLine, diagonal: alongLine, upper: alongLine };
  const views = { ...matrix, rhs: grid, out: grid, shift };
  const joins =
    holders === undefined ? { before: periodic, after: periodic } : joinsOf(holders, periodic);
  return { ...systemsAlong(lineAxis, shape, views), dtype: lineDType, joins, isInPlace: true };
}
