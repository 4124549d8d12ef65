import type { Suite } from "../case.ts";

export const gpuSuite: Suite = () => [];
