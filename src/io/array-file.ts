/** Arrays in whichever format a file's name asks for. */
import type { ArrayInput, NdArray } from "../array/ndarray.ts";
import { readNpy, writeNpy } from "./npy.ts";

export function readArray(path: string): Promise<NdArray> {
  return readNpy(path);
}

export function writeArray(path: string, x: ArrayInput): Promise<void> {
  return writeNpy(path, x);
}
