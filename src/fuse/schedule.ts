/** All that a formula's kernel depends on: its arithmetic, its dtypes and its class of layout. */
import { tabulate } from "../array/arithmetic.ts";
import type { DType, RealDType } from "../array/dtype.ts";
import { buffer, floatOf, i32, index, type Signature } from "../kernel/index.ts";
import type { Expression } from "./expression.ts";
import type { Reducer } from "./formula.ts";

/** Any other stride than 0 or 1 is an argument. */
export type StrideClass = 0 | 1 | "any";

/** A walk through an array. An index has no array: its value is the offset. */
export interface Access {
  readonly array?: number;
  /** Arrays with equal strides share one entry of `Schedule.strides`. */
  readonly strides: number;
  /** For each axis, the argument that it is shifted by, or −1. */
  readonly shifts: readonly number[];
}

export interface Schedule {
  readonly expression: Expression;
  /** Of numbers, literals and indices. */
  readonly precision: RealDType;
  readonly leaves: readonly (Access | { readonly number: number } | { readonly literal: number })[];
  readonly targets: readonly Access[];
  readonly arrays: readonly DType[];
  readonly strides: readonly (readonly StrideClass[])[];
  readonly groupSize: number;
  /** Whether stores bypass the caches. */
  readonly streams: boolean;
  /** The axis is cut in pieces, and each piece is reduced to one element of the targets. */
  readonly reduction?: {
    readonly axis: number;
    readonly reducers: readonly Reducer[];
    /** The depth of a sum's tree. */
    readonly levels: number;
  };
}

export function rankOf({ strides }: Schedule): number {
  return strides[0].length;
}

/** The names of the parameters that a kernel has several of. */
export const names = {
  array: (position: number) => `array${position}`,
  number: (position: number) => `number${position}`,
  shift: (position: number) => `shift${position}`,
  stride: (position: number, axis: number) => `stride${position}_${axis}`,
  /** The grid's places along an axis, its tiles, and the places in one tile. */
  extent: (axis: number) => `extent${axis}`,
  tiles: (axis: number) => `tiles${axis}`,
  tile: (axis: number) => `tile${axis}`,
};

export function parametersOf(schedule: Schedule): Signature {
  const float = floatOf(schedule.precision);
  const parameters: Signature = {};
  schedule.arrays.forEach((dtype, i) => (parameters[names.array(i)] = buffer(floatOf(dtype))));
  for (const leaf of schedule.leaves) {
    if ("literal" in leaf) parameters.literals = buffer(float);
    // A CPU reads a number where the call has put it. A GPU gets it with the launch.
    else if ("number" in leaf)
      parameters[names.number(leaf.number)] = schedule.groupSize > 1 ? float : buffer(float);
    else for (const shift of leaf.shifts) if (shift >= 0) parameters[names.shift(shift)] = index;
  }
  for (const axis of tabulate(rankOf(schedule), Number)) {
    parameters[names.extent(axis)] = parameters[names.tile(axis)] = index;
    parameters[names.tiles(axis)] = i32;
    schedule.strides.forEach((classes, i) => {
      if (classes[axis] === "any") parameters[names.stride(i, axis)] = index;
    });
  }
  if (schedule.reduction !== undefined) parameters.reducedLength = parameters.pieceLength = index;
  return parameters;
}
