import type { Suite } from "../case.ts";
import { commandCases } from "./commands.ts";
import { sweepCases } from "./sweep.ts";

export const scipySuite: Suite = (settings) =>
  [commandCases, sweepCases].flatMap((cases) => cases(settings));
