/** A traced formula as plain data. It knows no dtypes and no shapes yet. */
import type { Operator } from "./operators.ts";

export type Reducer = "sum" | "max" | "min";

/** `args` are the positions of earlier nodes. */
export type Node = { readonly args: readonly number[] } & (
  | { readonly kind: "operand"; readonly position: number }
  | { readonly kind: "literal"; readonly value: number }
  | { readonly kind: "index" | "length"; readonly axis: number }
  | { readonly kind: "apply"; readonly operator: Operator }
  | { readonly kind: "roll"; readonly shift: number; readonly axis: number }
  | {
      readonly kind: "reduce";
      readonly reducer: Reducer;
      readonly axes?: readonly number[];
      readonly keepDims: boolean;
    }
);

export interface Formula {
  /** Only those that a result needs. */
  readonly nodes: readonly Node[];
  readonly results: readonly number[];
  /** Names serve calls and messages. No kernel sees one. */
  readonly operandNames: readonly string[];
  /** Absent if the formula returns one bare value. */
  readonly resultNames?: readonly string[];
}

/** The time to compile a kernel grows faster than its length. */
export const maxOperations = 2000;
