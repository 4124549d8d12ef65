/** Hints to Linux that speed up the writing of a large file. Elsewhere they do nothing. */
import type { TypedArray } from "../array/dtype.ts";
import { koffi, loadLibrary } from "../device/host/koffi.ts";
import type { OpenFile } from "./files.ts";

/** FALLOC_FL_KEEP_SIZE and MADV_DONTNEED. */
const [keepSize, dontNeed] = [1, 4];
const hugePageBytes = 2n ** 21n;
/** On less than this, a hint saves less time than loading the foreign function interface takes. */
const leastBytes = 2 ** 25;

let calls: Record<"fallocate" | "madvise", (...args: unknown[]) => number> | undefined;

function systemFor(byteLength: number): typeof calls {
  if (process.platform !== "linux" || byteLength < leastBytes) return undefined;
  try {
    return (calls ??= {
      fallocate: loadLibrary(null).func("int fallocate(int, int, long, long)"),
      madvise: loadLibrary(null).func("int madvise(uintptr_t, size_t, int)"),
    });
  } catch {
    // Node may forbid add-ons, and files are written as well without hints.
    return undefined;
  }
}

/** Claims a file's blocks at once, and not write by write. Any failure is left to the writes. */
export function reserveBlocks({ descriptor }: OpenFile, byteLength: number): void {
  systemFor(byteLength)?.fallocate(descriptor, keepSize, 0, byteLength);
}

/** Gives an array's pages back, so that the file's cache can take them. Its content is lost. */
export function releasePages(array: TypedArray): void {
  const system = systemFor(array.byteLength);
  if (system === undefined) return;
  const address = koffi().address(array);
  const start = (address + hugePageBytes - 1n) & -hugePageBytes;
  const end = (address + BigInt(array.byteLength)) & -hugePageBytes;
  system.madvise(start, end - start, dontNeed);
}
