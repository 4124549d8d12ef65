/** Whether two spans of memory have bytes in common. */
import { bytesOf } from "../array/dtype.ts";
import type { Layout } from "../array/layout.ts";
import { DeviceMemory, type Memory } from "../device/index.ts";

/** The buffer or allocation in which a span lies. Asking a typed array for it is slow. */
export function ownerOf(memory: Memory): object {
  return memory instanceof DeviceMemory ? memory.allocation : memory.buffer;
}

export function mayOverlap(a: Memory, b: Memory, bOwner = ownerOf(b)): boolean {
  const aOwner = ownerOf(a);
  // Two SharedArrayBuffers may be handles on the same memory, and nothing but their size can tell.
  if (
    aOwner !== bOwner &&
    !(sharedBytes(bOwner) > 0 && sharedBytes(aOwner) === sharedBytes(bOwner))
  ) {
    return false;
  }
  const end = Math.min(a.byteOffset + a.byteLength, b.byteOffset + b.byteLength);
  return Math.max(a.byteOffset, b.byteOffset) < end;
}

/** Whether two arrays start their spans at one byte, and have their first elements at one byte. */
export function startTogether(a: Memory, from: Layout, b: Memory, to: Layout): boolean {
  const isSameOffset = from.offset * bytesOf(from.dtype) === to.offset * bytesOf(to.dtype);
  return isSameOffset && (a === b || (ownerOf(a) === ownerOf(b) && a.byteOffset === b.byteOffset));
}

function sharedBytes(owner: object): number {
  const buffer = owner as ArrayBufferLike;
  return buffer[Symbol.toStringTag] === "SharedArrayBuffer" ? buffer.byteLength : 0;
}
