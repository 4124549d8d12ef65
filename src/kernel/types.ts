import { realOf, type DType } from "../array/dtype.ts";

export type ScalarKind = "float" | "signed" | "unsigned" | "bool" | "pointer";

export interface ScalarType<Name extends string = string, Kind extends ScalarKind = ScalarKind> {
  readonly name: Name;
  readonly kind: Kind;
  /** Size in memory. Zero for the types whose width the device sets, which are never stored. */
  readonly bytes: number;
}

function scalar<Name extends string, Kind extends ScalarKind>(
  name: Name,
  kind: Kind,
  bytes: number,
): ScalarType<Name, Kind> {
  return { name, kind, bytes };
}

export const f32 = scalar("f32", "float", 4);
export const f64 = scalar("f64", "float", 8);
export const i32 = scalar("i32", "signed", 4);
export const u8 = scalar("u8", "unsigned", 1);
export const u16 = scalar("u16", "unsigned", 2);
export const u32 = scalar("u32", "unsigned", 4);
export const u64 = scalar("u64", "unsigned", 8);
/** A signed integer wide enough to count every element on the device. Never a vector. */
export const index = scalar("index", "signed", 0);
/** A scalar condition. */
export const bool = scalar("bool", "bool", 0);
export const globalPointer = scalar("global", "pointer", 0);
export const localPointer = scalar("local", "pointer", 0);

export type F32 = typeof f32;
export type F64 = typeof f64;
export type Float = F32 | F64;
export type I32 = typeof i32;
export type U8 = typeof u8;
export type U16 = typeof u16;
export type U32 = typeof u32;
export type U64 = typeof u64;
export type Index = typeof index;
export type Integer = ScalarType<string, "signed" | "unsigned">;
/** A scalar condition, or one lane of a mask. */
export type Bool = ScalarType<string, "bool">;

const masks = new Map([1, 2, 4, 8].map((size) => [size, scalar(`m${8 * size}`, "bool", size)]));

/** A scalar, or a vector whose lane count is a power of two. */
export interface ValueType<T extends ScalarType = ScalarType> {
  readonly scalar: T;
  readonly lanes: number;
}

/** The result of comparing values of `type`. A mask's lanes are as wide as those compared. */
export function conditionType({ scalar, lanes }: ValueType): ValueType<Bool> {
  return { scalar: lanes === 1 ? bool : (masks.get(scalar.bytes) ?? bool), lanes };
}

export function sameType(a: ValueType, b: ValueType): boolean {
  return a.scalar === b.scalar && a.lanes === b.lanes;
}

/** In bytes. */
export function sizeOf({ scalar, lanes }: ValueType): number {
  return scalar.bytes * lanes;
}

export function isInteger({ kind }: ScalarType): boolean {
  return kind === "signed" || kind === "unsigned";
}

export function typeName({ scalar, lanes }: ValueType): string {
  return lanes === 1 ? scalar.name : `${scalar.name}x${lanes}`;
}

/** The type of the floats in an array of this dtype. */
export function floatOf(dtype: DType): Float {
  return realOf(dtype) === "float32" ? f32 : f64;
}
