/** Arrays in whichever format a file's name asks for: CSV, .npz, or else .npy. */
import { offsetWithin, slabOf, wholeBox, type Box } from "../array/box.ts";
import { ranksOf, type Communicator } from "../array/communicator.ts";
import { checkArray, packedStride, type ArrayInput, type NdArray } from "../array/ndarray.ts";
import { moveBox } from "../array/store.ts";
import { packedData } from "../call/index.ts";
import { checkSharedFormat, isCsv, npzOutput, npzPath } from "./array-path.ts";
import { readCsv, readTimedCsv } from "./csv/array.ts";
import type { TimeStep } from "./csv/times.ts";
import { writeCsv } from "./csv/write.ts";
import { withInputFile, type OpenFile } from "./files.ts";
import { NpyArray, npyOutput, writeNpy } from "./npy.ts";
import { addToNpz, openNpzArray, writeNpz } from "./npz.ts";
import { withDraft, withOutputFile, type OutputWriter } from "./output-file.ts";
import { withSharedOutputFile } from "./shared-output.ts";

export function readArray(path: string): Promise<NdArray> {
  return isCsv(path) ? readCsv(path) : withNpyArray(path, (array) => array.load());
}

export function writeArray(path: string, x: ArrayInput): Promise<void> {
  const place = npzOutput(path);
  if (place !== undefined) return writeNpz(place.file, { [place.name]: x });
  return isCsv(path) ? writeCsv(path, x) : writeNpy(path, x);
}

/** Opens the array in a .npy or .npz file while `work` runs. A compressed one may take `memory` bytes. */
export function withNpyArray<Result>(
  path: string,
  work: (array: NpyArray) => Promise<Result> | Result,
  memory?: number,
): Promise<Result> {
  const place = npzPath(path);
  return withInputFile(place?.file ?? path, async (file) =>
    work(place === undefined ? new NpyArray(file) : await openNpzArray(file, place.name, memory)),
  );
}

/** Runs `work` on an empty .npy file, which then becomes `path` or an array in it. */
export function withNpyOutput(path: string, work: OutputWriter): Promise<void> {
  const place = npzOutput(path);
  if (place === undefined) return withOutputFile(path, work);
  return withDraft(place.file, async (file, draft) => {
    await work(file, draft);
    // Opening it anew shows what other hosts have written.
    await withInputFile(draft, (npy) => addToNpz(place.file, [[place.name, npy]]));
  });
}

/** A rank's box of an array of `shape`. */
export interface ArrayPart {
  readonly shape: readonly number[];
  readonly box: Box;
  readonly array: NdArray;
  /** Along the first axis, if a CSV file has a time column. */
  readonly step?: TimeStep;
}

/** Reads the box that `choose` picks from the file's array, packed. A CSV file is parsed whole. */
export async function readArrayPart(
  path: string,
  choose: (whole: Pick<NdArray, "dtype" | "shape">) => Box,
): Promise<ArrayPart> {
  if (isCsv(path)) {
    const { array, step } = await readTimedCsv(path);
    return { ...partOf(array, choose(array)), step };
  }
  return withNpyArray(path, async (whole) => {
    const box = choose(whole);
    return { shape: whole.shape, box, array: await whole.load(box) };
  });
}

/** This rank's slab along `axis`. Without a cluster, it is the whole. */
export function ownSlab(shape: readonly number[], axis: number, cluster?: Communicator): Box {
  return slabOf(shape, axis, ranksOf(cluster).size, ranksOf(cluster).rank);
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
  const write = (file: OpenFile): void => {
    const output = npyOutput(file, { dtype: array.dtype, shape });
    if (cluster.rank === 0) file.write(0, output.header);
    moveBox("write", output, box, held);
  };
  await withSharedOutputFile(cluster, path, write, withNpyOutput);
}
