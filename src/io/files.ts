/** Opening, reading and writing files of any size, with errors that name the file. */
import { close, closeSync, fstatSync, fsync, openSync, read, readSync } from "node:fs";
import { statSync, write, writeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { ceilDiv, clamp } from "../array/arithmetic.ts";
import { bytePieces, type TypedArray } from "../array/dtype.ts";
import { FormatError, ManycoreError, messageOf } from "../array/errors.ts";
import type { Store } from "../array/store.ts";

/** The system refused to open, read or write a file. */
export class FileError extends ManycoreError {
  override name = "FileError";

  constructor(action: string, path: string, cause: unknown) {
    // The middle of "ENOENT: no such file or directory, open 'x'". Deno and Bun have no table of these.
    const reason = messageOf(cause).replace(/^E[A-Z]+: ([^,]+),.*/s, "$1");
    super(`cannot ${action} ${path}: ${reason}`, { cause });
  }
}

/** Less than this is moved sooner than Node's thread pool could wake for it. */
const minPieceBytes = 2 ** 20;
const maxPieceBytes = 2 ** 25;
/** No file has this descriptor. */
const closed = -1;

/** Bytes to read at any place: a file, or a part of one. */
export type ByteSource = Pick<OpenFile, "path" | "byteLength" | "read" | "readAsync">;

/**
 * An open file. As a `Store` it is read and written on this thread. The async forms use others for
 * large amounts, and always give the event loop a turn.
 */
export class OpenFile implements Store {
  /** Where `append` writes next. No other write moves it. */
  position = 0;
  #descriptor: number;
  #writtenBytes = 0;
  /** What other threads are doing with the descriptor, whose number is reused once it is closed. */
  readonly #pending = new Set<Promise<unknown>>();

  constructor(
    /** The name to show in messages. */
    readonly path: string,
    descriptor: number,
    /** The size when it was opened. */
    readonly byteLength = 0,
  ) {
    this.#descriptor = descriptor;
  }

  get descriptor(): number {
    return this.#descriptor;
  }

  read(byteOffset: number, target: TypedArray): void {
    this.#move("read", byteOffset, target);
  }

  write(byteOffset: number, source: TypedArray): void {
    this.#writtenBytes += source.byteLength;
    this.#move("write", byteOffset, source);
  }

  async readAsync(byteOffset: number, target: TypedArray): Promise<void> {
    if (target.byteLength < minPieceBytes) return setImmediate(this.read(byteOffset, target));
    await Promise.all(piecesOf(target, byteOffset).map((each) => this.#moveAsync("read", ...each)));
  }

  async writeAsync(byteOffset: number, source: TypedArray): Promise<void> {
    if (source.byteLength < minPieceBytes) return setImmediate(this.write(byteOffset, source));
    this.#writtenBytes += source.byteLength;
    for (const each of piecesOf(source, byteOffset)) await this.#moveAsync("write", ...each);
  }

  append(source: TypedArray): void {
    this.write(this.#advance(source), source);
  }

  appendAsync(source: TypedArray): Promise<void> {
    return this.writeAsync(this.#advance(source), source);
  }

  /** Waits until what has been written is on the disk. */
  sync(): Promise<void> {
    return this.#await("write", promisify(fsync)(this.#descriptor));
  }

  /** A network file system may send what has been written only now. */
  async close(): Promise<void> {
    const descriptor = this.#descriptor;
    this.#descriptor = closed;
    await Promise.allSettled(this.#pending);
    if (this.#writtenBytes >= minPieceBytes)
      await this.#await("write", promisify(close)(descriptor));
    else await setImmediate(attempt("write", this.path, () => closeSync(descriptor)));
  }

  #advance({ byteLength }: TypedArray): number {
    return (this.position += byteLength) - byteLength;
  }

  #await<Result>(action: keyof Store, work: Promise<Result>): Promise<Result> {
    this.#pending.add(work);
    return work.catch(failure(action, this.path)).finally(() => this.#pending.delete(work));
  }

  async #moveAsync(action: keyof Store, position: number, piece: Uint8Array): Promise<void> {
    for (let done = 0; done < piece.length;) {
      const rest = [this.#descriptor, piece, done, piece.length - done, position + done] as const;
      const moving = new Promise<number>((resolve, reject) => {
        const settle = (error: Error | null, count: number): void =>
          error ? reject(error) : resolve(count);
        if (action === "read") read(...rest, settle);
        else write(...rest, settle);
      });
      done += this.#someBytes(await this.#await(action, moving));
    }
  }

  #someBytes(count: number): number {
    if (count === 0) throw new FormatError(`${this.path} is truncated: it ends inside its data`);
    return count;
  }

  #move(action: keyof Store, byteOffset: number, array: TypedArray): void {
    for (const [position, piece] of piecesOf(array, byteOffset)) {
      for (let done = 0; done < piece.length;) {
        const rest = [this.#descriptor, piece, done, piece.length - done, position + done] as const;
        const move = (): number => (action === "read" ? readSync(...rest) : writeSync(...rest));
        done += this.#someBytes(attempt(action, this.path, move));
      }
    }
  }
}

/** Opens a file for reading while `work` runs. */
export async function withInputFile<Result>(
  path: string,
  work: (file: OpenFile) => Promise<Result>,
): Promise<Result> {
  const file = attempt("read", path, () => {
    // Before it is opened, since opening a pipe waits for its writer.
    const stats = statSync(path);
    if (!stats.isFile())
      throw new Error(stats.isDirectory() ? "it is a folder" : "it is not a file");
    const descriptor = openSync(path, "r");
    return new OpenFile(path, descriptor, fstatSync(descriptor).size);
  });
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

const smallFileBytes = 2 ** 23;

/** A large file is read on another thread, which gives the event loop its turns. */
export async function readPiece(
  file: OpenFile,
  byteOffset: number,
  target: TypedArray,
): Promise<void> {
  if (file.byteLength <= smallFileBytes) file.read(byteOffset, target);
  else await file.readAsync(byteOffset, target);
}

/** A `catch` handler that restates the system's error. */
export function failure(action: string, path: string): (cause: unknown) => never {
  return (cause) => {
    throw new FileError(action, path, cause);
  };
}

/** The same for a call that blocks. */
export function attempt<Result>(action: string, path: string, call: () => Result): Result {
  try {
    return call();
  } catch (cause) {
    throw new FileError(action, path, cause);
  }
}

/** An array is cut in four or more, which the thread pool reads side by side. */
function piecesOf(array: TypedArray, byteOffset: number): [position: number, bytes: Uint8Array][] {
  const pieceBytes = clamp(ceilDiv(array.byteLength, 4), minPieceBytes, maxPieceBytes);
  return bytePieces(array, pieceBytes).map(({ start, bytes }) => [byteOffset + start, bytes]);
}
