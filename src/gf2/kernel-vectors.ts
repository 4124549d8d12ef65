/** The vectors that either method finds, on the host. */
import { OutOfMemoryError, SolveError } from "../array/errors.ts";
import type { Device } from "../device/index.ts";

/** Vectors as the columns of a block with `words` to a row. */
export interface Vectors {
  readonly words: number;
  readonly vectors: Uint32Array;
}

/** Independent vectors of the kernel. Columns from `count` on are zero. */
export interface KernelVectors extends Vectors {
  readonly count: number;
}

export const noVectors: KernelVectors = { count: 0, words: 0, vectors: new Uint32Array(0) };

/** A block of `length` rows. A device may know of quicker memory for a large one. */
export function zeroVectors(length: number, words: number, device?: Device): Uint32Array {
  const bytes = 8 * length * words;
  try {
    const vectors = new Uint32Array(bytes / 4);
    if (bytes > 2 ** 20) device?.adviseFresh?.(vectors.buffer);
    return vectors;
  } catch (cause) {
    const fault = `up to ${64 * words} vectors of ${length} bits do not fit`;
    throw new OutOfMemoryError(`${fault}; ask for fewer with count`, { cause });
  }
}

export function verificationFailure(): SolveError {
  return new SolveError("the vectors fail verification; the device or its memory may be faulty");
}
