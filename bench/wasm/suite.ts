import type { Suite } from "../case.ts";

export const wasmSuite: Suite = () => [];
