/** Banded systems whose rows are split over ranks. */
import type { Device, Slot } from "../device/index.ts";
import { RankPlan, type Ranks } from "../tridiagonal/any-band/rank-plan.ts";
import type { BandSystems } from "../tridiagonal/any-band/systems.ts";
import { BandSchedule } from "./schedule.ts";

export function rankPlanOf(
  device: Device,
  systems: BandSystems,
  slots: readonly Slot[],
  ranks: Ranks,
): RankPlan {
  const schedule = new BandSchedule(device.target, systems, ranks.threads);
  const { findings } = systems.places;
  const work = { systems, kind: schedule.kind, splits: [schedule.split()], findings, slots };
  return new RankPlan(device, work, ranks);
}
