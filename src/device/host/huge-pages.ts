/** Fresh memory faults once for each page that is touched, which takes longer than to fill it. */
import { roundUp } from "../../array/arithmetic.ts";
import { koffi, loadLibrary } from "./koffi.ts";

export const hugePageBytes = 2 ** 21;
/** The largest ordinary page in common use. */
export const pageBytes = 2 ** 16;
const MADV_HUGEPAGE = 14;

let madvise: ((address: number, byteLength: number, advice: number) => number) | undefined;

/** Asks Linux for huge pages under a buffer that is about to be used whole. It may decline. */
export function useHugePages(buffer: ArrayBuffer): void {
  if (process.platform !== "linux" || buffer.byteLength < 2 * hugePageBytes) return;
  madvise ??= loadLibrary(null).func("int madvise(uintptr_t, size_t, int)");
  const start = Number(koffi().address(new Uint8Array(buffer, 0, 1)));
  const skipped = roundUp(start, pageBytes) - start;
  const wholePages = Math.floor((buffer.byteLength - skipped) / pageBytes);
  madvise(start + skipped, wholePages * pageBytes, MADV_HUGEPAGE);
}
