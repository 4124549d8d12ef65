/** All that public functions share, as solvers import it. docs/internals/architecture.md is the guide. */
export {
  asyncOptions,
  checked,
  checkSignal,
  runInTurn,
  type AsyncOptions,
} from "./asynchronous.ts";
export { copyArray, copyOf, packedData } from "./copy-span.ts";
export { copy, toDevice, zeros, type CopyOptions, type SplitOutput } from "./copy.ts";
export { fromGpuBuffer } from "./gpu-buffer.ts";
export { commonDType, inputLayout } from "./operands.ts";
export type { AnyArray, Result, Widened } from "./operands.ts";
export { Operation } from "./operation.ts";
export {
  checkOptions,
  deviceOptions,
  plainOptions,
  type Hints,
  type OptionNames,
} from "./options.ts";
export { addToKey, cached, compile, forgetPlans, type Charge } from "./plan-cache.ts";
export { deviceFor } from "./residency.ts";
export type { InputKind, Operand, Plan, Planner, Problem, Run, Site, Solver } from "./solver.ts";
export { imagPart, realPart, reshape, slice, transpose, type ViewOf } from "./views.ts";
