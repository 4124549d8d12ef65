export { factorTridiagonal, type TridiagonalFactorization } from "./factored/factor.ts";
export type { Factorization, FactorOptions } from "./factored/factorization.ts";
export type { FactorSolveOptions } from "./factored/factorization.ts";
export { TridiagonalError } from "./failure.ts";
export type { Coefficients, TridiagonalMatrix } from "./operands.ts";
export type { TridiagonalOptions } from "./any-band/solver.ts";
export { solveTridiagonal } from "./solve.ts";
