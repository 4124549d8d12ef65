export { bitMatrix, type BitMatrix, type Side } from "./bit-matrix.ts";
export type { CheckpointStore, Snapshot } from "./checkpoints.ts";
export type { NullBasis } from "./null-basis.ts";
export { nullSpace, solveBitSystem } from "./null-space.ts";
export type { BitSolveOptions, NullSpaceOptions, ProductOptions } from "./options.ts";
export { planBitProduct, type BitProductOptions, type BitProductPlan } from "./product-plan.ts";
export type { Progress, ProgressOptions, Stage } from "./progress.ts";
export { sieveLikeMatrix, type SieveLikeOptions } from "./sieve-like.ts";
export type { GpuFormat } from "./sparse/packed-matrix.ts";
