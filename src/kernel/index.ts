/** The kernel language, as solvers import it. docs/internals/kernels.md is its guide. */
export { batchOffsets, batchParameters, encodeBatch, type BatchLoop } from "./batch.ts";
export { Buffer, type Position } from "./buffer.ts";
export type { Builder } from "./builder.ts";
export { defineKernel, defineRoutine } from "./define.ts";
export { buffer } from "./signature.ts";
export type { Kernel, Routine } from "./define.ts";
export type { Arguments, BufferParameter, Signature, Staged } from "./signature.ts";
export { family } from "./family.ts";
export { affineBytes } from "./galois.ts";
export { forEachElement, groupSizeOf } from "./grid.ts";
export { Lanes, pack, Variable, type Expr, type LanesOrLiteral } from "./lanes.ts";
export * as elementary from "./math/elementary.ts";
export { exp, tanh } from "./math/exponential.ts";
export { log, pow } from "./math/logarithm.ts";
export { Num } from "./math/num.ts";
export { floor, hypot, maximum, minimum, precisionOf, scaleFor, type Real } from "./math/real.ts";
export { atan2, cos, sin, sinCos } from "./math/trigonometric.ts";
export { cacheLineBytes, streamRun } from "./streaming.ts";
export {
  checkHasFloat64,
  hasThreadGroups,
  outgrowsCaches,
  lanesOf,
  maxVectorBytes,
} from "./target.ts";
export type { Architecture, Feature, Target } from "./target.ts";
export { bool, f32, f64, floatOf, i32, index, u16, u32, u64, u8 } from "./types.ts";
export type { Bool, F32, F64, Float, I32, Index, Integer, ScalarType } from "./types.ts";
export type { U16, U32, U64, U8 } from "./types.ts";
export { concat, shuffleBlockBytes, slice, transpose, transposeSquares } from "./vectors.ts";
export { defaultTuning, isTuning, tuningCandidates, tuningOf } from "./tuning.ts";
export type { Tuning, TuningChoice } from "./tuning.ts";
