/**
 * Zip archives of any size, with errors that name the file. zip.js reads and writes their structure.
 * Node's zlib packs, unpacks and checks the data, since the library's web streams take far longer.
 */
import { setImmediate } from "node:timers/promises";
import type { FileEntry, Reader } from "@zip.js/zip.js";
import { bytePieces, type TypedArray } from "../array/dtype.ts";
import { FormatError, ManycoreError, messageOf } from "../array/errors.ts";
import type { ByteSource, OpenFile } from "./files.ts";
import type * as Library from "./zip-library.ts";

/** Deflate cannot shrink data by more than this. */
const maxRatio = 1032;
const methods = { stored: 0, deflate: 8 };
/** Less than this is unpacked sooner than a stream could start. */
const smallBytes = 2 ** 19;
/** A read of this size keeps the thread pool busy, and is still in the cache for its checksum. */
const readBytes = 2 ** 22;
/** Small enough that a middling array is packed on several threads. */
const writtenBytes = 2 ** 17;
/** Any name is harmless, as nothing is unpacked to disk. Like NumPy, we look for no second directory. */
const readerOptions = {
  strictness: "tolerant",
  checkLocalDirectory: true,
  maxAppendedDataSize: 2 ** 16 - 1,
} as const;

let loading: Promise<typeof Library> | undefined;
/** Under a module loader such as tsx, each `import()` costs as much as reading a small archive. */
const library = (): Promise<typeof Library> => (loading ??= import("./zip-library.ts"));

export async function membersOf(file: OpenFile): Promise<ZipMember[]> {
  const loaded = await library();
  const entries = await new loaded.ZipReader(readerOf(loaded, file), readerOptions)
    .getEntries()
    .catch(damage(`${file.path} is not a whole zip archive`));
  return entries.flatMap((entry) => (entry.directory ? [] : new ZipMember(loaded, entry, file)));
}

/** A file in an archive, to be opened or unpacked once. */
export class ZipMember {
  readonly name: string;
  readonly byteLength: number;
  readonly isCompressed: boolean;
  /** How many of its bytes have been seen, and their CRC. */
  #seen = 0;
  #crc = 0;
  readonly #failed: (cause: unknown) => never;

  /** @internal */
  constructor(
    private readonly library: typeof Library,
    private readonly entry: FileEntry,
    private readonly file: OpenFile,
  ) {
    this.name = entry.filename;
    this.byteLength = entry.uncompressedSize;
    this.isCompressed = entry.compressionMethod !== methods.stored;
    this.#failed = damage(`${file.path} has a ${this.name} that cannot be unpacked`);
    const heldBytes = Math.min(entry.compressedSize, file.byteLength);
    if (this.byteLength <= heldBytes * (this.isCompressed ? maxRatio : 1)) return;
    const claim = `${this.name} claims ${this.byteLength} bytes in ${heldBytes}`;
    throw new FormatError(`${file.path} is damaged: ${claim}`);
  }

