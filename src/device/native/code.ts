import type { Kernel, Routine } from "../../kernel/define.ts";
import type { Target } from "../../kernel/target.ts";
import type { Dispatch } from "../device.ts";
import { koffi } from "../host/koffi.ts";
import type { Macros } from "./compiler.ts";
import type { Libraries } from "./libraries.ts";
import { entryName } from "./printer.ts";
import { printNative } from "./target.ts";

interface Entry {
  readonly address: number;
  readonly localBytes: number;
}

/** Kernels and routines as loaded functions. */
export class NativeCode {
  readonly #entries = new WeakMap<Kernel | Routine, Entry>();

  constructor(
    private readonly libraries: Libraries,
    private readonly target: Target,
    private readonly macros: Macros,
  ) {}

  /** Loads all that these dispatches need at once, so that what is missing compiles in parallel. */
  load(dispatches: readonly Dispatch[]): void {
    const needed = dispatches.flatMap(({ kernel, rest }) => [
      kernel,
      ...rest.filter((arg) => "role" in arg),
    ]);
    const missing = [...new Set(needed)].filter((each) => !this.#entries.has(each));
    const procedures = missing.map((each) => each.build(this.target));
    const sources = procedures.map((procedure) => printNative(procedure, this.macros));
    this.libraries.load(sources).forEach((library, position) => {
      const address = Number(koffi().address(library.symbol(entryName)));
      this.#entries.set(missing[position], {
        address,
        localBytes: procedures[position].localBytes,
      });
    });
  }

  entryOf(loaded: Kernel | Routine): Entry {
    return this.#entries.get(loaded)!;
  }
}
