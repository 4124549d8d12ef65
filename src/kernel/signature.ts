/** The parameters of kernels and routines. */
import type { Buffer } from "./buffer.ts";
import type { Expr } from "./lanes.ts";
import type { ScalarType } from "./types.ts";

export interface BufferParameter<T extends ScalarType = ScalarType> {
  readonly element: T;
}

/** Declares a parameter that points to elements of `type`. */
export function buffer<T extends ScalarType>(type: T): BufferParameter<T> {
  return { element: type };
}

/** Parameters by name. A kernel's scalars are index, i32, u32, f32 or f64. */
export type Signature = Record<string, BufferParameter | ScalarType>;

type StagedParameter<P> = [P] extends [BufferParameter<infer T>]
  ? Buffer<T>
  : Expr<Extract<P, ScalarType>>;

/** The parameters as a body sees them. */
export type Staged<S extends Signature> = { [Name in keyof S]: StagedParameter<S[Name]> };

/** The parameters as a caller in a kernel gives them. */
export type Arguments<S extends Signature> = {
  [Name in keyof S]: StagedParameter<S[Name]> | (S[Name] extends ScalarType ? number : never);
};
