/** How callers' arrays are laid out, as programs need to know it. */
import { product } from "../../array/arithmetic.ts";
import { bytesOf, partsOf, realOf } from "../../array/dtype.ts";
import { isPacked, packedStride, sameShape, spanOf, type NdArray } from "../../array/ndarray.ts";
import { DeviceArray, offsetBy, slot, type Slot, type StridedPlace } from "../../device/index.ts";
import type { Checked } from "../../device/index.ts";
import type { ArrayKind } from "../plan/recipe.ts";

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
