import type { Suite } from "../case.ts";

export const tridiagonalSuite: Suite = () => [];
