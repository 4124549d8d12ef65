import type { Target } from "../../kernel/target.ts";

type Limits = Omit<Target, "vectorBytes" | "vectorRegisters" | "cacheBytes">;

/** A GPU's threads compute on scalars, and its local memory stands for the nearer caches. */
export function gpuTarget(limits: Limits, sharedCacheBytes: number): Target {
  const cacheBytes = { l1: limits.localBytes, l2: limits.localBytes, shared: sharedCacheBytes };
  return { vectorBytes: 0, vectorRegisters: 128, cacheBytes, ...limits };
}
