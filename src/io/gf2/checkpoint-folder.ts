/**
 * Checkpoints as files. A run has at most two, the latest and the one before, and each is
 *
 *     "manycore" | u32 length of the header | header as JSON | arrays | SHA-256 of all before
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../array/arithmetic.ts";
import { checkNoOptions } from "../../array/checks.ts";
import { FormatError } from "../../array/errors.ts";
import { draftsIn, removeDraft } from "../../device/host/drafts.ts";
import type { CheckpointStore, Snapshot } from "../../gf2/checkpoints.ts";
import { failure, FileError, withInputFile, type OpenFile } from "../files.ts";
import { checkWritable, withOutputFile } from "../output-file.ts";

const magic = "manycore";
/** Version 2 added the state of lingen, and changed nothing else. */
const version = 2;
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
  checkNoOptions(arguments, 1);
  const owned = new Set<string>();
  const abandoned: string[] = [];
  const pathsOf = (run: string): string[] =>
    ["", ".previous"].map((age) => join(folder, `nullspace-${run}${age}.checkpoint`));

  const makeFolder = (): Promise<unknown> =>
    mkdir(folder, { recursive: true }).catch(failure("make the folder", folder));

  /** The older files stay as they are until the new one is whole and on the disk. */
  async function replace(run: string, snapshot: Snapshot): Promise<void> {
    const [latest, previous] = pathsOf(run);
    await makeFolder();
    // Not sooner: a draft seen by `load` may have been one that a live twin of this run was writing.
    abandoned.splice(0).forEach(removeDraft);
    await withOutputFile(latest, async (file) => {
      await writeSnapshot(file, run, snapshot);
      if (!owned.has(latest) || !existsSync(latest)) return;
      await rename(latest, previous).catch(failure("write", previous));
      owned.add(previous);
    });
    owned.add(latest);
  }

  return {
    async load(run, onDamage) {
      const paths = pathsOf(run);
      try {
        await makeFolder();
        await checkWritable(paths[0]);
      } catch (error) {
        if (!isFullDisk(error)) throw error;
        onDamage(goingOn(error));
      }
      abandoned.push(...(await draftsOf(folder, run)));
      let latest: Snapshot | undefined;
      for (const path of paths.filter((each) => existsSync(each))) {
        const snapshot = await withInputFile(path, (file) => readSnapshot(file, run));
        if (snapshot === undefined) onDamage(`${path} is damaged, and is passed over`);
        else owned.add(path);
        latest ??= snapshot;
      }
      return latest;
    },

    async save(run, snapshot, onFailure) {
      try {
        await replace(run, snapshot);
      } catch (error) {
        if (onFailure === undefined || !(error instanceof FileError)) throw error;
        onFailure(goingOn(error));
      }
    },

    async clear() {
      abandoned.splice(0).forEach(removeDraft);
      for (const path of owned) await rm(path, { force: true }).catch(failure("remove", path));
      owned.clear();
    },
  };
}

function isFullDisk(error: unknown): error is FileError {
  const code = error instanceof FileError && (error.cause as { code?: string }).code;
  return code === "ENOSPC" || code === "EDQUOT";
}

function goingOn({ message }: FileError): string {
  return `${message}; the run goes on, and will try again at the next checkpoint`;
}

/**
 * What this run left when it was killed while it saved. Any output clears away the drafts of its own
 * host, but a run often resumes on another host or after a reboot. The header tells whose a draft is.
 */
async function draftsOf(folder: string, run: string): Promise<string[]> {
  const drafts: string[] = [];
  for (const { path } of draftsIn(folder)) {
    const start = await withInputFile(path, readStart).catch(() => undefined);
    if (start?.header.run === run) drafts.push(path);
  }
  return drafts;
}

async function writeSnapshot(file: OpenFile, run: string, snapshot: Snapshot): Promise<void> {
  const { state, arrays } = snapshot;
  const header: Header = { version, run, state, lengths: arrays.map(({ length }) => length) };
  const text = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.alloc(prefixBytes);
  prefix.write(magic);
  prefix.writeUInt32LE(text.length, magic.length);
  const parts = [Buffer.concat([prefix, text]), ...arrays];
  for (const part of parts) file.append(part);
  file.append(digestOf(parts));
  await file.sync();
}

/** The header, and the file's bytes up to its end. Nothing, if they are damaged. */
async function readStart(file: OpenFile): Promise<{ header: Header; bytes: Buffer } | undefined> {
  const head = Buffer.alloc(Math.min(file.byteLength, prefixBytes + maxHeaderBytes));
  if (head.length < prefixBytes) return undefined;
  await file.readAsync(0, head);
  const bytes = head.subarray(0, prefixBytes + head.readUInt32LE(magic.length));
  const header = parseHeader(bytes.subarray(prefixBytes));
  return header && { header, bytes };
}

/** Nothing, if the file is damaged. */
async function readSnapshot(file: OpenFile, run: string): Promise<Snapshot | undefined> {
  const start = await readStart(file);
  if (start?.header.run !== run) return undefined;
  const { header, bytes } = start;
  const arrayBytes = 4 * sum(header.lengths);
  if (bytes.length + arrayBytes + digestBytes !== file.byteLength) return undefined;

  const arrays = header.lengths.map((length) => new Uint32Array(length));
  const digest = Buffer.alloc(digestBytes);
  let position = bytes.length;
  for (const part of [...arrays, digest]) {
    await file.readAsync(position, part);
    position += part.byteLength;
  }
  if (!digestOf([bytes, ...arrays]).equals(digest)) return undefined;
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
