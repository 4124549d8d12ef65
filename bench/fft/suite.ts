import type { Suite } from "../case.ts";

export const fftSuite: Suite = () => [];
