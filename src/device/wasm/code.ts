import type { Kernel, Routine } from "../../kernel/define.ts";
import type { Target } from "../../kernel/target.ts";
import type { Heap } from "./heap.ts";
import { entryCountAddress, dispatcherText, type Dispatcher } from "./dispatcher.ts";
import type { Platform } from "./platform.ts";
import { printModule } from "./printer.ts";
import type { Entry } from "./script.ts";

/**
 * Compiled code. Each procedure is a module of its own, so a routine is printed, compiled and
 * optimized once, whichever kernels call it and on whichever thread.
 */
export class Code {
  readonly dispatcherModule: WebAssembly.Module;
  /** This thread's instance. */
  readonly dispatcher: Dispatcher;
  /** Every thread links these in order, so an entry has the same number in all their tables. */
  readonly modules: WebAssembly.Module[] = [];
  /** Their binary forms, by which a definition finds the same code if another has brought it. */
  readonly #binaries: Uint8Array[] = [];
  readonly #entries = new WeakMap<Kernel | Routine, Entry>();

  constructor(
    private readonly platform: Platform,
    private readonly heap: Heap,
  ) {
    const binary = platform.assemble(dispatcherText(heap.memoryImport));
    this.dispatcherModule = new WebAssembly.Module(binary as BufferSource);
    this.dispatcher = this.#instantiate(this.dispatcherModule) as unknown as Dispatcher;
  }

  /** Puts the definition's code in the dispatcher's table, if it is new. */
  entryOf(definition: Kernel | Routine, target: Target): Entry {
    let entry = this.#entries.get(definition);
    if (entry === undefined) {
      const procedure = definition.build(target);
      const text = printModule(procedure, this.heap.memoryImport, this.platform.needsFences);
      entry = {
        number: this.#link(this.platform.assemble(text)),
        localBytes: procedure.localBytes,
      };
      this.#entries.set(definition, entry);
    }
    return entry;
  }

  #link(binary: Uint8Array): number {
    const known = this.#binaries.findIndex(
      (other) => other.length === binary.length && other.every((byte, i) => byte === binary[i]),
    );
    if (known >= 0) return known;
    const module = new WebAssembly.Module(binary as BufferSource);
    const { entries } = this.dispatcher;
    // JavaScriptCore cannot call a function that `grow` itself has put in a table.
    entries.set(entries.grow(1), this.#instantiate(module, entries).entry);
    Atomics.store(this.heap.words, entryCountAddress / 4, this.modules.push(module));
    return this.#binaries.push(binary) - 1;
  }

  #instantiate(module: WebAssembly.Module, entries?: WebAssembly.Table): WebAssembly.Exports {
    const device = { memory: this.heap.memory, ...(entries && { entries }) };
    return new WebAssembly.Instance(module, { device }).exports;
  }
}
