/** Arrays in whichever format a file's name asks for: CSV, or else .npy. */
import { offsetWithin, slabOf, wholeBox, type Box } from "../array/box.ts";
import type { Communicator } from "../array/communicator.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkArray, packedStride, type ArrayInput, type NdArray } from "../array/ndarray.ts";
import { moveBox } from "../array/store.ts";
import { packedData } from "../call/index.ts";
import { readCsv, writeCsv } from "./csv-array.ts";
import { withInputFile } from "./files.ts";
import { NpyArray, npyOutput, readNpy, writeNpy } from "./npy.ts";
import { withSharedOutputFile } from "./shared-output.ts";

export function isCsv(path: string): boolean {
  return /\.(csv|tsv|txt)$/i.test(path);
}

export function readArray(path: string): Promise<NdArray> {
  return isCsv(path) ? readCsv(path) : readNpy(path);
}

export function writeArray(path: string, x: ArrayInput): Promise<void> {
  return isCsv(path) ? writeCsv(path, x) : writeNpy(path, x);
}

/** A rank's box of an array of `shape`. */
export interface ArrayPart {
  readonly shape: readonly number[];
  readonly box: Box;
  readonly array: NdArray;
}

/** Reads the box that `choose` picks from the file's array, packed. A CSV file is parsed whole. */
export async function readArrayPart(
  path: string,
  choose: (whole: Pick<NdArray, "dtype" | "shape">) => Box,
): Promise<ArrayPart> {
  if (isCsv(path)) {
    const whole = await readCsv(path);
    return partOf(whole, choose(whole));
  }
  return withInputFile(path, async (file) => {
    const whole = new NpyArray(file);
    const box = choose(whole);
    return { shape: whole.shape, box, array: await whole.load(box) };
  });
}

/** This rank's slab along `axis`. Without a cluster, it is the whole. */
export function ownSlab(shape: readonly number[], axis: number, cluster?: Communicator): Box {
  return slabOf(shape, axis, cluster?.size ?? 1, cluster?.rank ?? 0);
}

/** A box of an array that is in memory, packed. */
export function partOf(whole: NdArray, box: Box): ArrayPart {
  const { dtype, shape, ...layout } = checkArray(whole, "array");
  const offset = layout.offset + offsetWithin(box, wholeBox(shape), layout.stride);
  const data = packedData({ ...layout, dtype, shape: box.shape, offset });
  return { shape, box, array: { data, dtype, shape: box.shape } };
}

/** Writes one file from every rank's part. Without a cluster, the part is the whole. */
export async function writeArrayPart(
  cluster: Communicator | undefined,
  path: string,
  { shape, box, array }: ArrayPart,
): Promise<void> {
  if (cluster === undefined) return writeArray(path, array);
  checkSharedFormat(path);
  const held = { data: packedData(checkArray(array, "array")), stride: packedStride(box.shape) };
  await withSharedOutputFile(cluster, path, (file) => {
    const output = npyOutput(file, { dtype: array.dtype, shape });
    if (cluster.rank === 0) file.write(0, output.header);
    moveBox("write", output, box, held);
  });
}

/** Lines of text have no fixed place in a file, so ranks cannot share one. */
export function checkSharedFormat(path: string): void {
  if (isCsv(path)) throw new ArgumentError(`several ranks cannot write ${path}; name a .npy file`);
}
