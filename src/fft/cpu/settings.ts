/**
 * Records of named numbers and arrays, which the planner writes and routines read. All the records
 * of a pass share one table, so a run has one address to look up however many codelets it has.
 */
import { roundUp } from "../../array/arithmetic.ts";
import { byteView, type TypedArray } from "../../array/dtype.ts";
import { blankTable } from "../../device/index.ts";
import { cacheLineBytes, f64, index, u64 } from "../../kernel/index.ts";
import type {
  Buffer,
  BufferParameter,
  Expr,
  Index,
  Signature,
  Staged,
  U8,
} from "../../kernel/index.ts";

const wordBytes = 8;

/** A record with its values, before it has a place in a table. */
export interface Settings {
  readonly fields: Signature;
  readonly values: Readonly<Record<string, number | TypedArray>>;
}

export type Values<S extends Signature> = {
  readonly [Name in keyof S]: S[Name] extends BufferParameter ? TypedArray : number;
};

/** Fields are of type index or f64, or are buffers. */
export function settingsOf<S extends Signature>(fields: S, values: NoInfer<Values<S>>): Settings {
  return { fields, values };
}

/** Integers for a field that is a buffer of u64. Absent ones are zero. */
export function wordsOf(integers: readonly (number | undefined)[]): BigUint64Array {
  return BigUint64Array.from(integers, (integer = 0) => BigInt(integer));
}

export function readSettings<S extends Signature>(record: Buffer<U8>, fields: S): Staged<S> {
  const entries = Object.entries(fields).map(([name, field], word) => {
    if (field === f64) return [name, record.as(f64).load(word)];
    const integer = record.as(u64).load(word).to(index).named(name);
    return [name, "element" in field ? record.at(integer).as(field.element) : integer];
  });
  return Object.fromEntries(entries) as Staged<S>;
}

/** Record number `position` of a table that `packSettings` made. */
export function recordAt(table: Buffer<U8>, position: Expr<Index>): Buffer<U8> {
  return table.at(table.as(u64).load(position).to(index));
}

/** A directory, then the records, then their arrays. An array that is named twice is stored once. */
export function packSettings(records: readonly Settings[]): Uint8Array {
  let size = records.length * wordBytes;
  const reserve = (bytes: number): number => (size += bytes) - bytes;
  const starts = records.map(({ fields }) => reserve(Object.keys(fields).length * wordBytes));
  const arrays = new Map<TypedArray, number>();
  for (const value of records.flatMap(({ values }) => Object.values(values))) {
    if (typeof value === "number" || arrays.has(value)) continue;
    size = roundUp(size, cacheLineBytes);
    arrays.set(value, reserve(value.byteLength));
  }

  const bytes = blankTable(Uint8Array, size);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  records.forEach(({ fields, values }, position) => {
    const start = starts[position];
    view.setBigInt64(position * wordBytes, BigInt(start), true);
    Object.keys(fields).forEach((name, word) => {
      const [value, place] = [values[name], start + word * wordBytes];
      const number = typeof value === "number" ? value : arrays.get(value)! - start;
      if (fields[name] === f64) view.setFloat64(place, number, true);
      else view.setBigInt64(place, BigInt(number), true);
    });
  });
  for (const [array, start] of arrays) bytes.set(byteView(array), start);
  return bytes;
}
