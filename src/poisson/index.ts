export type { Boundary } from "./axis.ts";
export type { BoundaryValues } from "./faces.ts";
export { planPoisson, solvePoisson } from "./plan.ts";
export type { PoissonPlan, PoissonResult, PoissonRunOptions } from "./plan.ts";
export type { PoissonOptions, PoissonPlanOptions } from "./problem.ts";
