/** Writes a result while the rest of it is being computed, and frees it as it goes. */
import { ceilDiv, product, tabulate } from "../array/arithmetic.ts";
import { bytesOf } from "../array/dtype.ts";
import type { ArrayKind, NdArray } from "../array/ndarray.ts";
import { formatNpyHeader } from "./npy-header.ts";
import { withOutputFile } from "./output-file.ts";
import { releasePages, reserveBlocks } from "./page-hints.ts";

const slabBytes = 2 ** 25;

/** How many indices of axis 0 make a slab. */
export function slabPlanes({ dtype, shape }: ArrayKind): number {
  return Math.max(1, Math.floor(slabBytes / bytesOf(dtype) / product(shape.slice(1))));
}

function slabsOf(array: NdArray): NdArray[] {
  const { data, dtype, shape } = array;
  if (data.byteLength <= slabBytes) return [array];
  const [planes, planeLength] = [slabPlanes(array), data.length / shape[0]];
  return tabulate(ceilDiv(shape[0], planes), (slab) => {
    const [start, end] = [slab * planes, Math.min(shape[0], (slab + 1) * planes)];
    const part = data.subarray(start * planeLength, end * planeLength);
    return { data: part, dtype, shape: shape.with(0, end - start) };
  });
}

/**
 * Writes a packed array as a .npy file, and uses it up: its content is undefined afterwards.
 * `finish` works on each of its slabs while the one before is being written.
 */
export function writeInSlabs(
  path: string,
  array: NdArray,
  signal: AbortSignal | undefined,
  finish: (slab: NdArray) => Promise<void>,
): Promise<void> {
  const { data, dtype, shape } = array;
  const header = formatNpyHeader(dtype, shape);
  return withOutputFile(path, async (file) => {
    reserveBlocks(file, header.length + data.byteLength);
    let writing = file.appendAsync(header);
    for (const slab of slabsOf(array)) {
      const start = slab.data.byteOffset - data.byteOffset;
      const finishing = finish(slab);
      // Both must have ended before a failure of either closes the file.
      await Promise.allSettled([writing, finishing]);
      await Promise.all([writing, finishing]);
      signal?.throwIfAborted();
      writing = file.appendAsync(slab.data);
      releasePages(data.subarray(0, start / data.BYTES_PER_ELEMENT));
    }
    await writing;
  });
}
