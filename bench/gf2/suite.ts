import type { Suite } from "../case.ts";

export const gf2Suite: Suite = () => [];