  /** A stored member where it lies. `verify` checks its CRC, and reads only what has not been read in order. */
  async open(path: string): Promise<ByteSource & { verify(): Promise<void> }> {
    const [{ file }, start] = [this, await this.#start()];
    const source = {
      path,
      byteLength: this.entry.compressedSize,
      read: (byteOffset: number, target: TypedArray): void => {
        file.read(start + byteOffset, target);
        for (const piece of bytePieces(target, readBytes))
          this.#see(byteOffset + piece.start, piece.bytes);
      },
      readAsync: async (byteOffset: number, target: TypedArray): Promise<void> => {
        for (const piece of bytePieces(target, readBytes)) {
          await file.readAsync(start + byteOffset + piece.start, piece.bytes);
          this.#see(byteOffset + piece.start, piece.bytes);
        }
      },
      verify: async (): Promise<void> => {
        const rest = (): number => source.byteLength - this.#seen;
        const buffer = Buffer.allocUnsafe(Math.min(readBytes, rest()));
        while (rest() > 0) await source.readAsync(this.#seen, buffer.subarray(0, rest()));
        this.#check();
      },
    };
    return source;
  }

  /** Shows a compressed member's bytes in order, and checks their CRC. */
  async unpack(onBytes: (bytes: Uint8Array) => void): Promise<void> {
    const { library, file, byteLength } = this;
    const [start, { compressedSize }] = [await this.#start(), this.entry];
    try {
      const pieces =
        Math.max(byteLength, compressedSize) < smallBytes
          ? [
              library.zlib.inflateRawSync(await bytesOf(file, start, compressedSize), {
                maxOutputLength: byteLength + 1,
              }),
            ]
          : library.inflated(piecesOf(file, start, compressedSize, smallBytes));
      for await (const bytes of pieces) {
        this.#see(this.#seen, bytes);
        if (this.#seen > byteLength) break;
        onBytes(bytes);
      }
    } catch (error) {
      // The check below has better words for more bytes than were claimed.
      if ((error as { code?: string }).code !== "ERR_BUFFER_TOO_LARGE") this.#failed(error);
    }
    this.#check();
  }

  /** Where its data starts. The library checks the entry's own header and its place, and moves nothing. */
  async #start(): Promise<number> {
    const { entry } = this;
    await entry
      .getData(undefined as never, { checkOverlappingEntryOnly: true })
      .catch(this.#failed);
    return entry.localDirectory!.dataOffset;
  }

  #see(byteOffset: number, bytes: Uint8Array): void {
    if (byteOffset > this.#seen || byteOffset + bytes.length <= this.#seen) return;
    this.#crc = this.library.zlib.crc32(bytes.subarray(this.#seen - byteOffset), this.#crc);
    this.#seen = byteOffset + bytes.length;
  }

  #check(): void {
    if (this.#seen !== this.byteLength)
      this.#failed(`it does not have the ${this.byteLength} bytes that it claims`);
    if (this.#crc !== this.entry.crc32) this.#failed("its checksum is wrong");
  }
}

/** What a new member holds: a file, or parts that lie in memory. */
export type Content = ByteSource | readonly ArrayBufferView[];

/** Writes `members`, by their names, after those of `earlier` that have other names. */
export async function writeZip(
  file: OpenFile,
  members: ReadonlyMap<string, Content>,
  { earlier, compressed }: { earlier?: OpenFile; compressed: boolean },
): Promise<void> {
  const loaded = await library();
  const write = (bytes: Uint8Array): Promise<void> => file.appendAsync(bytes);
  // With NumPy's fixed date, the same arrays make the same file.
  const dates = { lastModDate: new Date(1980, 0), extendedTimestamp: false };
  const archive = new loaded.ZipWriter(new WritableStream({ write }), {
    ...dates,
    passThrough: true,
  });
  const isKept = (name: string): boolean => !members.has(name);
  if (earlier !== undefined && (await membersOf(earlier)).some(({ name }) => isKept(name))) {
    const filter = ({ filename }: { filename: string }): boolean => isKept(filename);
    const copying = archive.appendZip(readerOf(loaded, earlier), { filter, readerOptions });
    await copying.catch(damage(`${earlier.path} cannot be added to`));
  }
  for (const [name, content] of members) {
    let [uncompressedSize, crc32] = [0, 0];
    for await (const bytes of contentPieces(content)) {
      crc32 = loaded.zlib.crc32(bytes, crc32);
      uncompressedSize += bytes.length;
    }
    const pieces = contentPieces(content);
    const data = compressed
      ? { readable: streamOf(loaded.deflated(pieces)) }
      : { readable: streamOf(pieces), size: uncompressedSize };
    await archive.add(name, data, {
      compressionMethod: compressed ? methods.deflate : methods.stored,
      uncompressedSize,
      crc32,
      // The library's own bound on a packed size allows for no joints between pieces.
      zip64: uncompressedSize >= 2 ** 31 || undefined,
    });
  }
  await archive.close();
}

async function* contentPieces(content: Content): AsyncGenerator<Uint8Array> {
  if ("path" in content) yield* piecesOf(content, 0, content.byteLength, writtenBytes);
  else {
    const pieces = content.flatMap((part) => bytePieces(part, writtenBytes));
    for (const { bytes } of pieces) yield await setImmediate(bytes);
  }
}

async function* piecesOf(
  source: ByteSource,
  start: number,
  length: number,
  pieceBytes: number,
): AsyncGenerator<Uint8Array> {
  for (let done = 0; done < length; done += pieceBytes) {
    yield bytesOf(source, start + done, Math.min(pieceBytes, length - done));
  }
}

/** As many of `length` bytes as there are. */
async function bytesOf(source: ByteSource, start: number, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(Math.max(0, Math.min(length, source.byteLength - start)));
  await source.readAsync(start, bytes);
  return bytes;
}

function streamOf(pieces: AsyncIterator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const next = await pieces.next();
      if (next.done === true) controller.close();
      else controller.enqueue(next.value);
    },
  });
}

function readerOf({ Reader }: typeof Library, source: ByteSource): Reader<undefined> {
  const reader = new Reader(undefined);
  reader.size = source.byteLength;
  reader.readUint8Array = (start, length) => bytesOf(source, start, length);
  return reader;
}

/** A `catch` handler that restates the library's error, and lets ours through. */
function damage(fault: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof ManycoreError) throw cause;
    throw new FormatError(`${fault}: ${messageOf(cause)}`, { cause });
  };
}
