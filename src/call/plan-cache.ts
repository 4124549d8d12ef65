/** The one cache of what solvers have planned and compiled, bounded in bytes. */
import { Program, type Device, type Launch, type Slot } from "../device/index.ts";

/** All that a plan depends on. Typed arrays count by their content, other objects by identity. */
export type Key = unknown[];

export const listMark = Symbol("list");

/** Adds a value, or each value of nested lists, so that later changes to those do not matter. */
export function addToKey(key: Key, value: unknown): Key {
  if (!Array.isArray(value)) {
    key.push(value);
  } else {
    key.push(listMark, value.length);
    for (let i = 0; i < value.length; i++) addToKey(key, value[i]);
  }
  return key;
}

export function sameKey(a: Readonly<Key>, b: Readonly<Key>): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i] && !sameNumbers(a[i], b[i])) return false;
  return true;
}

/** Counts bytes against an entry, when it is made or as it grows. */
export type Charge = (byteLength: number) => void;

export interface Entry<Value = unknown> {
  readonly key: Key;
  /** Gone once the entry has left the cache. */
  value?: Value;
  byteLength: number;
  /** Whoever keeps an entry at hand sets this at each use. */
  wasUsed: boolean;
}

/** Mostly tables. */
const maxBytes = 2 ** 27;
/** Far more than an entry's own objects take, so that the heap holds at most a few thousand. */
const bytesPerEntry = 2 ** 15;

const byHash = new Map<number, Entry[]>();
/** In the order in which they are asked to leave. One that was used since gets a second chance. */
const entries = new Set<Entry>();
let totalBytes = 0;

/** The value for `key`, made by `create` if it is absent. The newest is kept however large it is. */
export function cached<Value>(key: Key, create: (charge: Charge) => Value): Value {
  return entryFor(key, create).value!;
}

export function entryFor<Value>(key: Key, create: (charge: Charge) => Value): Entry<Value> {
  for (const found of byHash.get(hashOf(key)) ?? []) {
    if (!sameKey(found.key, key)) continue;
    found.wasUsed = true;
    return found as Entry<Value>;
  }
  const own = key.map((each) => (isNumbers(each) ? each.slice() : each));
  const entry: Entry<Value> = { key: own, byteLength: 0, wasUsed: false };
  const charge: Charge = (byteLength) => {
    entry.byteLength += byteLength;
    if (entries.has(entry)) makeRoom(byteLength, entry);
  };
  charge(bytesPerEntry + own.reduce<number>((sum, each) => sum + bytesOfKey(each), 0));
  entry.value = create(charge);
  entries.add(entry);
  byHash.set(hashOf(own), [entry, ...(byHash.get(hashOf(own)) ?? [])]);
  makeRoom(entry.byteLength, entry);
  return entry;
}

/** Empties the cache, once something that plans depend on has changed. */
export function forgetPlans(): void {
  for (const entry of entries) forget(entry);
  entries.clear();
}

/** A program whose bytes count against an entry. */
export function compile(
  charge: Charge,
  device: Device,
  slots: readonly Slot[],
  launches: readonly Launch[],
): Program {
  const program = new Program(device, slots, launches);
  charge(program.hostBytes);
  return program;
}

function makeRoom(byteLength: number, newest: Entry): void {
  totalBytes += byteLength;
  for (const entry of entries) {
    if (totalBytes <= maxBytes) return;
    if (entry === newest) continue;
    entries.delete(entry);
    if (entry.wasUsed) entries.add(entry);
    else forget(entry);
    entry.wasUsed = false;
  }
}

function forget(entry: Entry): void {
  const hash = hashOf(entry.key);
  const others = byHash.get(hash)!.filter((each) => each !== entry);
  if (others.length > 0) byHash.set(hash, others);
  else byHash.delete(hash);
  totalBytes -= entry.byteLength;
  entry.value = undefined;
}

/** Of the numbers alone, which are what varies without end. A string would take longer than a small call. */
function hashOf(key: Key): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) {
    const value = key[i];
    if (typeof value === "number") hash = Math.imul(hash ^ value ^ (value * 2 ** 20), 0x1000193);
  }
  return hash >> 2;
}

export function isNumbers(value: unknown): value is Float64Array {
  return ArrayBuffer.isView(value) && "slice" in value;
}

export function sameNumbers(a: unknown, b: unknown): boolean {
  if (!isNumbers(a) || !isNumbers(b) || a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

function bytesOfKey(value: unknown): number {
  return isNumbers(value) ? value.byteLength : 8;
}
