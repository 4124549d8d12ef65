/** NumPy's .npz format: a zip archive of .npy files, each named after its array. */
import { renameSync, statSync } from "node:fs";
import { checkFlag } from "../array/checks.ts";
import { bytePieces, totalBytes, type TypedArray } from "../array/dtype.ts";
import { ArgumentError, OutOfMemoryError, unexpected } from "../array/errors.ts";
import { bytesIn, checkArray, type ArrayInput, type NdArray } from "../array/ndarray.ts";
import { checkOptions, packedData } from "../call/index.ts";
import { hostFreeBytes } from "../device/host/processor.ts";
import { withInputFile, type ByteSource, type OpenFile } from "./files.ts";
import { formatNpyHeader, maxHeaderBytes } from "./npy-header.ts";
import { NpyArray } from "./npy.ts";
import { withDraft } from "./output-file.ts";
import { membersOf, writeZip, type Content, type ZipMember } from "./zip.ts";

export interface ReadNpzOptions {
  /** The arrays to read. By default, all of them. */
  names?: readonly string[];
}

export interface WriteNpzOptions {
  /** As `numpy.savez_compressed` does. */
  compressed?: boolean;
}

/** Less than this is not worth asking the system about. */
const smallBytes = 2 ** 24;

/** Reads the arrays of a .npz file, stored or compressed, each as `readNpy` would. */
export async function readNpz(
  path: string,
  options: ReadNpzOptions = {},
): Promise<Record<string, NdArray>> {
  const { names } = checkOptions(options, { names: true });
  if (names !== undefined && !Array.isArray(names))
    throw unexpected("names", names, "a list of names");
  return withInputFile(path, async (file) => {
    const all = await arraysIn(file);
    const chosen = [...(names ?? all.keys())].map((name: string) => pick(all, name, path));
    checkRoom(path, totalBytes(chosen));
    const arrays: [string, NdArray][] = [];
    for (const member of new Set(chosen))
      arrays.push([arrayName(member), await load(path, member)]);
    return Object.fromEntries(arrays);
  });
}

/** Writes arrays into a .npz file. If the file exists, its arrays of other names are kept. */
export async function writeNpz(
  path: string,
  arrays: Readonly<Record<string, ArrayInput>>,
  options: WriteNpzOptions = {},
): Promise<void> {
  const { compressed = false } = checkOptions(options, { compressed: true });
  checkFlag(compressed, "compressed");
  if (
    Object(arrays) !== arrays ||
    Symbol.iterator in arrays ||
    (ArrayBuffer.isView(arrays.data) && "dtype" in arrays)
  ) {
    throw unexpected("arrays", arrays, "an object of named arrays, such as { x }");
  }
  const sources = Object.entries(arrays).map(([name, x]): [string, Content] => {
    const array = checkArray(x, name);
    return [name, [formatNpyHeader(array.dtype, array.shape), packedData(array)]];
  });
  await addToNpz(path, sources, compressed);
}

/** Opens the array of this name, or the only one. A compressed one may take `memory` bytes. */
export async function openNpzArray(
  file: OpenFile,
  name?: string,
  memory?: number,
): Promise<NpyArray> {
  const member = pick(await arraysIn(file), name, file.path);
  const path = `${file.path}:${arrayName(member)}`;
  if (member.isCompressed) return unpack(path, member, memory);
  const source = await member.open(path);
  await source.verify();
  return new NpyArray(source);
}

/** Two writes to one archive at once would each lose the other's arrays, so they take turns. */
let lastWrite: Promise<unknown> = Promise.resolve();

/** Puts .npy files into an archive, under the names of their arrays. */
export function addToNpz(
  path: string,
  arrays: readonly (readonly [string, Content])[],
  compressed = false,
): Promise<void> {
  const members = new Map(arrays.map(([name, source]) => [`${checkName(name)}.npy`, source]));
  let before: string;
  const write = (file: OpenFile): Promise<void> => {
    before = versionOf(path);
    return withEarlierArchive(path, (earlier) => writeZip(file, members, { earlier, compressed }));
  };
  // Nothing is awaited between the check and the renaming, so another process can hardly slip in.
  const keep = (draft: string, destination: string): void => {
    if (versionOf(path) !== before) throw new Error("another process changed it meanwhile");
    renameSync(draft, destination);
  };
  const writing = lastWrite.then(() => withDraft(path, write, keep));
  lastWrite = writing.catch(() => {});
  return writing;
}

