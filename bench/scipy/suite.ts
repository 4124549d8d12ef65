import type { Suite } from "../case.ts";
import { commandCases } from "./commands.ts";

export const scipySuite: Suite = (settings) => [...commandCases(settings)];
