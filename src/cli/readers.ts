/** An input of which each rank reads its own part, wherever the input lies. */
import type { Box } from "../array/box.ts";
import type { ArrayKind, NdArray } from "../array/ndarray.ts";
import { partOf, readArrayPart, type ArrayPart } from "../io/array-file.ts";

export type Reader = (choose: (whole: ArrayKind) => Box) => Promise<ArrayPart>;

export function inFile(path: string): Reader {
  return (choose) => readArrayPart(path, choose);
}

export function inMemory(array: NdArray): Reader {
  return (choose) => Promise.resolve(partOf(array, choose(array)));
}
