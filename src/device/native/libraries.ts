import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LibraryHandle } from "koffi";
import { KernelCache } from "../host/kernel-cache.ts";
import { koffi } from "../host/koffi.ts";
import type { Compiler } from "./compiler.ts";

/** Turns C sources into loaded libraries, compiling only those that no cache holds. */
export class Libraries {
  /** koffi unloads a library when its handle is collected, so handles are kept for good. */
  static readonly #loaded = new Map<string, LibraryHandle>();
  readonly #compilerKey: string;

  constructor(
    private readonly compiler: Compiler,
    private readonly cache: KernelCache,
    private readonly jobs: number,
  ) {
    this.#compilerKey = KernelCache.key(compiler.identity);
  }

  load(sources: readonly string[], flags: string[] = []): LibraryHandle[] {
    const keys = sources.map((source) => KernelCache.key(this.#compilerKey, ...flags, source));
    const absent = new Map(keys.map((key, position) => [key, sources[position]]));
    for (const key of keys) if (Libraries.#loaded.has(key)) absent.delete(key);
    if (absent.size > 0) this.cache.inWorkFolder((folder) => this.#loadIn(folder, absent, flags));
    return keys.map((key) => Libraries.#loaded.get(key)!);
  }

  #loadIn(folder: string, sources: ReadonlyMap<string, string>, flags: string[]): void {
    const code = new Map([...sources.keys()].map((key) => [key, this.cache.get(key)]));
    const longestFirst = [...sources]
      .filter(([key]) => code.get(key) === undefined)
      .sort(([, a], [, b]) => b.length - a.length);
    if (longestFirst.length > 0) {
      const texts = longestFirst.map(([, source]) => source);
      this.compiler.compile(texts, flags, folder, this.jobs).forEach((bytes, position) => {
        const [key] = longestFirst[position];
        code.set(key, bytes);
        this.cache.set(key, bytes);
      });
    }
    // A private copy is loaded, so nothing that later happens to the cache can reach this process.
    for (const [key, bytes] of code) {
      const path = join(folder, `${key}.so`);
      writeFileSync(path, bytes!);
      Libraries.#loaded.set(key, koffi().load(path));
    }
  }
}
