/** Callers' arrays, on the host or on a device, as programs take them. */
import { product } from "../array/arithmetic.ts";
import { BoundedCache } from "../array/bounded-cache.ts";
import { bytesOf, partsOf, realOf } from "../array/dtype.ts";
import { checkArray, checkKind, checkOutput, isPacked, mayOverlap } from "../array/ndarray.ts";
import { packedStride, sameShape, spannedData, spanOf } from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray, NdArray } from "../array/ndarray.ts";
import { DeviceArray, freshArray, offsetBy, Program, slot } from "../device/index.ts";
import type { Device, Launch, Memory, Slot, StridedPlace } from "../device/index.ts";
import { placeOf } from "./lines.ts";
import type { ArrayKind } from "./recipe.ts";

/** An array on the host or on a device. */
export type AnyArray = ArrayInput | DeviceArray;

/** What a call returns: `out` if there is one, or else a fresh array where the input lies. */
export type Result<X, Out = undefined> = Out extends DeviceArray
  ? DeviceArray
  : Out extends ArrayInput
    ? NdArray
    : X extends DeviceArray
      ? DeviceArray
      : NdArray;

export type Checked = CheckedArray | DeviceArray;

export function checkInput(x: AnyArray, name: string): Checked {
  return x instanceof DeviceArray ? x : checkArray(x, name);
}

/** A quick test for the commonest argument. Whatever fails it gets the full checks. */
export class PackedKind {
  readonly #isSingle: boolean;
  readonly #floats: number;

  constructor(private readonly kind: ArrayKind) {
    this.#isSingle = realOf(kind.dtype) === "float32";
    this.#floats = product(kind.shape) * partsOf(kind.dtype);
  }

  matches(x: unknown): x is NdArray {
    if (typeof x !== "object" || x === null) return false;
    const { data, dtype, shape, stride, offset } = x as NdArray;
    const isFloats = this.#isSingle ? data instanceof Float32Array : data instanceof Float64Array;
    const isWhole =
      isFloats && data.length === this.#floats && stride === undefined && offset === undefined;
    return (
      isWhole &&
      dtype === this.kind.dtype &&
      Array.isArray(shape) &&
      sameShape(shape, this.kind.shape)
    );
  }
}

/** The result as the caller gets it, and as a program does. */
export function resultFor(
  device: Device,
  { dtype, shape }: ArrayKind,
  out: AnyArray | undefined,
  staysOnDevice: boolean,
): [result: NdArray | DeviceArray, checked: Checked] {
  const result =
    out ??
    (staysOnDevice ? new DeviceArray(device, dtype, shape) : freshArray(device, dtype, shape));
  if (result instanceof DeviceArray) {
    checkKind(result, "out", dtype, shape);
    return [result, result];
  }
  const checked = checkOutput(result, dtype, shape);
  return ["shape" in result ? result : { data: checked.data, dtype, shape: [...shape] }, checked];
}

export function overlaps(a: Checked, b: Checked): boolean {
  return a instanceof DeviceArray || b instanceof DeviceArray ? a === b : mayOverlap(a, b);
}

export function bindingOf(array: Checked): Memory {
  return array instanceof DeviceArray ? array.memory : spannedData(array);
}

/** All that a program needs to know of an array. */
export interface Layout extends ArrayKind {
  readonly stride: readonly number[];
  /** Elements from the start of its binding to the one whose indices are all zero. */
  readonly offset: number;
}

export function packedLayout({ dtype, shape }: ArrayKind): Layout {
  return { dtype, shape, stride: packedStride(shape), offset: 0 };
}

export function layoutOf(array: Checked): Layout {
  if (array instanceof DeviceArray || isPacked(array)) return packedLayout(array);
  const { dtype, shape, stride, offset } = array;
  return { dtype, shape, stride, offset: offset - spanOf(array)[0] };
}

/** The gaps in a strided output must survive a trip to the device. */
export function outputSlot(layout: Layout): Slot {
  return slot(isPacked(layout) ? "write" : "update");
}

export function placeIn(home: Slot, { dtype, stride, offset }: Layout): StridedPlace {
  return { start: offsetBy(home, offset * bytesOf(dtype)), dtype, stride };
}

export interface Draft {
  readonly slots: readonly Slot[];
  readonly launches: readonly Launch[];
}

interface Compiled {
  readonly program: Program;
  readonly bytes: number;
}

const cachedTableBytes = 2 ** 27;
const programs = new WeakMap<Device, BoundedCache<string, Compiled>>();

/** The program for `key`, which is plain data. Those last used are kept, up to a size of tables. */
export function cachedProgram(device: Device, key: unknown, draft: () => Draft): Program {
  const cache =
    programs.get(device) ?? new BoundedCache(cachedTableBytes, ({ bytes }: Compiled) => bytes);
  programs.set(device, cache);
  const compile = (): Compiled => {
    const { slots, launches } = draft();
    let bytes = 2 ** 14;
    for (const argument of launches.flatMap(({ args }) => Object.values(args))) {
      const place = typeof argument === "number" ? undefined : placeOf(argument);
      if (place !== undefined && "data" in place) bytes += place.data.byteLength;
    }
    return { program: new Program(device, slots, launches), bytes };
  };
  return cache.obtain(JSON.stringify(key), compile).program;
}
