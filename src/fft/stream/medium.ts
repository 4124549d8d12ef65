/** Moves the pieces that this rank holds between their medium and a buffer on the host. */
import { forEachRun } from "../../array/box.ts";
import { bytesOf, partsOf, type DType, type FloatArray } from "../../array/dtype.ts";
import type { Store } from "../../array/store.ts";
import { copyArray, getDevice } from "../../device/index.ts";
import type { Piece } from "./placement.ts";

/** What holds an array: memory on the host, or a store such as a file. */
export type Medium = FloatArray | Store;

/** Out of the medium, or into it. */
export type Direction = "read" | "write";

/** A piece's elements, packed under `stride`. */
interface Parcel {
  readonly data: FloatArray;
  readonly dtype: DType;
  readonly stride: readonly number[];
}

function isInMemory(medium: Medium): medium is FloatArray {
  return ArrayBuffer.isView(medium);
}

export function movePiece(
  direction: Direction,
  medium: Medium,
  { box: { shape }, offset, stride }: Piece,
  parcel: Parcel,
  threads: number,
): void {
  const { dtype } = parcel;
  // A device that needs copies would have to take in the whole medium to copy a piece of it.
  if (isInMemory(medium) && getDevice().sharesHostMemory) {
    const [held, packed] = [
      { data: medium, dtype, shape, stride, offset },
      { ...parcel, shape, offset: 0 },
    ];
    return direction === "read"
      ? copyArray(held, packed, threads)
      : copyArray(packed, held, threads);
  }
  forEachRun(shape, stride, parcel.stride, (held, packed, length) => {
    const run = elementsOf(parcel.data, dtype, packed, length);
    if (!isInMemory(medium)) return medium[direction]((offset + held) * bytesOf(dtype), run);
    const place = elementsOf(medium, dtype, offset + held, length);
    return direction === "read" ? run.set(place) : place.set(run);
  });
}

export function elementsOf(
  data: FloatArray,
  dtype: DType,
  start: number,
  count: number,
): FloatArray {
  return data.subarray(start * partsOf(dtype), (start + count) * partsOf(dtype));
}
