/** Copies in which a GPU itself gathers or scatters a piece of a pinned array. */
import { forEachRun, runLength } from "../../array/box.ts";
import { bytesOf, elementsOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { LoopNest } from "../../array/loop-nest.ts";
import type { Memory, Rows } from "../../device/device.ts";
import type { Piece } from "./placement.ts";

/** One copy. `start` counts elements of the piece as it lies on the device. */
export interface Block {
  readonly start: number;
  readonly host: Memory;
  readonly rows?: Rows;
}

/** Shorter runs waste the link, and smaller copies take longer to issue than to make. */
const leastRunBytes = 2 ** 9;
const leastBlockBytes = 2 ** 17;
const maxPitchBytes = 2 ** 31 - 1;

/** Joins evenly spaced runs into blocks of rows. Undefined where the host should gather instead. */
export function blocksOf(
  array: FloatArray,
  dtype: DType,
  piece: Piece,
  stride: readonly number[],
): Block[] | undefined {
  const { shape } = piece.box;
  const [bytes, length] = [bytesOf(dtype), runLength(shape, piece.stride, stride)];
  if (length * bytes < leastRunBytes) return undefined;
  const outer = LoopNest.of(shape, piece.stride, stride).merged().dimensions.slice(0, -1);
  const next = outer.at(-1);
  const areRows = next?.to === length && next.from >= length && next.from * bytes <= maxPitchBytes;
  const { length: count, from: pitch } = areRows ? outer.pop()! : { length: 1, from: length };
  if (count * length * bytes < leastBlockBytes) return undefined;

  const rows = areRows ? { count, byteLength: length * bytes, pitch: pitch * bytes } : undefined;
  const [lengths, from, to] = (["length", "from", "to"] as const).map((field) =>
    outer.map((dimension) => dimension[field]),
  );
  const blocks: Block[] = [];
  forEachRun(lengths, from, to, (held, start) => {
    const host = elementsOf(array, dtype, piece.offset + held, (count - 1) * pitch + length);
    blocks.push({ start, host, rows });
  });
  return blocks;
}
