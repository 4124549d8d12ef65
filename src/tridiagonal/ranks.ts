/** Tridiagonal systems whose rows are split over ranks. */
import { packedLayout } from "../array/layout.ts";
import type { Planner, Run } from "../call/index.ts";
import { Program, runJob, slot, type Device, type Reference, type Slot } from "../device/index.ts";
import { shareFindings, type RankSolver } from "./any-band/holders.ts";
import { RankPlan, type Ranks } from "./any-band/rank-plan.ts";
import { examined, type Trial } from "./examine.ts";
import { finding, findingCount } from "./math/findings.ts";
import { placesOf, systemsOfCall, type Frame } from "./operands.ts";
import { ringLaunches } from "./rings.ts";
import { scheduleFor } from "./schedule.ts";
import type { Places, Systems } from "./systems.ts";
import { pairNodes } from "./tree.ts";

/** With a shortcut, the rows away from a rank's ends are solved before the exchange. */
export function tridiagonalRankPlan(
  device: Device,
  systems: Systems,
  { places, slots }: { places: Places; slots: readonly Slot[] },
  ranks: Ranks,
): RankPlan {
  const schedule = scheduleFor(device.target, systems, places, ranks.threads);
  const shortcuts = schedule.shortcuts().map((shortcut) => ({
    ...shortcut.rims,
    reduce: (nodes: Reference) => [...shortcut.solve(), ...shortcut.rims.reduce(nodes)],
  }));
  const splits = [...shortcuts, schedule];
  return new RankPlan(
    device,
    { systems, kind: pairNodes, splits, findings: places.findings, slots },
    ranks,
  );
}

export const tridiagonalOverRanks: RankSolver = {
  *solve(run, planner, frame, ranks) {
    const [{ device, threads, slots }, findings] = [planner, run.report];
    const [systems, places] = [systemsOfCall(planner, frame), placesOf(planner)];
    const plan = tridiagonalRankPlan(device, systems, { places, slots }, ranks);
    yield* plan.job(run.bindings, findings);
    if (ranks.periodic)
      yield* run.perform(
        new Program(device, slots, ringLaunches(device.target, systems, places, threads)),
      );
    // Kernels see no whole column in so few rows.
    if (systems.rows.length < 3) findings[finding.opensChain] = findings[finding.closesChain] = 1;
  },
  examine: (run, planner, solved, ranks) =>
    examined(solved, planner, trialAmong(ranks, solved.frame, planner, run), ranks),
};

/** It works on the call's matrices and one more array. Its findings are those of all holders. */
function trialAmong(ranks: Ranks, frame: Frame, planner: Planner, run: Run): Trial {
  const own = slot("update");
  const x = { ...packedLayout(planner.outputs[0]), slot: own, start: own };
  const trial = { ...planner, inputs: planner.inputs.with(3, x), outputs: [x] };
  const memory = { places: placesOf(trial), slots: [...planner.slots, own] };
  const plan = tridiagonalRankPlan(planner.device, systemsOfCall(trial, frame), memory, ranks);
  return (_, rhs) => {
    const findings = new Int32Array(findingCount);
    runJob(planner.device, plan.job([...run.bindings.with(-1, findings), rhs.data], findings));
    shareFindings(ranks.holders, findings);
    return findings;
  };
}
