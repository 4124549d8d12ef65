/** Output that appears whole or not at all: it is written as a draft, then renamed. */
import { accessSync, chmodSync, constants, readlinkSync, realpathSync } from "node:fs";
import { lstatSync, openSync, statSync } from "node:fs";
import { rename, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, resolve, sep } from "node:path";
import { ArgumentError } from "../array/errors.ts";
import { newDraft, removeAbandonedDrafts, removeDraft } from "../device/host/drafts.ts";
import { attempt, failure, FileError, OpenFile } from "./files.ts";

const drafts = new Set<string>();

/** Removes every unfinished file, for a process that is about to end on a signal. */
export function removeDrafts(): void {
  for (const draft of drafts) discardDraft(draft);
}

/** Fails now, before any long work, if `path` could not be written or would replace an input. */
export async function checkWritable(path: string, inputs: readonly string[] = []): Promise<void> {
  removeAbandonedDrafts(dirname(destinationOf(path).destination));
  const [output, ...others] = await Promise.all(
    [path, ...inputs].map((each) => stat(each, { bigint: true }).catch(() => undefined)),
  );
  if (output === undefined) return;
  if (!others.some((other) => other?.ino === output.ino && other.dev === output.dev)) return;
  throw new ArgumentError(
    `${path} is an input, and would be lost; name another file for the output`,
  );
}

/** Fills an empty file, whose own path is `draft`. */
export type OutputWriter<Result = void> = (file: OpenFile, draft: string) => Promise<Result>;

/** Runs `work` on an empty file, which takes the place of `path` only if `work` succeeds. */
export function withOutputFile<Result>(path: string, work: OutputWriter<Result>): Promise<Result> {
  return withDraft(path, work, rename);
}

/** Runs `work` on an empty file beside `path`, and removes it unless `keep` has moved it. */
export async function withDraft<Result>(
  path: string,
  work: OutputWriter<Result>,
  keep?: (draft: string, destination: string) => Promise<void> | void,
): Promise<Result> {
  const { destination, mode } = destinationOf(path);
  const draft = draftBeside(destination);
  try {
    const file = create(path, draft, mode);
    let result: Result;
    try {
      if (mode !== undefined) chmodSync(draft, mode);
      result = await work(file, draft);
    } finally {
      await file.close();
    }
    if (keep === undefined) return result;
    await Promise.resolve()
      .then(() => keep(draft, destination))
      .catch(failure("write", path));
    drafts.delete(draft);
    return result;
  } finally {
    discardDraft(draft);
  }
}

/** Opens an empty file beside `path` that has no name, so that it is gone however the process ends. */
export function openScratchFile(path: string): OpenFile {
  const draft = draftBeside(destinationOf(path).destination);
  try {
    return create(path, draft, 0o600);
  } finally {
    discardDraft(draft);
  }
}

function create(path: string, draft: string, mode?: number): OpenFile {
  const descriptor = attempt("write", path, () => openSync(draft, "wx+", mode));
  return new OpenFile(path, descriptor);
}

/** Follows links, so that they survive, and keeps the permissions of a file that is replaced. */
function destinationOf(path: string): { destination: string; mode?: number } {
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (path === "" || path.endsWith("/") || path.endsWith(sep) || existing?.isFile() === false) {
      throw new Error("it does not name a regular file");
    }
    const destination = endOfLinks(path);
    accessSync(dirname(destination), constants.W_OK);
    if (existing === undefined) return { destination };
    accessSync(destination, constants.W_OK);
    return { destination, mode: existing.mode & 0o777 };
  } catch (cause) {
    throw new FileError("write", path, cause);
  }
}

/** The file need not exist. Only the system can say where ".." leads from a folder that is a link. */
function endOfLinks(path: string): string {
  // The final slash makes the system insist on a folder. After a drive's name, it would mean its root.
  const folder =
    process.platform === "win32"
      ? resolve(dirname(path))
      : realpathSync.native(`${dirname(path)}/`);
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  if (!isLink) return resolve(folder, basename(path));
  const target = readlinkSync(path);
  return endOfLinks(isAbsolute(target) ? target : `${folder}/${target}`);
}

function draftBeside(destination: string): string {
  const draft = newDraft(dirname(destination));
  drafts.add(draft);
  return draft;
}

function discardDraft(draft: string): void {
  if (drafts.delete(draft)) removeDraft(draft);
}
