/** Whether two spans of memory have bytes in common. */
import { bytesOf, type TypedArray } from "../array/dtype.ts";
import { sameLayout, type Layout } from "../array/layout.ts";
import { mayRepeatElements, spanOf } from "../array/ndarray.ts";
import { DeviceMemory, type Memory } from "../device/index.ts";

/** Asking a typed array for its buffer takes three times as long as looking it up. */
const owners = new WeakMap<Memory, unknown>();

/** Stands for the memory in which a span lies. Spans of different owners are apart. */
export function ownerOf(memory: Memory): unknown {
  let owner = owners.get(memory);
  if (owner === undefined) {
    const buffer = bufferOf(memory) as ArrayBufferLike;
    // Two SharedArrayBuffers may be handles on the same memory.
    owners.set(
      memory,
      (owner = buffer[Symbol.toStringTag] === "SharedArrayBuffer" ? "shared" : buffer),
    );
  }
  return owner;
}

export function mayOverlap(a: Memory, b: Memory, bOwner = ownerOf(b)): boolean {
  if (ownerOf(a) !== bOwner) return false;
  if (bOwner === "shared" && sizeOfBuffer(a) !== sizeOfBuffer(b)) return false;
  const end = Math.min(a.byteOffset + a.byteLength, b.byteOffset + b.byteLength);
  return Math.max(a.byteOffset, b.byteOffset) < end;
}

/**
 * Whether two arrays whose spans overlap may have an element in common. The two parts of complex
 * values have none, and nor do two columns of a matrix.
 */
export function mayShareElements(a: Memory, from: Layout, b: Memory, to: Layout): boolean {
  const [first, second] = [extentOf(a, from), extentOf(b, to)];
  if (Math.max(first.start, second.start) >= Math.min(first.end, second.end)) return false;
  const distance = Math.abs(first.start - second.start) / bytesOf(from.dtype);
  if (!sameLayout(from, to) || !Number.isInteger(distance)) return true;
  // Together they are one array with one more axis.
  return mayRepeatElements({ shape: [...from.shape, 2], stride: [...from.stride, distance] });
}

/** In bytes. A device array's span may start before its elements do. */
function extentOf({ byteOffset }: Memory, layout: Layout): { start: number; end: number } {
  const [start, end] = spanOf(layout).map(
    (element) => byteOffset + element * bytesOf(layout.dtype),
  );
  return { start, end };
}

/** Whether two arrays start their spans at one byte, and have their first elements at one byte. */
export function startTogether(a: Memory, from: Layout, b: Memory, to: Layout): boolean {
  const isSameOffset = from.offset * bytesOf(from.dtype) === to.offset * bytesOf(to.dtype);
  return isSameOffset && (a === b || (inOneBuffer(a, b) && a.byteOffset === b.byteOffset));
}

export function inOneBuffer(a: Memory, b: Memory): boolean {
  return bufferOf(a) === bufferOf(b);
}

function bufferOf(memory: Memory): object {
  return memory instanceof DeviceMemory ? memory.allocation : memory.buffer;
}

function sizeOfBuffer(memory: Memory): number {
  return (memory as TypedArray).buffer.byteLength;
}
