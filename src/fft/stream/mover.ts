/** Moves the pieces that this rank holds between their backing and a buffer on the host. */
import { forEachRun } from "../../array/box.ts";
import { bytesOf, elementsOf, partsOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { spanOf } from "../../array/ndarray.ts";
import type { Store } from "../../array/store.ts";
import { copyLaunches, getDevice, offsetBy, Program, slot } from "../../device/index.ts";
import type { Piece } from "./placement.ts";

/** What holds an array: memory on the host, or a store such as a file. */
export type Backing = FloatArray | Store;

/** Out of the backing, or into it. */
export type Direction = "read" | "write";

/** A piece, and where it lies in a buffer: packed under `stride`, from element `start` on. */
export interface Fragment {
  readonly piece: Piece;
  readonly start: number;
  readonly stride: readonly number[];
}

/** Copies the same fragments at every run. */
export class Mover {
  /** How many floats the backing must have. */
  readonly #reach: number;
  #program?: Program;

  constructor(
    private readonly direction: Direction,
    private readonly dtype: DType,
    private readonly fragments: readonly Fragment[],
    private readonly threads: number,
  ) {
    const ends = fragments.map(({ piece }) => spanOf({ ...piece, shape: piece.box.shape })[1]);
    this.#reach = Math.max(0, ...ends) * partsOf(dtype);
  }

  run(backing: Backing, buffer: FloatArray): void {
    // A device that needs copies would have to take in the whole backing to copy a piece of it.
    if (ArrayBuffer.isView(backing) && getDevice().sharesHostMemory) {
      // Between the steps of an asynchronous call, the caller's own code runs.
      if (backing.length < this.#reach)
        throw new ArgumentError("an array was detached or shrunk during the call");
      (this.#program ??= this.#compile()).run([backing, buffer]);
    } else {
      for (const fragment of this.fragments) this.#moveRuns(fragment, backing, buffer);
    }
  }

  /** A mover of some of the fragments. */
  only(isKept: (fragment: Fragment) => boolean): Mover {
    return new Mover(this.direction, this.dtype, this.fragments.filter(isKept), this.threads);
  }

  #compile(): Program {
    const { direction, dtype, threads } = this;
    const [device, bytes] = [getDevice(), bytesOf(dtype)];
    const slots = [slot("update"), slot("update")];
    const moves = this.fragments.map(({ piece, start, stride }) => {
      const held = { start: offsetBy(slots[0], piece.offset * bytes), dtype, stride: piece.stride };
      const packed = { start: offsetBy(slots[1], start * bytes), dtype, stride };
      const [from, to] = direction === "read" ? [held, packed] : [packed, held];
      return { shape: piece.box.shape, from, to };
    });
    return new Program(device, slots, copyLaunches(device.target, moves, threads));
  }

  #moveRuns({ piece, start, stride }: Fragment, backing: Backing, buffer: FloatArray): void {
    const { direction, dtype } = this;
    forEachRun(piece.box.shape, piece.stride, stride, (held, packed, length) => {
      const run = elementsOf(buffer, dtype, start + packed, length);
      const first = piece.offset + held;
      if (!ArrayBuffer.isView(backing)) return backing[direction](first * bytesOf(dtype), run);
      const place = elementsOf(backing, dtype, first, length);
      return direction === "read" ? run.set(place) : place.set(run);
    });
  }
}