/** Fails now, before any long work, if the file exists and cannot be added to. */
export async function checkNpzOutput(path: string, name: string): Promise<void> {
  checkName(name);
  await withEarlierArchive(path, async (earlier) => earlier && (await membersOf(earlier)));
}

function withEarlierArchive<Result>(
  path: string,
  work: (earlier?: OpenFile) => Promise<Result>,
): Promise<Result> {
  const isEmpty = (statSync(path, { throwIfNoEntry: false })?.size ?? 0) === 0;
  return isEmpty ? work() : withInputFile(path, work);
}

function versionOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeNs}`;
}

/** Zip programs would change or refuse any other. */
function checkName(name: string): string {
  if (/^[^\s/\\\0][^\\\0]{0,999}$/.test(name) && !name.split("/").includes("..")) return name;
  const expected = 'up to 1,000 characters, with no "\\" or "..", and no space or "/" in front';
  throw unexpected("an array's name", name, expected);
}

async function arraysIn(file: OpenFile): Promise<Map<string, ZipMember>> {
  const members = (await membersOf(file)).filter(({ name }) => name.endsWith(".npy"));
  return new Map(members.map((member) => [arrayName(member), member]));
}

function arrayName({ name }: ZipMember): string {
  return name.slice(0, -".npy".length);
}

function pick(arrays: Map<string, ZipMember>, name: string | undefined, path: string): ZipMember {
  const names = [...arrays.keys()];
  const member = arrays.get(name ?? names[0]);
  if (member !== undefined && (name !== undefined || names.length === 1)) return member;
  const list = names.slice(0, 20).join(", ") + (names.length > 20 ? " and more" : "");
  const held = names.length === 0 ? "no arrays" : list;
  if (name !== undefined) throw new ArgumentError(`${path} has no array ${name}; it holds ${held}`);
  throw new ArgumentError(`${path} holds ${held}; expected one, or a choice as in ${path}:NAME`);
}

/** A stored array is verified after it has been read, so that it is read only once. */
async function load(archive: string, member: ZipMember): Promise<NdArray> {
  const path = `${archive}:${arrayName(member)}`;
  if (member.isCompressed) return (await unpack(path, member)).load();
  const source = await member.open(path);
  const array = await new NpyArray(source).load();
  await source.verify();
  return array;
}

async function unpack(path: string, member: ZipMember, memory?: number): Promise<NpyArray> {
  const { byteLength } = member;
  checkRoom(path, byteLength, memory);
  const unpacked = new ArrayBuffer(byteLength);
  const source = inMemory(path, unpacked);
  let array: NpyArray | undefined;
  let end = 0;
  await member.unpack((bytes) => {
    new Uint8Array(unpacked, end, bytes.length).set(bytes);
    end += bytes.length;
    // The header is checked as soon as it is there, and not after gigabytes.
    if (array !== undefined || end < Math.min(byteLength, maxHeaderBytes)) return;
    array = new NpyArray(source);
    checkRoom(path, byteLength + bytesIn(array));
  });
  return array ?? new NpyArray(source);
}

function checkRoom(path: string, byteLength: number, memory?: number): void {
  const room = memory ?? (byteLength < smallBytes ? Infinity : hostFreeBytes());
  if (byteLength <= room) return;
  const fix = "manycore fft can stream an array that numpy.save or numpy.savez wrote";
  throw new OutOfMemoryError(
    `${path} needs ${byteLength} bytes of memory, and there are ${room}; ${fix}`,
  );
}

function inMemory(path: string, buffer: ArrayBuffer): ByteSource {
  const read = (byteOffset: number, target: TypedArray): void => {
    for (const { start, bytes } of bytePieces(target, 2 ** 30)) {
      bytes.set(new Uint8Array(buffer, byteOffset + start, bytes.length));
    }
  };
  const { byteLength } = buffer;
  return { path, byteLength, read, readAsync: (...range) => Promise.resolve(read(...range)) };
}
