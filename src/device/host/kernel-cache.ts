import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

const digestBytes = 32;
const maxEntries = 8192;

/**
 * Compiled kernels on disk. An entry is its code after a digest of that code and its key, and
 * appears by a rename, so any number of processes may share the folder. A damaged entry is a miss.
 * A folder that cannot be written, or that another user could write, is left unused: it only ever
 * saves time.
 */
export class KernelCache {
  readonly #folder: string | undefined;
  #isPruned = false;

  constructor(folder = defaultFolder()) {
    this.#folder = attempt(() => privateFolder(folder));
  }

  /** Names an entry by all that its code depends on: source, compiler, flags and hardware. */
  static key(...parts: string[]): string {
    return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  }

  get(key: string): Buffer | undefined {
    const folder = this.#folder;
    if (folder === undefined) return undefined;
    const entry = attempt(() => fs.readFileSync(join(folder, `${key}.kernel`)));
    if (entry === undefined) return undefined;
    const code = entry.subarray(digestBytes);
    return digestOf(key, code).equals(entry.subarray(0, digestBytes)) ? code : undefined;
  }

  set(key: string, code: Uint8Array): void {
    const folder = this.#folder;
    if (folder === undefined) return;
    const draft = join(folder, `${randomUUID()}.kernel`);
    attempt(() => {
      fs.writeFileSync(draft, Buffer.concat([digestOf(key, code), code]), { mode: 0o600 });
      fs.renameSync(draft, join(folder, `${key}.kernel`));
    });
    attempt(() => fs.rmSync(draft, { force: true }));
    if (!this.#isPruned) attempt(() => prune(folder));
    this.#isPruned = true;
  }

  /**
   * Runs `work` in a fresh private folder, removed afterwards. The cache's own file system comes
   * first, since hardened hosts forbid loading code from the temporary folder.
   */
  inWorkFolder<Result>(work: (folder: string) => Result): Result {
    const within = (parent: string): Result => {
      const folder = fs.mkdtempSync(join(parent, "manycore-"));
      try {
        return work(folder);
      } finally {
        fs.rmSync(folder, { recursive: true, force: true });
      }
    };
    try {
      if (this.#folder !== undefined) return within(this.#folder);
    } catch {
      // The folder may be read-only or full. Any other failure happens again below.
    }
    return within(tmpdir());
  }
}

function defaultFolder(): string {
  const { MANYCORE_CACHE, XDG_CACHE_HOME } = process.env;
  if (MANYCORE_CACHE !== undefined && MANYCORE_CACHE !== "") return MANYCORE_CACHE;
  const hasXdg = XDG_CACHE_HOME !== undefined && XDG_CACHE_HOME !== "";
  return join(hasXdg ? XDG_CACHE_HOME : join(homedir(), ".cache"), "manycore");
}

function privateFolder(folder: string): string | undefined {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = fs.statSync(folder);
  const isPrivate =
    process.getuid === undefined || (uid === process.getuid() && (mode & 0o22) === 0);
  return isPrivate ? fs.realpathSync(folder) : undefined;
}

/** Removes the older half of the entries once there are too many. */
function prune(folder: string): void {
  const names = fs.readdirSync(folder).filter((name) => /^[\da-f-]{36,64}\.kernel$/.test(name));
  if (names.length <= maxEntries) return;
  const entries = names.map((name) => join(folder, name));
  const ages = new Map(entries.map((path) => [path, fs.statSync(path).mtimeMs]));
  const oldestFirst = [...ages].sort(([, a], [, b]) => a - b);
  for (const [path] of oldestFirst.slice(0, -maxEntries / 2)) fs.rmSync(path, { force: true });
}

function digestOf(key: string, code: Uint8Array): Buffer {
  return createHash("sha256").update(key).update(code).digest();
}

function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
