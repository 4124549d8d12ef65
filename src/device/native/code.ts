/**
 * Kernels and routines as loaded functions. Starting a compiler costs as much as compiling a
 * routine, so those that are missing together share libraries, and the cache has a small entry for
 * each that says where it lies. Two keys lead there: its C, and its identity if it has one, which
 * spares building and printing it.
 */
import type { LibraryHandle } from "koffi";
import { ceilDiv, roundUp, tabulate } from "../../array/arithmetic.ts";
import { WeakValues } from "../../array/weak-values.ts";
import type { Kernel, Routine } from "../../kernel/define.ts";
import type { Architecture } from "../../kernel/target.ts";
import { definitionsOf, type Dispatch } from "../device.ts";
import { koffi } from "../host/koffi.ts";
import type { Libraries } from "./libraries.ts";
import { entryName } from "./printer.ts";
import { printNative } from "./target.ts";

/** Characters of C. A process that wants one function reads and checks its whole library. */
const libraryLength = 2 ** 19;

/** Linking to the C library takes a tenth of a compilation, and here the process's own serves as well. */
const linkFlags = process.platform === "linux" && process.arch === "x64" ? ["-nostdlib"] : [];

interface Location {
  /** The library's key. */
  readonly library: string;
  readonly symbol: string;
  readonly localBytes: number;
}

/** Its code stays loaded while a definition or a script holds it, since formulas may be endless. */
export interface Entry extends Location {
  readonly handle: LibraryHandle;
  readonly address: number;
}

interface Printed {
  readonly key: string;
  readonly source: string;
  readonly localBytes: number;
}

export class NativeCode {
  readonly #entries = new WeakMap<Kernel | Routine, Entry>();
  /** By the key of their C, so that no code is loaded twice where there is no cache. */
  readonly #compiled = new WeakValues<string, Entry>();

  constructor(
    private readonly libraries: Libraries,
    private readonly target: Architecture,
  ) {}

  /** Loads all that these dispatches need at once, so that what is missing compiles in parallel. */
  load(dispatches: readonly Dispatch[]): Entry[] {
    const needed = definitionsOf(dispatches);
    const unknown = [...new Set(needed)].filter(
      (each) => !this.#entries.has(each) && !this.#recognize(each),
    );
    if (unknown.length > 0) this.#build(unknown);
    return needed.map((each) => this.entryOf(each));
  }

  #build(unknown: readonly (Kernel | Routine)[]): void {
    const printed = unknown.map((each) => this.#print(each));
    const distinct = new Map(printed.map((each) => [each.key, each]));
    this.#compile([...distinct.values()].filter(({ key }) => this.#bySource(key) === undefined));
    unknown.forEach((definition, position) => {
      const entry = this.#compiled.get(printed[position].key)!;
      this.#entries.set(definition, entry);
      const key = this.#identityKey(definition);
      if (key !== undefined) this.#write(key, entry);
    });
  }

  entryOf(loaded: Kernel | Routine): Entry {
    return this.#entries.get(loaded)!;
  }

  #recognize(definition: Kernel | Routine): boolean {
    const key = this.#identityKey(definition);
    const entry = key === undefined ? undefined : this.#read(key);
    if (entry !== undefined) this.#entries.set(definition, entry);
    return entry !== undefined;
  }

  /** The engine counts too, since a kernel's constants may come from its sines. */
  #identityKey({ identity }: Kernel | Routine): string | undefined {
    if (identity === undefined) return undefined;
    return this.libraries.keyOf("identity", identity, JSON.stringify(process.versions));
  }

  #print(definition: Kernel | Routine): Printed {
    const procedure = definition.build(this.target);
    const source = printNative(procedure, this.libraries.compiler.macros);
    const { localBytes } = procedure;
    return { key: this.libraries.keyOf("source", `${localBytes}`, source), source, localBytes };
  }

  #bySource(key: string): Entry | undefined {
    const entry = this.#compiled.get(key) ?? this.#read(key);
    if (entry !== undefined) this.#compiled.set(key, entry);
    return entry;
  }

  #compile(missing: readonly Printed[]): void {
    const shares = sharesOf(missing, this.libraries.jobs);
    const symbolAt = (position: number): string => `${entryName}_${position}`;
    const renamed = ({ source }: Printed, position: number): string =>
      `#define ${entryName} ${symbolAt(position)}\n${source}#undef ${entryName}\n`;
    const sources = shares.map((share) => share.map(renamed).join(""));
    this.libraries.load(sources, linkFlags);
    shares.forEach((share, which) => {
      const library = this.libraries.keyOf(...linkFlags, sources[which]);
      share.forEach(({ key, localBytes }, position) => {
        const location = { library, symbol: symbolAt(position), localBytes };
        this.#compiled.set(key, this.#entryAt(location)!);
        this.#write(key, location);
      });
    });
  }

  #read(key: string): Entry | undefined {
    const text = this.libraries.cache.get(key)?.toString();
    return text === undefined ? undefined : this.#entryAt(JSON.parse(text) as Location);
  }

  #write(key: string, { library, symbol, localBytes }: Location): void {
    this.libraries.cache.set(key, Buffer.from(JSON.stringify({ library, symbol, localBytes })));
  }

  /** The cache may have lost the library since. */
  #entryAt(location: Location): Entry | undefined {
    const handle = this.libraries.find(location.library);
    if (handle === undefined) return undefined;
    const address = Number(koffi().address(handle.symbol(location.symbol)));
    return { ...location, handle, address };
  }
}

/** Shares of about one length: one for each job, or more if they would be too long. */
function sharesOf(missing: readonly Printed[], jobs: number): Printed[][] {
  const lengthOf = (share: readonly Printed[]): number =>
    share.reduce((sum, { source }) => sum + source.length, 0);
  const count = Math.min(missing.length, roundUp(ceilDiv(lengthOf(missing), libraryLength), jobs));
  const shares = tabulate(count, (): Printed[] => []);
  for (const each of missing.toSorted((a, b) => b.source.length - a.source.length)) {
    shares.reduce((a, b) => (lengthOf(b) < lengthOf(a) ? b : a)).push(each);
  }
  return shares;
}
