import type { Suite } from "../case.ts";
import { commandCases } from "./commands.ts";
import { firstCallCases } from "./first-calls.ts";
import { growthCases } from "./growth.ts";
import { sweepCases } from "./sweep.ts";

export const scipySuite: Suite = (settings) =>
  [commandCases, firstCallCases, sweepCases, growthCases].flatMap((cases) => cases(settings));
