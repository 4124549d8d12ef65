/** A kernel launch as a planner writes it, before any memory exists. */
import type { TypedArray } from "../array/dtype.ts";
import { encodeBatch, type BatchLoop, type batchParameters } from "../kernel/batch.ts";
import type { Kernel, Routine } from "../kernel/define.ts";
import type { BufferParameter, Signature } from "../kernel/signature.ts";
import type { DeviceMemory } from "./memory.ts";

/**
 * Memory that the caller gives at each run. A "write" slot is written whole and never read first.
 * A "number" slot is a host array of one element, which a GPU's launch gives to a scalar parameter.
 */
export interface Slot {
  readonly kind: "slot";
  readonly access: "read" | "write" | "update" | "number";
}

/** Memory of undefined content that lasts for one run. */
export interface Temporary {
  readonly kind: "temporary";
  readonly byteLength: number;
}

/** Constant data. Programs that share the object share one copy on the device. */
export interface Table {
  readonly kind: "table";
  readonly data: TypedArray;
}

export type Place = Slot | Temporary | Table | DeviceMemory;

/** What a buffer parameter may be given. */
export type Reference = Place | { readonly place: Place; readonly byteOffset: number };

export function slot(access: Slot["access"]): Slot {
  return { kind: "slot", access };
}

export function temporary(byteLength: number): Temporary {
  return { kind: "temporary", byteLength };
}

export function table(data: TypedArray): Table {
  return { kind: "table", data };
}

export function placeOf(reference: Reference): Place {
  return "place" in reference ? reference.place : reference;
}

export function byteOffsetOf(reference: Reference): number {
  return "place" in reference ? reference.byteOffset : 0;
}

/** The same memory, `byteOffset` bytes on. */
export function offsetBy(reference: Reference, byteOffset: number): Reference {
  return { place: placeOf(reference), byteOffset: byteOffsetOf(reference) + byteOffset };
}

export type LaunchArguments<S extends Signature> = {
  readonly [Name in keyof S]: S[Name] extends BufferParameter ? Reference : number;
};

/** The arguments for `batchParameters`. The loops are listed fastest first. */
export function batchArguments<Name extends string>(
  names: readonly Name[],
  loops: readonly BatchLoop<Name>[],
): LaunchArguments<typeof batchParameters> {
  const encoded = encodeBatch(names, loops);
  return { loops: table(encoded.loops), rank: encoded.rank };
}

/** How many workgroups to run, and how. */
export interface Grid {
  readonly groups: number;
  /** Size of each workgroup's `k.scratch`. */
  readonly scratchBytes?: number;
  /** Most cores to use; 1 unless given. A GPU ignores it. */
  readonly threads?: number;
  /** On a CPU: one run of neighbouring groups for each core (default), or first come first served. */
  readonly balance?: "static" | "dynamic";
}

export interface Launch {
  readonly kernel: Kernel;
  readonly grid: Grid;
  readonly args: Readonly<Record<string, Reference | number>>;
  /** On a CPU, any number of buffers and routines, which the kernel finds by their positions. */
  readonly rest: readonly (Reference | Routine)[];
}

export function launch<S extends Signature>(
  kernel: Kernel<S>,
  grid: Grid,
  args: NoInfer<LaunchArguments<S>>,
  rest: Launch["rest"] = [],
): Launch {
  return { kernel, grid, args, rest };
}
