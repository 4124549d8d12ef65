/** Banded systems whose rows are split over ranks. A rank may hold fewer rows than the band is wide. */
import type { Device, Slot } from "../device/index.ts";
import type { BandFrame, BandSystems } from "../tridiagonal/any-band/systems.ts";
import { joinsOf, RankPlan, type Holdings, type Ranks } from "../tridiagonal/ranks.ts";
import { BandSchedule } from "./schedule.ts";

export function frameAmong(
  whole: BandFrame,
  { holders, periodic, rowCounts }: Holdings,
): BandFrame {
  if (periodic) return whole;
  const rowsOf = (counts: readonly number[]): number => counts.reduce((sum, rows) => sum + rows, 0);
  const [before, after] = [rowCounts.slice(0, holders.rank), rowCounts.slice(holders.rank + 1)];
  return { ...whole, joins: joinsOf(holders, periodic), margins: [rowsOf(before), rowsOf(after)] };
}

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
