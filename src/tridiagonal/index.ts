export { factorTridiagonal, type TridiagonalFactorization } from "./factored/factor.ts";
export type { FactorOptions, FactorSolveOptions } from "./factored/factor.ts";
export { TridiagonalError } from "./failure.ts";
export type { Coefficients, TridiagonalMatrix } from "./operands.ts";
export type { TridiagonalOptions } from "./solver.ts";
export { solveTridiagonal } from "./solve.ts";
