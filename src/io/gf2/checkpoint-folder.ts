/**
 * Checkpoints as files. A run has at most two, the latest and the one before, and each is
 *
 *     "manycore" | u32 length of the header | header as JSON | arrays | SHA-256 of all before
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { FormatError } from "../../array/errors.ts";
import type { CheckpointStore, Snapshot } from "../../gf2/index.ts";
import { failure, withInputFile, type OpenFile } from "../files.ts";
import { checkWritable, withOutputFile } from "../output-file.ts";

const magic = "manycore";
const version = 1;
const prefixBytes = 12;
const digestBytes = 32;
const maxHeaderBytes = 2 ** 16;
const hashedLength = 2 ** 26;

interface Header {
  readonly version: number;
  readonly run: string;
  readonly state: unknown;
  readonly lengths: number[];
}

/** Keeps checkpoints in a folder, which is made if need be. Other files there are left alone. */
export function checkpointFolder(folder: string): CheckpointStore {
  const owned = new Set<string>();
  const pathsOf = (run: string): string[] =>
    ["", ".previous"].map((age) => join(folder, `nullspace-${run}${age}.checkpoint`));

  return {
    async load(run, onDamage) {
      const paths = pathsOf(run);
      await mkdir(folder, { recursive: true }).catch(failure("make the folder", folder));
      await checkWritable(paths[0]);
      let latest: Snapshot | undefined;
      for (const path of paths.filter((each) => existsSync(each))) {
        const snapshot = await withInputFile(path, (file) => readSnapshot(file, run));
        if (snapshot === undefined) onDamage(`${path} is damaged, and is passed over`);
        else owned.add(path);
        latest ??= snapshot;
      }
      return latest;
    },

    async save(run, snapshot) {
      const [latest, previous] = pathsOf(run);
      await withOutputFile(latest, async (file) => {
        await writeSnapshot(file, run, snapshot);
        if (!owned.has(latest) || !existsSync(latest)) return;
        await rename(latest, previous).catch(failure("write", previous));
        owned.add(previous);
      });
      owned.add(latest);
    },

    async clear() {
      for (const path of owned) await rm(path, { force: true }).catch(failure("remove", path));
      owned.clear();
    },
  };
}

async function writeSnapshot(file: OpenFile, run: string, snapshot: Snapshot): Promise<void> {
  const { state, arrays } = snapshot;
  const header: Header = { version, run, state, lengths: arrays.map(({ length }) => length) };
  const text = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.alloc(prefixBytes);
  prefix.write(magic);
  prefix.writeUInt32LE(text.length, magic.length);
  const parts = [prefix, text, ...arrays];
  let position = 0;
  for (const part of [...parts, digestOf(parts)]) {
    file.write(position, part);
    position += part.byteLength;
  }
  await file.handle.sync().catch(failure("write", file.path));
}

/** Nothing, if the file is damaged. */
async function readSnapshot(file: OpenFile, run: string): Promise<Snapshot | undefined> {
  const parts: (Buffer | Uint32Array)[] = [];
  const bytesRead = (): number => parts.reduce((sum, part) => sum + part.byteLength, 0);
  const next = async <A extends Buffer | Uint32Array>(part: A): Promise<A> => {
    await file.readAsync(bytesRead(), part);
    parts.push(part);
    return part;
  };
  if (file.byteLength < prefixBytes + digestBytes) return undefined;
  const headerBytes = (await next(Buffer.alloc(prefixBytes))).readUInt32LE(magic.length);
  if (headerBytes > Math.min(maxHeaderBytes, file.byteLength - prefixBytes)) return undefined;
  const header = parseHeader(await next(Buffer.alloc(headerBytes)));
  const arrayBytes = 4 * (header?.lengths.reduce((a, b) => a + b, 0) ?? NaN);
  if (header?.run !== run || bytesRead() + arrayBytes + digestBytes !== file.byteLength)
    return undefined;

  const arrays: Uint32Array[] = [];
  for (const length of header.lengths) arrays.push(await next(new Uint32Array(length)));
  if (!digestOf(parts).equals(await next(Buffer.alloc(digestBytes)))) return undefined;
  if (header.version > version) {
    const expected = `this release reads up to ${version}, so upgrade manycore or remove the file`;
    throw new FormatError(`${file.path} is a checkpoint of version ${header.version}; ${expected}`);
  }
  return { state: header.state, arrays };
}

function parseHeader(text: Buffer): Header | undefined {
  try {
    const header = JSON.parse(text.toString()) as Header;
    const isSound = header.lengths.every((length) => Number.isInteger(length) && length >= 0);
    return isSound ? header : undefined;
  } catch {
    return undefined;
  }
}

function digestOf(parts: readonly (Buffer | Uint32Array)[]): Buffer {
  const hash = createHash("sha256");
  for (const part of parts) {
    for (let i = 0; i < part.length; i += hashedLength)
      hash.update(part.subarray(i, i + hashedLength));
  }
  return hash.digest();
}
