/** Puts a solve together: transforms, the systems along the line, the constant mode, and the way back. */
import { roundUp } from "../array/arithmetic.ts";
import { arrayClassOf, bytesOf, type FloatArray } from "../array/dtype.ts";
import { compile, type Charge, type Run } from "../call/index.ts";
import { offsetBy, slot, temporary, withArena } from "../device/index.ts";
import type { Job, Launch } from "../device/index.ts";
import { shareFindings } from "../tridiagonal/any-band/holders.ts";
import { tridiagonalRankPlan } from "../tridiagonal/ranks.ts";
import type { Treatment } from "./conditioning.ts";
import { constantMode, type ConstantMode } from "./constant-mode.ts";
import { lineSystems, type LineSystems } from "./lines.ts";
import { overflowLaunch } from "./overflow.ts";
import type { PoissonProblem } from "./problem.ts";
import { refinedSolve } from "./refinement.ts";
import { callSlots, places, type Allocator, type Home } from "./places.ts";
import type { Transforms } from "./transforms.ts";

/** `shift` has one element, in the precision of the lines. Only a singular problem fills `offsets`. */
export type Solve = (run: Run, shift: FloatArray, offsets: FloatArray) => Job;

/** Compiles a solve that starts with these launches, which leave the modes in the grid. */
export type SolveCompiler = (forward: readonly Launch[], charge: Charge) => Solve;

/** Enough for any device's vectors and bindings. */
const alignment = 256;

export function planSolve(
  home: Home,
  problem: PoissonProblem,
  treatment: Treatment,
  { grid, workBytes, inverse }: Transforms,
): SolveCompiler {
  const { target, cluster } = home;
  const hasOnlyConstants = treatment.isSingular && problem.axes.length === 1;
  const stepsIn = (allocate: Allocator): Steps => ({
    constant: treatment.isSingular ? constantMode(home, problem, grid, allocate) : undefined,
    lines: hasOnlyConstants ? undefined : lineSystems(home, problem, treatment, grid, allocate),
    last: [...inverse, overflowLaunch(target, problem)],
  });
  return cluster === undefined
    ? inOneProgram(home, problem, treatment, stepsIn(temporary))
    : overRanks({ ...home, cluster }, problem, workBytes, stepsIn);
}

interface Steps {
  readonly constant?: ConstantMode;
  readonly lines?: LineSystems;
  readonly last: readonly Launch[];
}

/** The host has no part in it, and reads only the report and the offsets at the end. */
function inOneProgram(
  home: Home,
  problem: PoissonProblem,
  { refinements }: Treatment,
  { constant, lines, last }: Steps,
): SolveCompiler {
  const sums = temporary((constant?.sumsLength ?? 0) * bytesOf(problem.floats.dtype));
  const solveLines = (systems: LineSystems): Launch[] => [
    ...systems.before,
    ...refinedSolve(home, problem, systems, refinements),
    ...systems.after,
  ];
  const rest = [
    ...(constant?.reduce(sums) ?? []),
    ...(lines === undefined ? [] : solveLines(lines)),
    ...(constant?.expand(sums) ?? []),
    ...last,
  ];
  const slots = [...callSlots, places.shift, ...(constant === undefined ? [] : [places.offsets])];
  return (forward, charge) => {
    const program = compile(charge, home.device, slots, [...forward, ...rest]);
    return (run, shift, offsets) =>
      run.perform(program, [...run.bindings, shift, offsets].slice(0, slots.length));
  };
}

/** A program before the ranks' exchanges and one after, which share the memory of `places.work`. */
function overRanks(
  { device, threads, cluster }: Required<Home>,
  problem: PoissonProblem,
  gridBytes: number,
  stepsIn: (allocate: Allocator) => Steps,
): SolveCompiler {
  const [ownSums, allSums] = [slot("write"), slot("read")];
  let workBytes = roundUp(gridBytes, alignment);
  const { constant, lines, last } = stepsIn((byteLength) => {
    const place = offsetBy(places.work, workBytes);
    workBytes += roundUp(byteLength, alignment);
    return place;
  });
  const slots = [...callSlots, places.work];
  const ranks = { holders: cluster, periodic: problem.line.isPeriodic, threads };
  const linePlan = lines && tridiagonalRankPlan(device, lines.systems, { ...lines, slots }, ranks);
  const before = [...(constant?.reduce(ownSums) ?? []), ...(lines?.before ?? [])];
  const after = [...(lines?.after ?? []), ...(constant?.expand(allSums) ?? []), ...last];
  const constantSlots = constant === undefined ? [] : [allSums, places.offsets];
  return (forward, charge) => {
    const first = compile(
      charge,
      device,
      [...slots, places.shift, ownSums],
      [...forward, ...before],
    );
    const second = compile(charge, device, [...slots, ...constantSlots], after);
    return (run, shift, offsets) =>
      withArena(device, function* (arena) {
        const bindings = [...run.bindings, arena.borrow(workBytes)];
        const sums = new (arrayClassOf(problem.dtype))(constant?.sumsLength ?? 1);
        yield* run.perform(first, [...bindings, shift, sums]);
        if (linePlan !== undefined) yield* linePlan.job(bindings, run.report);
        if (constant !== undefined) bindings.push(cluster.allGather(sums), offsets);
        yield* run.perform(second, bindings);
        shareFindings(cluster, run.report);
      });
  };
}
