import type { Suite } from "../case.ts";
import { commandCases } from "./commands.ts";
import { growthCases } from "./growth.ts";
import { sweepCases } from "./sweep.ts";

export const scipySuite: Suite = (settings) =>
  [commandCases, sweepCases, growthCases].flatMap((cases) => cases(settings));
