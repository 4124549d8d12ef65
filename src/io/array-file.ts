/** Arrays in whichever format a file's name asks for: CSV, or else .npy. */
import type { ArrayInput, NdArray } from "../array/ndarray.ts";
import { readCsv, writeCsv } from "./csv-array.ts";
import { readNpy, writeNpy } from "./npy.ts";

export function isCsv(path: string): boolean {
  return /\.(csv|tsv|txt)$/i.test(path);
}

export function readArray(path: string): Promise<NdArray> {
  return isCsv(path) ? readCsv(path) : readNpy(path);
}

export function writeArray(path: string, x: ArrayInput): Promise<void> {
  return isCsv(path) ? writeCsv(path, x) : writeNpy(path, x);
}
